"""The audit on synthetic panels, in which the series of one time share a shock."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import stats

from streamcp.audit import Verdict, audit, compare

N_SERIES, N_TIMES, N_RUNS = 40, 120, 200
DECILES = np.arange(1, 10) / 10

Case = dict[str, Any]
Random = np.random.Generator


def errors(
    random: Random, n_series: int, n_times: int, shared: float = 1 / 3, horizon: int = 1
) -> np.ndarray:
    """Standard normal ones, series by series. Each is the sum of `horizon` steps' news."""
    steps = random.normal(size=(n_series + 1, n_times + horizon - 1))
    news = np.sqrt(shared) * steps[0] + np.sqrt(1 - shared) * steps[1:]
    windows = np.lib.stride_tricks.sliding_window_view(news, horizon, axis=1)
    return windows.sum(axis=2).ravel() / np.sqrt(horizon)


def panel(
    random: Random,
    claim: Case,
    *,
    n_series: int = N_SERIES,
    n_times: int = N_TIMES,
    shared: float = 1 / 3,
    horizon: int = 1,
    spread: float = 1.0,
    shift: float = 0.0,
) -> Case:
    """Weekly forecasts that make this claim, sorted by series. They are honest by default.

    Args:
        spread, shift: the labels' deviation, and how far their centre is above the forecasts',
            both in the deviations that the forecasts claim.
    """
    sizes = np.exp(random.normal(size=n_series)).repeat(n_times)
    centres = sizes * (10 + random.normal(size=len(sizes)))
    labels = centres + sizes * (shift + spread * errors(random, n_series, n_times, shared, horizon))
    weeks = np.datetime64("2020-01-04") + np.tile(np.arange(n_times), n_series).astype("m8[W]")
    case = claim | {"labels": labels, "times": weeks, "lag": horizon - 1}
    if not claim:
        chances = random.uniform(0.1, 0.9, len(sizes))
        outcomes = stats.norm.cdf((labels - centres) / sizes) < chances
        return case | {"forecasts": chances, "labels": outcomes}
    ends = [0.5 + side * claim["interval"] / 2 for side in (-1, 1)] if "interval" in claim else []
    scores = stats.norm.ppf([*np.atleast_1d(claim.get("quantile", [])), *ends])
    return case | {"forecasts": centres[:, np.newaxis] + np.outer(sizes, scores)}


def reordered(case: Case, order: np.ndarray) -> Case:
    return case | {name: case[name][order] for name in ("forecasts", "labels", "times")}


def by_error(case: Case) -> Case:
    """The order that gives most away: that of the labels' distance above the forecasts."""
    return reordered(case, np.argsort(case["labels"] - case["forecasts"].T[0]))


INTERVAL, MEDIAN, SET = {"interval": 0.9}, {"quantile": 0.5}, {"quantile": [0.1, 0.5, 0.9]}
HONEST: dict[str, Callable[[Random], Case]] = {
    "Probabilities, sorted by series": lambda r: panel(r, {}),
    "A 90% interval, shuffled": lambda r: reordered(
        panel(r, INTERVAL), r.permutation(N_SERIES * N_TIMES)
    ),
    "A median, sorted by its error": lambda r: by_error(panel(r, MEDIAN)),
    "A median, with all the variance shared": lambda r: panel(r, MEDIAN, shared=1),
    "Three quantiles": lambda r: panel(r, SET),
    "A median, 2 steps ahead": lambda r: panel(r, MEDIAN, horizon=2),
    "A 90% interval, 6 steps ahead": lambda r: panel(r, INTERVAL, horizon=6),
    "A median, wrongly audited without its times": lambda r: panel(r, MEDIAN) | {"times": None},
    "A median 6 steps ahead, wrongly audited with no lag": lambda r: (
        panel(r, MEDIAN, horizon=6) | {"lag": 0}
    ),
}

