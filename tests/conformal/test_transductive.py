import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcp.conformal import NearestNeighbours, RidgeResiduals, TransductiveConformal, scores
from streamcp.game import KernelSceptic, Snapshot
from streamcp.kernels import Poly
from tests.slow import slow


def neighbours_by_definition(X, y, k):
    def mean_distance(i, others):
        nearest = sorted(np.linalg.norm(X[i] - X[j]) for j in others if j != i)[:k]
        return np.mean(nearest) if nearest else np.inf

    for i, label in enumerate(y):
        same = mean_distance(i, np.flatnonzero(y == label))
        other = mean_distance(i, np.flatnonzero(y != label))
        yield 1.0 if same == other else np.inf if other == 0 else same / other


def ridge_by_definition(X, y, ridge):
    return np.abs(y - X @ np.linalg.inv(X.T @ X + ridge * np.eye(X.shape[1])) @ X.T @ y)


def trained(measure, labels, X, y):
    predictor = TransductiveConformal(measure, labels)
    for x, label in zip(X, y, strict=True):
        predictor.learn(x, label)
    return predictor


def test_a_case_worked_out_on_paper():
    # As "a", 2 has the scores 1/4, 1/3, 1/2, 1/3 and its own 1/2; as "b", its own 2 is the largest.
    predictor = trained(NearestNeighbours(), "ab", [[0], [1], [4], [5]], "aabb")
    hypotheses = predictor.hypotheses([2])
    assert hypotheses.scores == {"a": 0.5, "b": 2}
    assert hypotheses.p_values == {"a": 2 / 5, "b": 1 / 5}
    assert hypotheses.prediction_set(0.8) == ("a",)


@pytest.mark.parametrize("measure", [NearestNeighbours(3), RidgeResiduals()])
def test_with_no_example_every_label_is_in_the_set(measure):
    assert TransductiveConformal(measure, [0, 1]).hypotheses([1, 2]).p_values == {0: 1, 1: 1}


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=12), st.integers(1, 3))
def test_neighbours_equal_their_definition_even_with_repeats_and_rare_classes(rows, k):
    X, y = np.array(rows, float)[:, :2], np.array(rows)[:, 2]
    literal = trained(lambda X, y: list(neighbours_by_definition(X, y, k)), range(4), X[1:], y[1:])
    fast = trained(NearestNeighbours(k), range(4), X[1:], y[1:])
    assert fast.hypotheses(X[0]).p_values == literal.hypotheses(X[0]).p_values


@pytest.mark.parametrize(("n", "width"), [(30, 3), (4, 9)])
def test_ridge_equals_a_refit_for_each_candidate(n, width):
    generator = np.random.default_rng(n)
    X, y, grid = generator.normal(size=(n, width)), generator.normal(size=n), np.linspace(-3, 3, 25)
    fast = trained(RidgeResiduals(0.5), grid, X[1:], y[1:]).hypotheses(X[0])
    literal = trained(partial(ridge_by_definition, ridge=0.5), grid, X[1:], y[1:]).hypotheses(X[0])
    assert fast.scores == pytest.approx(literal.scores)
    assert fast.p_values == literal.p_values


def test_repeated_examples_tie_under_ridge():
    x = np.random.default_rng(0).normal(size=13)
    assert trained(RidgeResiduals(), [0.3], [x] * 22, [0.3] * 22).hypotheses(x).p_values == {0.3: 1}


@pytest.mark.parametrize("measure", [slow(NearestNeighbours(2)), RidgeResiduals()])
def test_online_coverage_is_the_level(measure):
    generator = np.random.default_rng(1)
    X = generator.normal(size=(1000, 2))
    y = np.clip(np.round(X[:, 0] + generator.normal(0, 0.7, len(X))), -2, 2)
    predictor, sets = TransductiveConformal(measure, range(-2, 3)), []
    for x, label in zip(X, y, strict=True):
        sets.append(predictor.hypotheses(x).prediction_set(0.8))
        predictor.learn(x, label)
    assert np.mean(list(map(tuple.__contains__, sets, y))) == pytest.approx(0.8, abs=0.035)
    assert np.mean(list(map(len, sets))) < 3


