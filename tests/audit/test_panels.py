"""Rows with times: a round is a time, whatever its rows have in common and however they come."""

import copy
import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from simulations.benchmark.audits import panels
from streamcp.audit import Auditor, Comparator, audit, compare
from streamcp.audit.horizons import Lead, horizons_and_lags
from streamcp.files import dumps, loads
from tests.slow import slow

RANDOM = np.random.default_rng(0)
TIMES = np.sort(RANDOM.integers(0, 30, 200))
FORECASTS, X = RANDOM.choice([0.3, 0.5, 0.7], 200), RANDOM.normal(size=200).round()
TOWNS = RANDOM.choice(["Ayr", "Ely", "Rye"], 200)
LABELS = np.where(RANDOM.random(200) < 0.05, np.nan, RANDOM.random(200) < 0.8)
ROWS = pd.DataFrame({"x": X, "town": TOWNS})


def small(claim, seed=0, **options):
    return panels.panel(np.random.default_rng(seed), claim, **{"n_series": 10} | options)


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("order", [RANDOM.permutation(200), np.argsort(LABELS), np.argsort(TOWNS)])
def test_the_order_of_the_rows_changes_nothing(order, lag):
    usual = audit(FORECASTS, LABELS, features=ROWS, times=TIMES, lag=lag)
    mixed = audit(
        FORECASTS[order], LABELS[order], None, ROWS.iloc[order], lag=lag, times=TIMES[order]
    )
    assert mixed.log_capital.tolist() == usual.log_capital.tolist()
    assert (mixed.diagnosis, mixed.times.tolist()) == (usual.diagnosis, sorted(set(TIMES)))
    first, second = (
        compare(FORECASTS[rows], 1 - FORECASTS[rows], LABELS[rows], lag=lag, times=TIMES[rows])
        for rows in (order, np.s_[:])
    )
    assert first.to_frame().equals(second.to_frame())


def test_rows_that_each_have_their_own_time_are_played_as_without_times():
    timed = audit(FORECASTS, LABELS, features=ROWS, lag=1, times=np.arange(1, 201))
    assert (
        timed.log_capital.tolist()
        == audit(FORECASTS, LABELS, None, ROWS, lag=1).log_capital.tolist()
    )