# This spread makes a 90% interval cover 78%, and this shift puts 13% above the 95% quantile.
NARROW = stats.norm.ppf(0.95) / stats.norm.ppf(0.89)
LOW = stats.norm.ppf(0.95) - stats.norm.ppf(0.87)
FAULTY: dict[str, tuple[Callable[[Random], Case], str]] = {
    "A 90% interval that covers 78%": (lambda r: panel(r, INTERVAL, spread=NARROW), "too narrow"),
    "The same, 3 steps ahead": (
        lambda r: panel(r, INTERVAL, spread=NARROW, horizon=3),
        "too narrow",
    ),
    "13% above the 95% quantile, in 50 series and 85 weeks": (
        lambda r: panel(r, {"quantile": 0.95}, n_series=50, n_times=85, shift=LOW),
        "too low",
    ),
    "Three quantiles, with the same narrowness": (
        lambda r: panel(r, SET, spread=NARROW),
        "too narrow",
    ),
    "Three quantiles, too wide by half": (lambda r: panel(r, SET, spread=2 / 3), "too wide"),
    "Three quantiles, too low by half a deviation": (lambda r: panel(r, SET, shift=0.5), "too low"),
    "A 90% interval, too high by a deviation": (lambda r: panel(r, INTERVAL, shift=-1), "too high"),
}


def _verdicts(case: Callable[[Random], Case], n_runs: int) -> list[Verdict]:
    return [audit(**case(np.random.default_rng(seed))) for seed in range(n_runs)]


def honest_table() -> Iterator[list[str]]:
    yield ["Honest panels", "Ever rejected at 5%"]
    for name, case in HONEST.items():
        verdicts = _verdicts(case, N_RUNS)
        yield [name, f"{np.mean([verdict.p_value[-1] <= 0.05 for verdict in verdicts]):.1%}"]


def fault_of(verdict: Verdict) -> str:
    """The verdict's first word on what is wrong."""
    return next(iter([*verdict.shape, *(finding.direction for finding in verdict.findings)]), "")


def faulty_table() -> Iterator[list[str]]:
    yield ["Fault", "Reach p < 0.001", "Median p", "Named rightly"]
    for name, (case, fault) in FAULTY.items():
        verdicts = _verdicts(case, N_RUNS // 2)
        p_values = np.array([verdict.p_value[-1] for verdict in verdicts])
        named = Counter(map(fault_of, verdicts))[fault] / len(verdicts)
        yield [
            name,
            f"{np.mean(p_values < 1e-3):.0%}",
            f"{np.median(p_values):.0e}",
            f"{named:.0%}",
        ]


def rivals(random: Random, swing: float = 1.0, n_series: int = 50, n_times: int = 85) -> Case:
    """Two sets of deciles, of which the second misses half of what the first knows and more.

    Each is honest about its own errors, and the first has half the loss. The labels' scale swings
    with the year, by this factor from the trough to the peak.
    """
    season = swing ** ((1 - np.cos(2 * np.pi * np.arange(n_times) / 52)) / 2)
    sizes = np.outer(np.exp(random.normal(size=n_series)), season).reshape(-1, 1)
    known, news = (errors(random, n_series, n_times)[:, np.newaxis] for _ in range(2))
    centres, scores = np.sqrt(3) * known, stats.norm.ppf(DECILES)
    return {
        "first": sizes * (centres + scores),
        "second": sizes * 2 * scores,
        "labels": sizes * (centres + news),
        "times": np.tile(np.arange(n_times), n_series),
        "loss": "pinball",
        "quantile": DECILES,
    }


def comparison_table() -> Iterator[list[str]]:
    yield ["The scale swings by", "Shown better, with times", "With a lag of 49 in their place"]
    for swing in (1, 10, 100):
        wins = np.zeros(2)
        for seed in range(N_RUNS // 2):
            case = rivals(np.random.default_rng(seed), swing)
            order = np.argsort(case["times"], kind="stable")
            rows = {name: case[name][order] for name in ("first", "second", "labels")}
            results = compare(**case), compare(**case | rows | {"times": None, "lag": 49})
            wins += [result.better == "first" for result in results]
        yield [f"{swing}", *(f"{share:.0%}" for share in wins / (N_RUNS // 2))]
