"""Planted faults are found, and described as they were planted."""

import numpy as np
import pandas as pd
import pytest

from simulations.benchmark.audits import panels, power, signs
from streamcp.audit import audit
from tests.slow import slow

N = 4000


@pytest.fixture
def random():
    return np.random.default_rng(7)


def planted(name, seed=0):
    (fault,) = (fault for title, fault in power.FAULTS.items() if title.startswith(name))
    verdict = power.audited(*fault, seed)
    assert verdict.p_value[-1] < 1e-6
    return verdict


@pytest.mark.parametrize("seed", range(3))
def test_a_wiggle_is_placed_on_a_crest_and_in_a_trough(seed):
    first, second, *_ = planted("A wiggle", seed).findings
    assert (first.sceptic, second.sceptic) == ("curve", "curve")
    for finding in (first, second):
        assert (np.sin(14 * finding.promised) > 0) == (finding.direction == "too low")
        assert 0.06 < finding.size < 0.16


@pytest.mark.parametrize("seed", range(3))
def test_an_ignored_feature_is_named_and_no_other(seed):
    findings = planted("A feature", seed).findings
    assert [(f.sceptic, f.features) for f in findings] == [("feature", ("x2",))] * 2
    for finding in findings:
        assert (finding.low + finding.high > 0) == (finding.direction == "too low")
        assert finding.size == pytest.approx(0.12, abs=0.03)


def test_a_bias_is_one_finding_though_other_sceptics_win_too():
    verdict = audit([12] * 200, [14, 16] * 100, (0, 20), {"x": np.arange(200) % 7})
    assert verdict.diagnosis.splitlines()[2:] == [
        "  Over all 200 rounds, they were too low by 3: they averaged 12, and the labels 15."
    ]


def test_a_period_is_dated():
    finding = planted("A bias of 0.15").findings[0]
    assert (finding.sceptic, finding.direction) == ("period", "too low")
    assert (finding.low, finding.high) == pytest.approx((2501, 3200), abs=150)


def test_two_features_that_matter_only_together_are_named():
    verdict = planted("±0.12 by whether two")
    assert verdict.findings[0].features == ("x1", "x2")
    assert "on x1 and x2 together won" in verdict.diagnosis


def test_many_weak_features_are_found_as_a_mix(random):
    x = random.normal(size=(N, 16))
    verdict = audit([0.5] * N, random.random(N) < 0.5 + 0.03 * x.sum(axis=1), features=x)
    assert verdict.findings[0].sceptic == "mix"
    assert verdict.p_value[-1] < 1e-20


def test_a_category_is_named_among_ids_and_gaps_and_its_text_is_made_harmless(random):
    towns = random.choice(np.array(["Ayr", "Ely\x1b[2J", "Rye", None]), N)
    labels = random.random(N) < 0.4 + 0.2 * (towns == "Ely\x1b[2J")
    verdict = audit([0.4] * N, labels, features={"town": towns, "id": [f"r{i}" for i in range(N)]})
    (finding,) = verdict.findings
    assert (finding.features, finding.low) == (("town",), "Ely\x1b[2J")
    assert finding.size == pytest.approx(0.2, abs=0.04)
    assert "\x1b" not in verdict.diagnosis


def test_errors_that_persist_suggest_a_lag(random):
    labels = np.convolve(random.uniform(0, 0.5, N + 1), [1, 1], "valid")
    assert audit([0.5] * N, labels).diagnosis.endswith("set a lag.")
    assert not audit([0.5] * N, labels, lag=1).findings


def test_certainty_that_is_wrong_a_few_times_is_found():
    labels = np.isin(np.arange(500), [100, 200, 300, 400])
    assert audit(np.zeros(500), labels).findings[0].sceptic == "certainty"