@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize(
    "copied", [lambda a: loads(dumps(a)), lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_time_at_a_time_and_through_copies_gives_the_numbers_of_a_batch(copied, lag):
    pairs, terms = (
        np.column_stack([FORECASTS - 0.2, FORECASTS]),
        {"quantile": [0.2, 0.6], "lag": lag},
    )
    whole = audit(pairs, LABELS, features=ROWS, times=TIMES, **terms)
    compared = compare(pairs, pairs / 2, LABELS, loss="pinball", times=TIMES, **terms)
    auditor, comparator = Auditor(**terms), Comparator(loss="pinball", **terms)
    for n, time in enumerate(np.unique(TIMES)):
        auditor, comparator, own = copied(auditor), copied(comparator), time == TIMES
        auditor.update_many(pairs[own], LABELS[own], ROWS[own], times=TIMES[own])
        comparator.update_many(pairs[own], pairs[own] / 2, LABELS[own], times=TIMES[own])
        assert (auditor.log_capital, auditor.p_value) == (whole.log_capital[n], whole.p_value[n])
        assert comparator.upper == compared.upper[n]
    assert auditor.verdict().diagnosis == whole.diagnosis
    assert (auditor.verdict().times, str(comparator.comparison())) == ([29], str(compared))


def test_memory_does_not_grow_with_the_times():
    auditor, sizes = Auditor(lag=2), []
    for times in (np.arange(100) // 10, np.arange(100, 3000) // 10):
        auditor.update_many(np.full(len(times), 0.5), times % 2, times=times)
        sizes.append(len(pickle.dumps(auditor)))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize(
    "outcomes",
    [[(0, 0, 0, 0), (1, 1, 1, 1)], [(0, 1, 0, 1), (1, 0, 1, 0)], [(1, 0, 0, 0), (0, 1, 1, 1)]],
)
def test_whatever_ties_honest_labels_together_the_sceptics_expect_no_gain(outcomes, lag):
    auditor = Auditor(lag=lag)
    auditor.update_many(FORECASTS, LABELS, ROWS, times=TIMES)
    assert auditor.capital > 10
    growths = []
    for labels in outcomes:
        twin = copy.deepcopy(auditor)
        twin.update_many([0.5] * 4, labels, ROWS[:4], times=[30] * 4)
        growths.append(twin.capital / auditor.capital)
    assert np.mean(growths) == pytest.approx(1, abs=1e-9)
    assert np.ptp(growths) > 1e-6


@pytest.mark.parametrize(("lag", "left"), [(0, 0.1), (2, 0.5)])
def test_a_round_in_which_every_row_loses_leaves_what_the_p_value_counts_on(lag, left):
    times = np.arange(3000) // 100
    labels = (np.random.default_rng(0).random(3000) < 0.9) & (times < 29 - lag)
    capital = audit(np.full(3000, 0.5), labels, times=times, lag=lag).capital
    assert left <= capital[-1] / capital[-2 - lag] + 1e-9 < 1.5 * left


@pytest.mark.parametrize("lag", [1, 3])
def test_the_lag_counts_times(lag):
    def last_gain(n_changed):
        labels = np.where((29 - n_changed <= TIMES) & (TIMES < 29), 1 - LABELS, LABELS)
        capital = audit(FORECASTS, labels, features=ROWS, times=TIMES, lag=lag).capital
        return capital[-1] - capital[-2]

    assert last_gain(lag) == pytest.approx(last_gain(0), rel=1e-7)
    assert last_gain(lag + 1) != pytest.approx(last_gain(0), rel=1e-3)


@pytest.mark.parametrize("name", [*map(slow, panels.HONEST)])
def test_honest_panels_are_seldom_rejected(name):
    cases = (panels.HONEST[name](np.random.default_rng(seed)) for seed in range(40))
    n_rejected = sum(audit(**case).p_value[-1] <= 0.05 for case in cases)
    assert n_rejected > 25 if "wrongly" in name else n_rejected <= 4


def test_honest_rows_sorted_by_series_are_convicted_only_without_their_times():
    cases = [small(panels.MEDIAN, seed, n_series=20, n_times=60, shared=0.6) for seed in range(20)]
    assert sum(bool(audit(**case).findings) for case in cases) <= 2
    assert sum(bool(audit(**case | {"times": None}).findings) for case in cases) > 10


@pytest.mark.parametrize("name", panels.FAULTY)
def test_a_fault_of_a_panel_is_found_and_named(name):
    case, fault = panels.FAULTY[name]
    verdict = audit(**case(np.random.default_rng(1)))
    assert verdict.p_value[-1] < (0.05 if "wide" in name else 1e-3)
    assert panels.fault_of(verdict) == fault
    assert fault in verdict.diagnosis


def test_half_the_loss_of_a_baseline_is_shown_in_85_weeks():
    case = panels.rivals(np.random.default_rng(0), swing=30)
    result = compare(**case)
    losses = [
        np.maximum(panels.DECILES * errors, (panels.DECILES - 1) * errors).mean()
        for errors in (case["labels"] - case[name] for name in ("first", "second"))
    ]
    assert (result.better, len(result.mean)) == ("first", 85)
    assert result.mean[-1] == pytest.approx(losses[0] - losses[1])


def test_a_comparison_holds_its_mean_when_all_the_rows_of_a_time_have_one_label():
    n_missed, times = 0, np.repeat(np.arange(60), 1 + np.arange(60) % 9)
    for seed in range(100):
        random = np.random.default_rng(seed)
        first, second = random.random((2, len(times)))
        labels = (random.random(60) < 0.3)[times]
        truth = np.bincount(times, (first - 0.3) ** 2 - (second - 0.3) ** 2).cumsum()
        truth /= np.bincount(times).cumsum()
        result = compare(first, second, labels, confidence_level=0.8, times=times)
        n_missed += ((truth < result.lower - 1e-12) | (truth > result.upper + 1e-12)).any()
    assert n_missed <= 20


DAYS = pd.date_range("2024-01-01", periods=30)[TIMES]


@pytest.mark.parametrize(
    "times",
    [
        pd.Series(DAYS),
        pd.DataFrame({"at": DAYS}),
        DAYS.to_period("D"),
        DAYS.strftime("%Y-%m-%d").tolist(),
        [day.date() for day in DAYS],
        pl.Series(DAYS.to_numpy("M8[us]")),
        pd.Series(DAYS.tz_localize("Asia/Tokyo")),
        pl.Series(DAYS.to_numpy("M8[us]")).dt.replace_time_zone("Asia/Tokyo"),
    ],
    ids=["pandas", "frame", "periods", "text", "dates", "polars", "zoned", "zoned polars"],
)
def test_every_form_of_dates_gives_the_same_verdict_and_it_names_them(times):
    verdict = audit(FORECASTS, LABELS, times=times)
    assert verdict.to_frame().equals(audit(FORECASTS, LABELS, times=DAYS.to_numpy()).to_frame())
    assert "at 30 times, 2024-01-01 to 2024-01-30" in verdict.diagnosis
    assert verdict.to_frame()["time"][0] == pd.Timestamp("2024-01-01")


def test_times_are_ordered_by_the_instant_and_not_by_the_wall_clock():
    times = ["2024-10-27T02:30+02:00", "2024-10-27T02:15+01:00", "2024-10-27T01:15+00:00"]
    verdict = audit([0.5] * 3, [0, 1, 1], times=times)
    assert [str(time)[11:16] for time in verdict.times] == ["02:30", "02:15"]


@pytest.mark.parametrize(
    ("times", "named"),
    [
        ([6, None], "row 1: the time is missing"),
        ([6.0, np.nan], "row 1: the time is missing"),
        (np.array(["2024-01-01", "NaT"], "M8[D]"), "row 1: the time is missing"),
        ([6, np.inf], "must be finite"),
        ([6, "2024-01-01"], "mix numbers and dates"),
        (["2024-01-01", "soon"], "row 1: a time is a date"),
        (["2024-01-01T00:00Z", "2024-01-02"], "some times have a zone"),
        ([6], "2 forecasts, but 1 times"),
        (np.ones((2, 2)), "one column"),
        ([6, 5], "row 1: the time 5 is not after .* in one call"),
        (None, "had numbers as times, but these have no times"),
        ([dt.date(2024, 1, 1)] * 2, "these have dates"),
    ],
)
def test_bad_times_are_named_and_change_nothing(times, named):
    auditor, comparator = Auditor(), Comparator()
    auditor.update(0.5, 1, time=5)
    comparator.update(0.5, 0.4, 1, time=5)
    before = dumps(auditor), dumps(comparator)
    with pytest.raises(ValueError, match=named):
        auditor.update_many([0.5, 0.5], [1, 0], [{"a": 1}] * 2, times=times)
    with pytest.raises(ValueError, match=named):
        comparator.update_many([0.5, 0.5], [0.4, 0.4], [1, 0], times=times)
    assert (dumps(auditor), dumps(comparator)) == before


@pytest.mark.filterwarnings("error")
def test_dates_that_run_backwards_are_warned_of_unless_they_are_the_times():
    frame = pd.DataFrame({"p": FORECASTS, "y": LABELS, "day": DAYS, "town": TOWNS})
    by_town = frame.sort_values("town", kind="stable")
    for indexed in (by_town.set_index("day"), by_town.set_index(["town", "day"])):
        with pytest.warns(UserWarning, match="dates in the index run backwards"):
            audit(indexed.p, indexed.y)
        with pytest.warns(UserWarning, match="dates in the index run backwards"):
            compare(indexed.p, 1 - indexed.p, indexed.y)
    with pytest.warns(UserWarning, match="dates in 'day' run backwards"):
        audit(by_town.p, by_town.y, features=by_town[["day"]])
    audit(frame.p, frame.y, features=frame[["day"]])
    audit(by_town.p, by_town.y, features=by_town[["day"]], times=by_town.day)


def test_too_few_times_for_the_lag_are_pointed_out():
    assert "so few times at a lag of 9" in audit(FORECASTS, LABELS, times=TIMES, lag=9).diagnosis


@pytest.mark.parametrize(
    ("leads", "lags"),
    [
        ([Lead(o + h, o, h) for o in range(9) for h in (1, 2, 5)], {1: 0, 2: 1, 5: 4}),
        ([Lead(o + h, o) for o in range(9) for h in (1, 2, 3)], {1: 0, 2: 1, 3: 2}),
        (
            [Lead(o + h, o, h) for o in range(0, 30, 3) for h in range(1, 5)],
            {1: 0, 2: 0, 3: 0, 4: 1},
        ),
        ([Lead(7 * t, None, h) for t in range(9) for h in (0, 1, 3)], {0: 0, 1: 1, 3: 3}),
        ([Lead(o + 2, o, "two weeks") for o in range(9)], {"two weeks": 1}),
    ],
    ids=["every step", "origins alone", "every third step", "from horizon 0", "text"],
)
def test_each_horizon_has_the_lag_of_its_own_overlap(leads, lags):
    assert horizons_and_lags(leads)[1] == lags
