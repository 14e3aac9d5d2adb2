"""The capital is a supermartingale, checked by exact expectations and then by sampling."""

import copy
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulations.benchmark.audits import honesty
from streamcp.audit import Auditor, audit
from tests.slow import slow


def expected_growth(auditor, forecast, chances, features=None):
    """Of the capital, in a next round whose label has these chances."""
    total = 0.0
    for label, chance in chances.items():
        twin = copy.deepcopy(auditor)
        twin.update(forecast, label, features)
        total += chance * np.exp(twin.log_capital - auditor.log_capital)
    return total


@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize("forecast", [10, 10.001, 12, 19.5, 20])
def test_against_an_honest_mean_even_emboldened_sceptics_expect_no_gain(forecast, lag):
    random, auditor = np.random.default_rng(0), Auditor((10, 20), lag=lag)
    x, town = random.normal(size=150), random.choice(["a", "b"], 150)
    auditor.update_many(random.uniform(11, 19, 150), 15 + 4 * np.tanh(x), {"x": x, "town": town})
    assert auditor.capital > 1000
    high, known = (forecast - 10) / 10, {"x": 3.0, "town": "a", "new": 1}
    at_the_ends = {10: 1 - high, 20: high}
    halved = {label: chance / 2 for label, chance in at_the_ends.items()}
    halved[forecast] = halved.get(forecast, 0) + 0.5
    for chances in (at_the_ends, halved):
        assert expected_growth(auditor, forecast, chances, known) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("taught", [0, 9], ids=["to sell", "to buy"])
@pytest.mark.parametrize(("below", "tied"), [(0.8, 0), (0.8, 0.2), (0, 0.8), (0, 1), (0.5, 0.4)])
def test_against_an_honest_quantile_ties_give_no_gain(taught, below, tied):
    auditor = Auditor((0, np.inf), quantile=0.8)
    auditor.update_many([5] * 100, [taught] * 100)
    assert auditor.capital > 1000
    growth = expected_growth(auditor, 5, {1: below, 5: tied, 1e100: 1 - below - tied})
    assert growth <= 1 + 1e-9
    assert tied or growth == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"quantile": 0.3}])
@pytest.mark.parametrize("lag", [1, 4])
def test_a_bet_uses_no_label_that_was_still_unknown(lag, options):
    random = np.random.default_rng(1)
    forecasts, labels, features = random.random(60), random.random(60) ** 3, random.random((60, 2))

    def last_gain(n_changed):
        changed = labels.copy()
        changed[-1 - n_changed : -1] = (labels < forecasts)[-1 - n_changed : -1]
        capital = audit(forecasts, changed, features=features, lag=lag, **options).capital
        return capital[-1] - capital[-2]

    assert last_gain(lag) == pytest.approx(last_gain(0), rel=1e-7)
    assert last_gain(lag + 1) != pytest.approx(last_gain(0), rel=1e-3)


@pytest.mark.parametrize(("lag", "left"), [(0, 0.1), (2, 0.5)])
def test_the_worst_labels_leave_what_the_p_value_counts_on(lag, left):
    verdict = audit([0.5] * 300, [1] * (299 - lag) + [0] * (lag + 1), lag=lag)
    assert left <= verdict.capital[-1] / verdict.capital[-2 - lag] + 1e-9 < 1.5 * left
    peaks = np.maximum.accumulate(verdict.capital)
    assert verdict.p_value == pytest.approx(np.minimum((2 if lag else 1) / peaks, 1))


unit = st.one_of(st.sampled_from([0.0, 1.0, 5e-324, np.nan]), st.floats(0, 1))
wild = st.one_of(st.none(), st.floats(allow_infinity=False), st.sampled_from("ab"))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(unit, unit, wild), min_size=1, max_size=30),
    st.sampled_from([1e-300, 1.0, 1e140]),
    st.sampled_from([None, 1e-9, 0.5]),
    st.integers(0, 2),
)
def test_on_any_rounds_the_capital_stays_finite_and_the_p_value_never_rises(rows, top, level, lag):
    forecasts, labels, x = zip(*rows * 4, strict=True)
    scaled = np.multiply([forecasts, labels], top)
    verdict = audit(*scaled, (0, top), {"x": x}, level, lag)
    assert np.isfinite(verdict.log_capital).all()
    assert verdict.capital[0] == verdict.p_value[0] == 1
    assert (np.diff(verdict.p_value) <= 0).all()
    assert "nan" not in verdict.diagnosis


def test_a_long_losing_run_overflows_nothing():
    verdict = audit([0.1] * 3000, [1] * 3000)
    assert verdict.log_capital[-1] > 5000
    assert (verdict.capital[-1], verdict.p_value[-1]) == pytest.approx(
        (1e300, 1e-300), rel=1e-9, abs=0
    )


@pytest.mark.parametrize("name", [slow(n) if "features" in n else n for n in honesty.CASES])
def test_honest_forecasts_are_seldom_rejected_however_often_one_looks(name):
    cases = (honesty.CASES[name](np.random.default_rng(seed), 300) for seed in range(60))
    n_rejected = sum(audit(**case).p_value.min() <= 0.05 for case in cases)
    assert n_rejected > 50 if "wrongly" in name else n_rejected <= 6


end = st.sampled_from([-np.inf, -1e140, 0.0, 5e-324, 1.0, np.inf, np.nan])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(end, end, unit, wild, st.integers(0, 3)), min_size=1, max_size=12),
    st.sampled_from([{"interval": 0.9}, {"interval": 1e-9}, {"quantile": [0.2, 0.9]}]),
    st.integers(0, 2),
)
@pytest.mark.filterwarnings("error")
def test_so_they_do_on_any_panel_and_its_diagnosis_can_be_told(rows, claim, lag):
    *ends, labels, x, days = zip(*rows * 20, strict=True)
    offsets = np.add(days, np.arange(len(days)) // len(rows) * 3)
    times = np.datetime64("2024-01-01") + offsets.astype("m8[D]")
    forecasts = np.sort(np.transpose(ends))
    verdict = audit(forecasts, labels, features={"x": x}, lag=lag, times=times, **claim)
    assert np.isfinite(verdict.log_capital).all()
    assert (np.diff(verdict.p_value) <= 0).all()
    assert bool(verdict.findings) == (verdict.p_value[-1] <= 0.05)
    assert not re.search(r"\b(nan|None)\b", verdict.diagnosis)
