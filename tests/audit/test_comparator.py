import copy
import math
import pickle

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

from simulations.benchmark.audits import bernstein
from streamcp.audit import Comparator, compare, sequence
from streamcp.files import dumps, loads

UNBOUNDED = (-np.inf, np.inf)
LOSSES = {
    "squared": lambda f, y: (y - f) ** 2,
    "absolute": lambda f, y: abs(y - f),
    "pinball": lambda f, y: np.maximum(0.8 * (y - f), 0.2 * (f - y)),
}


def options(loss):
    return {"loss": loss, "quantile": 0.8 if loss == "pinball" else None}


def rounds(n, seed=0):
    first, second, p, noise = np.random.default_rng(seed).random((4, n))
    return (first + p) / 2, second, 1.0 * (noise < p), p


@pytest.mark.parametrize("loss", LOSSES)
def test_the_mean_is_that_of_the_losses_and_swapping_mirrors_the_interval(loss):
    first, second, _, labels = rounds(200)
    result = compare(first, second, labels, **options(loss))
    differences = LOSSES[loss](first, labels) - LOSSES[loss](second, labels)
    assert result.mean == pytest.approx(differences.cumsum() / np.arange(1, 201))
    swapped = compare(second, first, labels, **options(loss))
    assert swapped.lower == pytest.approx(-result.upper)
    assert (result.better, swapped.better) == ("first", "second")


