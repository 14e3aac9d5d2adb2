from streamcp.uncertainty.discrete import MAX_VALUES, DiscreteLabels


def test_it_rounds_only_among_few_repeated_labels():
    labels = DiscreteLabels()
    for label in [4, 5, 7] * 5:
        assert labels.rounded(4.4, 5.5, 6.1) == (4.4, 6.1)
        labels.learn(label)
    assert labels.rounded(4.4, 5.5, 6.1) == (4, 7)
    assert labels.rounded(0, 5.5, 20) == (0, 20)
    assert labels.rounded(5.2, 5.5, 5.9) == (5, 5.5)
    for label in list(range(MAX_VALUES + 1)) * 10:
        labels.learn(label)
    assert not labels.in_use