def test_a_quantile_that_ignores_the_spread_of_unbounded_labels(random):
    is_windy = random.random(N) < 0.5
    labels = 1e9 + random.normal(size=N) * np.where(is_windy, 2, 0.5)
    verdict = audit([1e9 + 1.7] * N, labels, (-np.inf, np.inf), {"windy": is_windy}, 0.9)
    found = {finding.direction: finding for finding in verdict.findings}
    assert (found["too low"].low, found["too high"].low) == (1, 0)
    assert found["too low"].promised == pytest.approx(0.1)
    assert found["too low"].observed == np.mean(labels[1:][is_windy[1:]] > 1e9 + 1.7)
    assert "of labels lay below them, where at most 90% should" in verdict.diagnosis


def test_a_wild_cell_and_wild_first_forecasts_do_not_blind_it(random):
    x = random.normal(size=N)
    forecasts, labels = np.full(N, 50.0), 50 + 3 * np.sign(x) + random.normal(size=N)
    x[300], forecasts[:5] = -1e300, 99
    verdict = audit(forecasts, labels, (0, 100), {"x": x})
    assert verdict.findings[0].features == ("x",)
    assert verdict.p_value[-1] < 1e-30


def test_a_heavy_loss_does_not_hold_a_sceptic_at_its_largest_stake(random):
    labels = np.append(np.zeros(100), random.random(10_000))
    standings = audit(np.full(len(labels), 0.95), labels, quantile=0.95).standings
    assert min(each.capital for each in standings if each.sceptic == "bias") > 1e-4


def test_the_calibration_curve_accounts_for_every_round(random):
    forecasts = random.random(N)
    labels = random.random(N) < forecasts**2
    n, forecast, _, observed = np.transpose(audit(forecasts, labels).calibration)
    assert (n.sum(), n @ forecast, n @ observed) == pytest.approx((N, sum(forecasts), sum(labels)))
    assert (np.diff(forecast) > 0).all()
    assert observed == pytest.approx(forecast**2, abs=0.1)


def test_ties_count_for_the_calibration_of_a_quantile():
    (point,) = audit([0] * 100, [0] * 95 + [1] * 5, quantile=0.5).calibration
    assert point == (100, 0, 0.5, 0.5)


@pytest.mark.parametrize("name", signs.FAULTS)
@pytest.mark.parametrize("seed", [0, slow(1), slow(2), slow(3)])
def test_the_first_finding_has_the_sign_of_the_fault(name, seed):
    verdict, x = signs.audited(signs.FAULTS[name], seed, is_constant=seed % 2 == 0)
    assert signs.has_the_sign(verdict.findings[0], signs.FAULTS[name], x)


def test_a_fault_that_has_ended_is_not_averaged_away(random):
    labels = random.random(8000) < np.where(np.arange(8000) < 500, 0.65, 0.485)
    first = audit([0.5] * 8000, labels).findings[0]
    assert (first.direction, first.size) == ("too low", pytest.approx(0.15, abs=0.04))
    assert (first.start, first.end) == pytest.approx((1, 500), abs=120)


def test_nor_is_one_along_a_feature():
    fault = signs.FAULTS["A feature worth ±0.2 for 500 rounds, then ∓0.02"]
    verdict, _ = signs.audited(fault, 0)
    assert [f.size for f in verdict.findings[:2]] == pytest.approx([0.2, 0.2], abs=0.08)
    assert verdict.findings[0].end == pytest.approx(500, abs=60)
    assert f" to {verdict.findings[0].end} (" in verdict.diagnosis