@pytest.mark.parametrize("lag", [0, 1, 5])
def test_the_lower_end_is_where_the_literal_capital_reaches_the_threshold(lag):
    first, second, labels, _ = rounds(300)
    deltas, at_0, at_1 = ((first - y) ** 2 - (second - y) ** 2 for y in (labels, 0, 1))
    least, most, stakes = np.minimum(at_0, at_1), np.maximum(at_0, at_1), sequence.STAKES
    known = [deltas[: n - lag].mean() if n > lag else 0 for n in range(300)]
    prices = np.minimum(np.clip(known, least, most)[:, None], least[:, None] + 0.9 / stakes)

    def excess(mean):
        logs = np.log(1 + stakes * (deltas[:, None] - prices)) - stakes * (mean - prices)
        capital = logsumexp(sequence.LOG_SHARES + logs.sum(axis=0) / (lag + 1))
        return capital - math.log(40 * min(lag + 1, math.e))

    root = brentq(excess, -1, 1)
    assert root - 1e-5 < compare(first, second, labels, lag=lag).lower[-1] <= root + 1e-12


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("lag", [0, 9])
def test_it_holds_a_moving_mean_in_all_rounds_at_once(loss, lag):
    """Each run of lag + 1 labels shares its noise."""
    n_missed, counts = 0, np.arange(1, 401)
    for seed in range(100):
        first, second, _, p = rounds(400, seed)
        first, second = np.where(counts < 200, (first, second), (second, first))
        labels = np.random.default_rng([seed, 1]).random(400)[counts // (lag + 1) - 1] < p
        at_0, at_1 = (LOSSES[loss](first, y) - LOSSES[loss](second, y) for y in (0, 1))
        truth = (p * at_1 + (1 - p) * at_0).cumsum() / counts
        result = compare(first, second, labels, confidence_level=0.8, lag=lag, **options(loss))
        n_missed += ((truth < result.lower - 1e-12) | (truth > result.upper + 1e-12)).any()
    assert n_missed <= 20


@pytest.mark.parametrize("pair", ["random", "opposed", "close"])
@pytest.mark.parametrize("chance", [0, 0.02, 0.5])
@pytest.mark.parametrize("level", [0.9, 0.99])
def test_it_is_never_wider_than_the_empirical_bernstein_sequence(pair, chance, level):
    first, second, _, noise = rounds(1500)
    first, second = {
        "random": (first, second),
        "opposed": (0 * first, 0 * first + 1),
        "close": (first, 0.99 * first),
    }[pair]
    labels = noise < chance
    result = compare(first, second, labels, confidence_level=level)
    radii = bernstein.radii((first - labels) ** 2 - (second - labels) ** 2, 1 - level)
    assert (result.upper - result.lower <= 2 * radii).all()


@pytest.mark.parametrize("bounds", [UNBOUNDED, (-1e30, 1e30)])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_labels_without_bounds_are_compared_in_any_unit(unit, bounds):
    random = np.random.default_rng(0)
    centres = random.normal(size=1000)
    labels, second = centres + random.standard_cauchy(1000), np.zeros(1000)
    second[:2] = centres[0], centres[1] + 1e-15  # Two starts that say nothing of the scale.
    result = compare(unit * centres, unit * second, unit * labels, bounds, "absolute")
    assert result.better == "first"
    assert 0.1 < (result.upper[-1] - result.lower[-1]) / unit < 0.3


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_first_round_of_tiny_forecasts_does_not_set_the_scale_for_good(loss):
    first, second, labels, _ = rounds(1000)
    usual = compare(first, second, labels, loss=loss)
    first[0], second[0] = 1e-20, 2e-20
    result = compare(first, second, labels, loss=loss)
    assert 1 < (result.upper - result.lower)[-1] / (usual.upper - usual.lower)[-1] < 1.1


def test_equal_forecasts_differ_by_exactly_nothing():
    result = compare([0.3] * 5, [0.3] * 5, [0, 1, 0, 1, 1])
    assert not result.to_frame("polars").to_numpy().any()
    assert str(result).startswith("Neither is shown to be better. Over 5 rounds")


def test_rounds_with_gaps_are_left_out():
    result = compare([None, 0.2, 0.2, 0.2], [0.5, 0.5, np.nan, 0.5], [1, 0, 0, None])
    assert (result.lower[0], result.upper[0], result.n_labelled) == (*UNBOUNDED, 1)
    assert result.mean[1:] == pytest.approx([0.04 - 0.25] * 3)
    assert compare([], [], []).better is None
    assert "nothing was compared" in repr(compare([], [], []))


@pytest.mark.parametrize(
    "copied", [lambda c: loads(dumps(c)), lambda c: pickle.loads(pickle.dumps(c)), copy.copy]
)
def test_a_round_at_a_time_and_through_copies_gives_the_numbers_of_a_batch(copied):
    columns, comparator = rounds(40)[:3], Comparator(lag=2, **options("pinball"))
    whole, size = compare(*columns, lag=2, **options("pinball")), len(pickle.dumps(comparator))
    for i, row in enumerate(zip(*columns, strict=True)):
        comparator = copied(comparator)
        comparator.update(*row)
        assert (comparator.lower, comparator.upper) == (whole.lower[i], whole.upper[i])
    assert str(comparator.comparison()) == str(whole)
    assert len(pickle.dumps(comparator)) < size + 100


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"bounds": (0, np.inf)}, "squared loss needs finite bounds"),
        ({"loss": "huber"}, "'squared', 'absolute' or 'pinball'"),
        ({"loss": "pinball"}, "needs a quantile"),
        ({"quantile": 0.9}, "no other takes one"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        Comparator(**arguments)


def test_a_bad_batch_is_named_and_changes_nothing():
    comparator = Comparator()
    with pytest.raises(ValueError, match="row 1: the second forecast -1 is outside"):
        comparator.update_many([0.1, 0.1], [0.5, -1], [0, 0])
    assert dumps(comparator) == dumps(Comparator())


def test_the_log_loss_is_exact_and_its_sequence_holds_the_mean():
    n_missed, counts = 0, np.arange(1, 401)
    for seed in range(100):
        first, second, labels, p = rounds(400, seed)
        at_0, at_1 = np.log((1 - second) / (1 - first)), np.log(second / first)
        truth = (p * at_1 + (1 - p) * at_0).cumsum() / counts
        result = compare(first, second, labels, loss="log", confidence_level=0.8)
        n_missed += ((truth < result.lower - 1e-12) | (truth > result.upper + 1e-12)).any()
    assert result.mean[-1] == pytest.approx(np.where(labels, at_1, at_0).mean())
    assert (result.better, n_missed <= 20) == ("first", True)
    scaled = compare(5 + 2 * first, 5 + 2 * second, 5 + 2 * labels, (5, 7), "log", 0.8)
    assert scaled.upper == pytest.approx(result.upper)


@pytest.mark.filterwarnings("error")
def test_a_chance_of_0_that_comes_true_has_a_finite_log_loss_and_a_warning():
    assert compare([0, 1], [0.5, 0.5], [0, 1], loss="log").mean[-1] == pytest.approx(-math.log(2))
    with pytest.warns(UserWarning, match="counts as a chance of 1e-15"):
        result = compare([0], [0.5], [1], loss="log")
    assert result.mean[-1] == pytest.approx(math.log(0.5e15))
    assert np.isfinite(result.to_frame()).all(axis=None)


def test_the_range_of_a_set_of_levels_is_the_least_that_any_label_gives():
    """After one round, the interval is all but that range."""
    levels, random = np.array([0.1, 0.5, 0.9]), np.random.default_rng(0)
    first, second = np.sort(random.normal(size=(2, 1, 3)))
    labels = np.append(np.linspace(-9, 9, 50), [first, second])[:, np.newaxis]
    losses = [
        np.maximum(levels * (labels - q), (levels - 1) * (labels - q)) for q in (first, second)
    ]
    differences = (losses[0] - losses[1]).mean(axis=1)
    result = compare(first, second, labels[:1], loss="pinball", quantile=levels)
    expected = differences.min(), differences[0], differences.max()
    assert (result.lower[0], result.mean[0], result.upper[0]) == pytest.approx(expected, abs=1e-3)