@pytest.mark.parametrize(
    "measure",
    [
        "stake",
        "K29",
        scores.change,
        Poly(1, 3),
        KernelSceptic(),
        Snapshot(KernelSceptic(), 0, 1, 2),
    ],
)
def test_the_k29_score_is_refused_with_the_reason(measure):
    with pytest.raises(ValueError, match="depends on the order of the examples"):
        TransductiveConformal(measure, [0, 1])


@pytest.mark.parametrize(
    ("x", "label", "message"),
    [
        ([1], 0, "2 features"),
        ([1, np.nan], 0, "finite"),
        ([[1, 2], [3, 4]], 0, "one object"),
        ([1, 2], np.nan, "a label must be"),
        ([1, 2], "text", "finite numbers"),
    ],
)
def test_neither_a_query_nor_a_bad_example_changes_anything(x, label, message):
    predictor = trained(RidgeResiduals(), [0, 1], [[0, 1], [1, 0]], [0, 1])
    before = pickle.dumps(predictor)
    predictor.hypotheses([5, 5])
    with pytest.raises(ValueError, match=message):
        predictor.learn(x, label)
    assert pickle.dumps(predictor) == before


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="at least one candidate"):
        TransductiveConformal(NearestNeighbours(), [])
    with pytest.raises(TypeError, match="a measure is"):
        TransductiveConformal(NearestNeighbours, [0])
    with pytest.raises(ValueError, match="score every example"):
        trained(lambda X, y: [0.0], [0], [[1]], [0]).hypotheses([1])
    with pytest.raises(ValueError, match="neighbours"):
        NearestNeighbours(0)
    with pytest.raises(ValueError, match="ridge"):
        RidgeResiduals(0)


def exact_ridge_p_value(X, y):
    """For two features and a ridge of 1, by Cramer's rule in whole numbers."""
    (a, b), (_, d) = X.T @ X + np.eye(2, dtype=object)
    residuals = abs((a * d - b * b) * y - X @ np.array([[d, -b], [-b, a]]) @ (X.T @ y))
    return np.mean(residuals >= residuals[-1])


@pytest.mark.parametrize("measure", [RidgeResiduals(), partial(ridge_by_definition, ridge=1)])
def test_rounding_does_not_split_a_tie_between_different_examples(measure):
    # The fit is (4/3, -2/3), so the residuals are 5/3, 2/3, 1/3 and the new 2/3.
    assert trained(measure, [0], [[1, 0]] * 3, [3, 2, 1]).hypotheses([1, 1]).p_values == {0: 3 / 4}


@pytest.mark.parametrize("unit", [1, 1000])
def test_ridge_p_values_are_those_of_exact_arithmetic(unit):
    generator = np.random.default_rng(0)
    for _ in range(300):
        n = generator.integers(2, 9)
        X, y = generator.integers(-1, 3, (n, 2)) * [1, unit], generator.integers(0, 4, n - 1)
        p_values = trained(RidgeResiduals(), range(4), X[:-1], y).hypotheses(X[-1]).p_values
        for label, p_value in p_values.items():
            assert p_value == exact_ridge_p_value(*(a.astype(object) for a in (X, np.r_[y, label])))


def test_ridge_tells_close_residuals_apart_beside_a_large_offset():
    generator = np.random.default_rng(0)
    X, y = np.ones((200, 1)), 1e9 + generator.normal(size=200)
    scores = trained(RidgeResiduals(1e-12), [0], X, y).measure.scores(np.ones(1), [1e9 + 0.5])
    assert len(np.unique(scores)) == 201


def test_neighbours_give_the_same_p_values_in_any_unit():
    generator = np.random.default_rng(0)
    for _ in range(50):
        X, y = generator.integers(0, 9, (8, 1)), generator.integers(0, 2, 7)
        whole, tenths = (
            trained(NearestNeighbours(), [0, 1], X[:-1] / unit, y).hypotheses(X[-1] / unit)
            for unit in (1, 10)
        )
        assert whole.p_values == tenths.p_values
