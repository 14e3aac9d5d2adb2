import dataclasses
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

from streamcp.online import (
    AdaptiveConformalRegressor,
    DefensiveRegressor,
    InductiveConformalRegressor,
)
from tests.online.streams import BOUNDS, calm, coverage, messy, run, trained
from tests.online.test_cases import conformal, conformal_at_length, constant
from tests.slow import slow

LEVELS = np.array([0, 1e-6, 0.001, *np.arange(1, 100) / 100, 0.999, 1])
RANGES = [(0, math.inf), (-math.inf, 20), (-math.inf, math.inf)]


@conformal_at_length
@pytest.mark.parametrize(
    "change", [float, round, lambda y: max(2 * y - 20, 0.0)], ids=["any", "whole", "zeros"]
)
def test_quantiles_never_cross_and_the_cdf_and_the_intervals_agree(make, change):
    model = make()
    for i, (x, y) in enumerate(messy(250)):
        p, interval = model.predict_distribution(x), model.predict_one(x, with_interval=True)
        assert (p.forecast, p.interval(0.9), p.interval()) == (
            model.predict_one(x),
            interval,
            interval,
        )
        if i < 25 or i % 15 == 0:
            quantiles = p.quantile(LEVELS)
            assert (quantiles[0], quantiles[-1], np.diff(quantiles).min() >= 0) == (0, 20, True)
            assert (p.cdf(quantiles) >= LEVELS - 1e-9).all()
            assert (p.cdf(quantiles - 1e-7) <= LEVELS + 1e-9).all()
            assert p.cdf([-math.inf, -1, 20, math.inf]).tolist() == [0, 0, 1, 1]
            lowers, uppers = zip(*map(p.interval, (0.1, 0.5, 0.9, 0.95, 0.999)), strict=True)
            assert [*lowers[::-1], *uppers] == sorted([*lowers, *uppers])
        model.learn_one(x, change(y))


@conformal_at_length
def test_quantiles_are_near_the_true_ones(make):
    model = trained(
        make(**({"n_train": 500, "n_calibration": 500} if "n_train" in make.keywords else {})),
        calm(2000),
    )
    rows, levels = calm(200, seed=1), [0.05, 0.25, 0.5, 0.75, 0.95]
    offsets = []
    for x, y in rows:
        offsets.append(model.predict_distribution(x).quantile(levels) - 10 - 2 * x["x0"])
        model.learn_one(x, y)
    assert np.mean(offsets, axis=0) == pytest.approx(norm.ppf(levels), abs=0.25)


@conformal
def test_a_prediction_is_frozen(make):
    model = trained(make(), calm(60))
    p = model.predict_distribution({"x0": 1})
    twin = model.predict_distribution({"x0": 1})
    before = twin.quantile(LEVELS).tolist(), twin.interval(0.5), twin.cdf(12), twin.p_value(13)
    trained(model, [({"x0": 1}, i % 2) for i in range(200)])
    assert (p.quantile(LEVELS).tolist(), p.interval(0.5), p.cdf(12), p.p_value(13)) == before
    with pytest.raises(dataclasses.FrozenInstanceError):
        p.forecast = 0


def test_it_reads_well_draws_itself_and_names_a_bad_level():
    p = AdaptiveConformalRegressor(BOUNDS).predict_distribution({})
    assert repr(p) == "<Prediction 10, 90% in 0 to 20>"
    assert (p.quantile(0.25), p.cdf(15), 20 in p.interval()) == (
        pytest.approx(5),
        pytest.approx(0.75),
        True,
    )
    assert p.plot(3, ax=Figure().add_subplot()).lines[0].get_xdata()[249] == pytest.approx(10)
    for bad in (90, -0.1, math.nan, [0.5, 2]):
        with pytest.raises(ValueError, match="from 0 to 1"):
            p.quantile(bad)


def test_the_inductive_distribution_is_the_ranks_of_its_errors():
    model = InductiveConformalRegressor((0, 99), regressor=constant(50), n_train=0)
    p = trained(model, [({}, 40 + k) for k in range(1, 20)]).predict_distribution({})
    assert p.quantile([0.04, 0.05, 0.12, 0.5, 0.88, 0.95, 0.96]).tolist() == [
        0,
        41,
        42,
        50,
        58,
        59,
        99,
    ]
    assert p.cdf([42, 58.5]).tolist() == [0.15, 0.9]


def test_its_quantiles_hold_their_guarantee_over_many_streams():
    below = []
    for seed in range(200):
        rows = calm(20 + 9 + 5, seed)
        model = trained(InductiveConformalRegressor(BOUNDS, n_train=20, n_calibration=9), rows[:29])
        below += [
            y <= model.predict_distribution(x).quantile([0.1, 0.5, 0.8]) for x, y in rows[29:]
        ]
    assert np.mean(below, axis=0) == pytest.approx([0.1, 0.5, 0.8], abs=0.035)


@pytest.mark.parametrize("bounds", RANGES)
@pytest.mark.parametrize("options", [{}, slow({"forest": True}), {"series": "shop"}], ids=str)
def test_labels_may_lack_a_bound(bounds, options):
    model, rows = AdaptiveConformalRegressor(bounds, **options), calm(1000)
    first = model.peek_distribution({})
    assert (first.interval(), first.quantile(0.9)) == (bounds, first.forecast)
    intervals = run(model, rows)[400:]
    assert coverage(intervals, rows[400:]) == pytest.approx(0.9, abs=0.025)
    assert np.mean([interval.width for interval in intervals]) < 4
    with pytest.raises(ValueError, match="finite number"):
        model.learn_one({}, math.inf if bounds[1] > 20 else -math.inf)


@pytest.mark.parametrize("options", [{}, slow({"forest": True}), {"series": "shop"}], ids=str)
@pytest.mark.parametrize("wild", [1e9, 1e300])
def test_one_wild_label_is_soon_forgotten(options, wild):
    rows = calm(2000)
    rows[300] = rows[300][0], wild
    intervals = run(AdaptiveConformalRegressor(RANGES[2], **options), rows)[1500:]
    assert np.mean([interval.width for interval in intervals]) < 4.3


@pytest.mark.parametrize("options", [{}, {"forest": True}, {"series": "shop"}], ids=str)
def test_the_bound_on_misses_holds_without_bounds_on_the_labels(options):
    model = AdaptiveConformalRegressor(RANGES[2], **options)
    for n in range(1, 600):
        p = model.predict_distribution({})
        assert np.isfinite(p.quantile([0.01, 0.99])).all()
        model.learn_one({}, math.nextafter(p.upper, math.inf) if p.upper < 1e200 else 0.0)
        assert n * (1 - model.coverage) <= 0.1 * n + 38


@pytest.mark.parametrize("kind", [DefensiveRegressor, InductiveConformalRegressor])
def test_what_needs_bounds_says_why(kind):
    with pytest.raises(ValueError, match=r"the paper's game needs them.*adaptive"):
        kind((0, math.inf))
