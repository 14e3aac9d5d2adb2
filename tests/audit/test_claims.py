"""Intervals and sets of quantiles: what is tested, and how the fault is named."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from streamcp.audit import Auditor, Comparator, audit, compare

N, LEVELS = 2000, [0.05, 0.25, 0.5, 0.75, 0.95]
NOISE = np.random.default_rng(3).normal(size=N)
QUANTILES = np.tile(norm.ppf(LEVELS), (N, 1))
ENDS = QUANTILES[:, [0, -1]]


@pytest.mark.parametrize("taught", [5, 9], ids=["to sell", "to buy"])
@pytest.mark.parametrize(("within", "on_an_end"), [(0.8, 0), (0.8, 0.2), (0, 1), (0.5, 0.4)])
def test_against_an_honest_interval_labels_on_its_ends_give_no_gain(taught, within, on_an_end):
    auditor = Auditor(interval=0.8)
    auditor.update_many([(4, 6)] * 100, [taught] * 100)
    assert auditor.capital > 1000
    outside, growth = 1 - within - on_an_end, 0.0
    chances = {5: within, 4: on_an_end / 2, 6: on_an_end / 2, -1e99: outside / 4, 7: 0.75 * outside}
    for label, chance in chances.items():
        twin = copy.deepcopy(auditor)
        twin.update((4, 6), label)
        growth += chance * twin.capital / auditor.capital
    assert growth <= 1 + 1e-9
    assert on_an_end or growth == pytest.approx(1)


def test_the_capital_of_several_claims_is_the_mean_of_theirs():
    labels = 1.1 * NOISE
    whole = audit(np.hstack([QUANTILES, ENDS]), labels, quantile=LEVELS, interval=0.9)
    parts = [audit(QUANTILES[:, j], labels, quantile=level) for j, level in enumerate(LEVELS)]
    parts.append(audit(ENDS, labels, interval=0.9))
    assert whole.capital == pytest.approx(np.mean([part.capital for part in parts], axis=0))
    assert [point.promised for point in whole.calibration] == [*LEVELS, 0.9]
    assert whole.calibration[0].observed == np.mean(labels < QUANTILES[:, 0])


@pytest.mark.parametrize(
    ("labels", "shape", "too_high", "too_low"),
    [
        (1.6 * NOISE, ("too narrow",), [0.05, 0.25], [0.75, 0.95]),
        (0.5 * NOISE, ("too wide",), [0.75, 0.95], [0.05, 0.25]),
        (NOISE + 0.6, ("too low",), [], LEVELS),
        (NOISE - 0.6, ("too high",), LEVELS, []),
        (2 * NOISE + 1.35, ("too low", "too narrow"), None, LEVELS[1:]),
    ],
)
def test_a_set_says_which_levels_are_off_and_what_shape_that_makes(
    labels, shape, too_high, too_low
):
    verdict = audit(QUANTILES, labels, quantile=LEVELS)
    assert verdict.shape == shape
    for direction, levels in (("too high", too_high), ("too low", too_low)):
        found = sorted({f.quantile for f in verdict.findings if f.direction == direction})
        assert levels is None or found == levels
    assert shape[0] in verdict.diagnosis.splitlines()[1]


def test_the_shape_is_that_of_the_rounds_that_won_the_money():
    labels = NOISE * np.where(np.arange(N) < 200, 3, 0.85)
    verdict = audit(QUANTILES, labels, quantile=LEVELS)
    assert verdict.diagnosis.splitlines()[1].startswith("They are too narrow in rounds ")
    assert (verdict.findings[0].start, verdict.findings[0].end) == pytest.approx((1, 200), abs=40)
    assert verdict.diagnosis.splitlines()[2].startswith("  Too high: the quantiles 0.05")


def test_levels_on_one_side_of_the_median_say_only_which_way_they_are_off():
    assert audit(QUANTILES[:, 3:], 2 * NOISE, quantile=LEVELS[3:]).shape == ("too low",)


@pytest.mark.parametrize(
    ("labels", "direction"),
    [
        (1.4 * NOISE, "too narrow"),
        (0.6 * NOISE, "too wide"),
        (NOISE + 1, "too low"),
        (NOISE - 1, "too high"),
    ],
)
def test_an_interval_is_too_narrow_too_wide_or_shifted(labels, direction):
    verdict = audit(ENDS, labels, interval=0.9)
    first = verdict.findings[0]
    assert (verdict.shape, first.direction, first.interval) == ((direction,), direction, 0.9)
    assert (first.promised, first.observed) == pytest.approx(
        (0.9, np.mean(abs(labels) < ENDS[0, 1]))
    )
    assert ("shifted" in verdict.diagnosis) == (direction in ("too low", "too high"))


def test_honest_quantiles_and_intervals_pass_and_have_no_shape():
    for verdict in (audit(QUANTILES, NOISE, quantile=LEVELS), audit(ENDS, NOISE, interval=0.9)):
        assert (verdict.findings, verdict.shape) == ((), ())


def test_an_interval_that_covers_on_average_fails_by_its_width():
    is_wide = np.arange(N) % 5 != np.random.default_rng(0).integers(0, 5, N)
    widths = np.where(is_wide, 3, 0.68)
    first = audit(np.column_stack([-widths, widths]), NOISE, interval=0.9).findings[0]
    assert (first.direction, first.low, first.high) == ("too narrow", 1.36, 1.36)


def test_ends_may_be_infinite_where_the_bounds_are():
    ends = ENDS.copy()
    ends[:10], ends[10:20, 1] = (-np.inf, np.inf), np.inf
    verdict = audit(ends, NOISE, interval=0.9)
    assert (verdict.n_labelled, verdict.findings) == (N, ())
    assert sum(point.n_rounds for point in verdict.calibration) == N - 20
    assert audit([(-np.inf, np.inf)] * 300, NOISE[:300], interval=0.9).shape == ("too wide",)
    with pytest.raises(ValueError, match="row 0: the forecast must be a finite number"):
        audit([(-np.inf, 1)], [0], (0, np.inf), interval=0.9)


def test_a_level_that_is_missing_sits_out_alone():
    quantiles = QUANTILES.copy()
    quantiles[:, 0] = quantiles[::2, 1] = np.nan
    verdict = audit(quantiles, 2 * NOISE, quantile=LEVELS)
    assert [point.n_rounds for point in verdict.calibration] == [0, N // 2, N, N, N]
    assert verdict.shape == ("too narrow",)


def test_only_a_mean_and_its_losses_have_bounds_by_default():
    assert audit([3, 4], [5, 2], quantile=0.5).n_labelled == 2
    assert audit([(3, 4), (-9, 9)], [5, 2], interval=0.5).n_labelled == 2
    assert compare([3, 4], [5, 5], [5, 2], loss="pinball", quantile=0.5).mean[-1] == 0.25
    assert compare([3, 4], [5, 5], [5, 2], loss="absolute").mean[-1] == 0.5
    assert tuple(Auditor().bounds) == tuple(Comparator(loss="log").bounds) == (0, 1)


@pytest.mark.parametrize(
    ("forecasts", "options", "named"),
    [
        ([1, 2], {"interval": 0.9}, "need 2 columns .the interval's lower and upper"),
        ([(1, 2, 3)] * 2, {"quantile": [0.1, 0.9]}, "need 2 columns .one for each quantile"),
        ([(1, 2), (3, 2)], {"interval": 0.9}, "row 1: the lower end is above"),
        ([(1, 2), (1, "x")], {"interval": 0.9}, "row 1: the forecast must be a finite number"),
        ([(1, 2)] * 2, {"interval": 90}, "the interval is a level between 0 and 1"),
        ([(1, 2)] * 2, {"quantile": [0.1, 0.1]}, "different quantiles"),
        ([(1, 2)] * 2, {"quantile": [0.1, None]}, "different quantiles"),
        ([(1, 2)] * 2, {"quantile": []}, "different quantiles"),
        (
            pd.DataFrame({"q0.9": [2, 2], "q0.1": 1}),
            {"quantile": [0.1, 0.9]},
            "'q0.9' stands where",
        ),
    ],
)
def test_forecasts_that_do_not_fit_their_claims_are_refused(forecasts, options, named):
    with pytest.raises(ValueError, match=named):
        audit(forecasts, [1, 2], **options)
