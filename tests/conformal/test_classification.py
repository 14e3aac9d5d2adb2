import numpy as np
import pytest

from streamcp.conformal import ProbabilityConformal


def test_a_set_may_be_empty_or_hold_several_classes():
    sure = ProbabilityConformal([[0.9, 0.1]] * 9, [0] * 9)
    assert sure.hypotheses([0.5, 0.5]).prediction_set(0.9) == ()
    unsure = ProbabilityConformal([[0.4, 0.6]] * 9, [0] * 9)
    assert unsure.hypotheses([0.5, 0.5]).prediction_set(0.9) == (0, 1)


def test_columns_follow_the_declared_classes():
    conformal = ProbabilityConformal([[0.75, 0.25]], ["b"], classes=np.array(["a", "b"]))
    assert conformal.hypotheses([0.125, 0.875]).p_values == {"a": 0.5, "b": 1}


def test_a_class_with_no_scores_of_its_own_is_in_every_set():
    conformal = ProbabilityConformal([{"a": 1}] * 30, "a" * 30, classes="ab", by_class=True)
    assert conformal.hypotheses({"a": 0.5, "c": 0.5}).prediction_set(0.9) == ("b", "c")


def test_only_the_latest_scores_count_past_the_capacity():
    conformal = ProbabilityConformal([{"a": 0}] * 5 + [{"a": 1}] * 3, "a" * 8, capacity=3)
    assert conformal.hypotheses({"a": 0.5}).p_values == {"a": 0.25}


@pytest.mark.parametrize("by_class", [False, True])
def test_coverage_holds_overall_and_by_class_only_when_asked(by_class):
    generator = np.random.default_rng(0)
    rows = generator.dirichlet([6, 3, 1], 7000)
    labels = (generator.random((len(rows), 1)) > rows.cumsum(axis=1)).sum(axis=1)
    conformal = ProbabilityConformal(rows[:4000], labels[:4000], by_class=by_class)
    sets = [conformal.hypotheses(row).prediction_set(0.9) for row in rows[4000:]]
    covered = np.array(list(map(tuple.__contains__, sets, labels[4000:])))
    assert covered.mean() == pytest.approx(0.9, abs=0.02)
    assert (covered[labels[4000:] == 2].mean() > 0.85) == by_class


@pytest.mark.parametrize(
    ("rows", "labels", "classes", "message"),
    [
        ([[0.5, 0.5]], [], (), "1 rows of probabilities but 0"),
        ([[0.5, 0.5]], ["a"], (), "name them with `classes`"),
        ([[0.5, 0.5]], ["a"], "abc", "3 classes but 2"),
        ([{"a": 2}], ["a"], (), "probability of 'a'"),
        ([{"a": np.nan}], ["a"], (), "probability of 'a'"),
        ([{"a": 1}], [None], (), "a label must be"),
    ],
)
def test_bad_examples_are_refused(rows, labels, classes, message):
    with pytest.raises(ValueError, match=message):
        ProbabilityConformal(rows, labels, classes=classes)
