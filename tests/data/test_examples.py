import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamcp.data import STAGES, Examples, stage_label, synthetic_cohort

TRAINING = [
    ({"age": age, "sex": sex}, age) for age, sex in zip((10, 10, 20, 20), "FMFM", strict=True)
]


def test_rows_are_encoded_on_paper():
    X, y, names = Examples.from_rows(TRAINING, (0, 20)).encode(4, shrink=False)
    assert names == ["age", "sex=F", "sex=M"]
    assert_allclose(X, [[-1, 1, -1], [-1, -1, 1], [1, 1, -1], [1, -1, 1]])
    assert y.tolist() == [0, 0, 1, 1]
    assert_allclose(Examples.from_rows(TRAINING, (0, 20)).encode(4).X, X / 3**0.5)


def test_a_constant_column_does_not_shrink_the_others():
    wider = Examples.from_rows([(row | {"zone": 1}, y) for row, y in TRAINING], (0, 20)).encode(4)
    others = np.delete(wider.X, wider.names.index("zone"), axis=1)
    assert_array_equal(others, Examples.from_rows(TRAINING, (0, 20)).encode(4).X)


def test_later_rows_have_no_say_in_the_encoding():
    later = [({"age": 1e6, "sex": "X", "height": 2}, 0)] * 5
    alone = Examples.from_rows(TRAINING, (0, 20)).encode(4)
    together = Examples.from_rows(TRAINING + later, (0, 20)).encode(4)
    assert together.names == alone.names
    assert_array_equal(together.X[:4], alone.X)


def test_rows_without_features_give_objects_of_no_width():
    assert Examples.from_rows([({}, 1), ({}, 2)], (0, 2)).encode(2).X.shape == (2, 0)


def test_shuffling_follows_the_seed_and_keeps_rows_with_their_labels():
    examples = Examples.from_rows([({"a": n}, n) for n in range(20)], (0, 20))
    first, again, other = (examples.shuffled(seed) for seed in (1, 1, 2))
    assert first.labels.tolist() == again.labels.tolist() != other.labels.tolist()
    assert [cells["a"] for cells in first.cells] == first.labels.tolist()
    assert sorted(first.labels) == examples.labels.tolist()


def test_a_label_out_of_bounds_is_refused():
    with pytest.raises(ValueError, match="20 is outside the bounds 0 to 10"):
        Examples.from_rows(TRAINING, (0, 10))


def test_the_synthetic_cohort_has_the_papers_shape():
    cohort = synthetic_cohort()
    assert cohort.encode(500).X.shape == (625, 115)
    assert set(cohort.labels) <= set(STAGES)
    counts, _ = np.histogram(cohort.labels, [-1, -0.95, -0.05, 0.05, 0.75, 0.95, 1])
    assert counts.tolist() == [164, 17, 119, 156 - 62, 62, 169]
    assert cohort.cells == synthetic_cohort(0).cells != synthetic_cohort(1).cells


@pytest.mark.parametrize(
    ("diagnosis", "years", "label"),
    [
        ("Healthy", None, -1),
        ("healthy", 4.5, -0.9),
        ("healthy", 0.5, -0.1),
        (" MCI ", float("nan"), 0),
        ("MCI", 6, 0),
        ("MCI", 4.5, 0.1),
        ("MCI", 1.1, 0.8),
        ("MCI", 0.1, 0.9),
        ("AD", None, 1),
    ],
)
def test_the_papers_stages(diagnosis, years, label):
    assert stage_label(diagnosis, years) == label


@pytest.mark.parametrize(
    ("diagnosis", "years", "cause"),
    [("flu", None, "one of"), ("AD", 1, "last stage"), ("MCI", 0, "positive")],
)
def test_an_impossible_stage_is_refused(diagnosis, years, cause):
    with pytest.raises(ValueError, match=cause):
        stage_label(diagnosis, years)