def test_a_period_is_named_by_its_dates(random):
    days = np.datetime64("2023-01-01") + (np.arange(N) // 10).astype("m8[D]")
    is_off = (days >= np.datetime64("2023-06-20")) & (days < np.datetime64("2023-08-10"))
    verdict = audit([0.5] * N, random.random(N) < 0.5 + 0.25 * is_off, times=days)
    first = verdict.findings[0]
    assert "2023-06-10" <= first.start <= "2023-06-30" < "2023-08-01" <= first.end <= "2023-08-20"
    assert f"From {first.start} to {first.end} (" in verdict.diagnosis


@pytest.mark.parametrize("place", [0, 249, 499])
@pytest.mark.parametrize(("chance", "label"), [(0, 1), (1, 0), (1e-12, 1), (0, 0.25)])
def test_the_impossible_fails_the_forecasts_and_its_round_is_named(random, place, chance, label):
    forecasts = random.random(500)
    labels = 1.0 * (random.random(500) < forecasts)
    forecasts[place], labels[place] = chance, label
    verdict = audit(forecasts, labels)
    first = verdict.findings[0]
    assert verdict.p_value[-1] < 1e-4
    assert (first.is_impossible, first.start, first.observed) == (True, place + 1, label)
    assert f"In round {place + 1}, the impossible happened" in verdict.diagnosis


@pytest.mark.parametrize("lag", [0, 5])
def test_so_it_does_late_in_a_long_panel(random, lag):
    forecasts, days = (
        random.uniform(2, 18, 20_000),
        np.datetime64("2020-01-01") + (np.arange(20_000) // 20).astype("m8[D]"),
    )
    labels = forecasts + random.uniform(-2, 2, 20_000)
    forecasts[-25], labels[-25] = 20, 15
    verdict = audit(forecasts, labels, (0, 20), lag=lag, times=days)
    assert f"At {days[-25]}, the impossible happened: the forecast was 20 and" in verdict.diagnosis


def test_certainty_that_comes_true_up_to_rounding_is_no_fault(random):
    forecasts, labels = np.full(500, 0.5), 1.0 * (random.random(500) < 0.5)
    forecasts[[100, 200]], labels[[100, 200]] = (0, 1), (1e-17, 1 - 1e-16)
    assert not audit(forecasts, labels).findings


@pytest.mark.parametrize("length", [7, 12, 24])
def test_a_fault_in_a_cycle_of_rounds_is_found_without_times(random, length):
    is_off = np.arange(1, 5001) % length == 3
    first = audit([0.5] * 5000, random.random(5000) < 0.5 + 0.25 * is_off).findings[0]
    assert (first.sceptic, first.features, first.low, first.high) == ("cycle", (length,), 3, 3)


@pytest.mark.parametrize(
    ("step", "is_off", "cycle", "ends"),
    [
        ("D", lambda at: at.day_of_week == 5, "weekday", ("Saturday", "Saturday")),
        ("D", lambda at: at.month.isin([12, 1]), "month", ("December", "January")),
        ("D", lambda at: at.day.isin([1, 2]), "day of the month", (1, 2)),
        ("h", lambda at: (at.hour >= 22) | (at.hour < 3), "hour", (22, 2)),
    ],
)
def test_a_fault_in_the_calendar_is_named(random, step, is_off, cycle, ends):
    times = pd.date_range("2001-01-01", periods=5000, freq=step)
    verdict = audit([0.5] * 5000, random.random(5000) < 0.5 + 0.25 * is_off(times), times=times)
    first = next(finding for finding in verdict.findings if finding.sceptic == "calendar")
    assert (first.features, (first.low, first.high)) == ((cycle,), ends)
    assert f"Where the {cycle} was {ends[0]}" in verdict.diagnosis


@pytest.mark.parametrize("arrange", [np.asarray, np.sort], ids=["shuffled", "rising"])
def test_the_points_of_skewed_forecasts_are_even(random, arrange):
    forecasts = arrange(random.beta(0.3, 3, N))
    sizes = [point.n_rounds for point in audit(forecasts, random.random(N) < forecasts).calibration]
    assert sizes == pytest.approx([N / 16] * 16, rel=0.15)


@pytest.mark.parametrize("shared", [0, 0.5])
def test_error_bars_have_the_size_of_the_errors_even_with_shared_shocks(shared):
    scores = []
    for seed in range(20):
        case = panels.panel(np.random.default_rng(seed), {}, n_times=50, shared=shared)
        verdict = audit(**case)
        _, _, promised, observed = np.transpose(verdict.calibration)
        scores += ((observed - promised) / verdict.standard_errors).tolist()
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.2)
