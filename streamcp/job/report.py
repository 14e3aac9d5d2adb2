"""A ledger's findings as plain data, which JSON can hold."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, HOUR, as_datetime
from streamcp.forecasting.panel.gate.unusual import Unusual
from streamcp.job.ledger import Ledger
from streamcp.job.scores import finite_or_none, measure, scores_of, terms, total
from streamcp.uncertainty.accounts import Account

N_LATELY = 168
MAX_HORIZONS = 8
MIN_STUCK = 24
ALL_ROWS, UNNAMED = "all", "(none)"

Findings = dict[str, Any]


class Course(NamedTuple):
    """Some rounds of a series, in the order of time. A label that has not come is NaN."""

    times: np.ndarray
    forecasts: Floats
    labels: Floats


def report(ledger: Ledger, *, in_steps: bool = False) -> Findings:
    """Counts and coverage are the model's. The other measures are of the labels given here."""
    model, book, rounds = ledger.model, ledger.book, ledger.rounds
    settled, (_, late) = settled_by_series(ledger), ledger.overdue()
    overdue, n_open = (Counter(r["series"].tolist()) for r in (late, ledger.open_records()[1]))
    # Later labels have come from other series, but none from these.
    silent = {
        k for k, time in late[["series", "time"]].tolist() if time > book.page(k).baseline.latest[0]
    }
    accounts: dict[Any, Account] = model.accounts.groups.get(
        model.roles.series, {None: model.accounts.overall}
    )
    when = partial(_when, ledger, in_steps)
    lately = {key: _tally(own[-N_LATELY:]) for key, own in settled.items()}

    series = {}
    for key in dict.fromkeys([*book.positions, *accounts]):
        page = book.page(position := book.positions.get(key, -2))
        if not (key in accounts or position in book.by_series or n_open[position]):
            continue  # All its rounds were taken back, or given up.
        series[series_name(ledger, key)] = {
            **_scores(book.by_series.get(position), accounts.get(key)),
            "lately": _scores(lately.get(key)),
            "n_open": n_open[position],
            "n_overdue": overdue[position],
            "last_label": when(page.baseline.latest[0]),
            "is_silent": position in silent,
            "stuck": _stuck(settled[key], when) if key in settled else None,
            "alarms": [when(time) for time in page.alarms],
        }
    groups = model.accounts.coverage_by(model.roles.group_by)
    return {
        "confidence_level": float(model.confidence_level),
        **_scores(total(book.by_series.values()), model.accounts.overall),
        "n_labels": rounds.n_closed,
        "n_open": len(rounds),
        "n_overdue": overdue.total(),
        "n_replaced": rounds.n_replaced,
        "n_expired": ledger.n_expired,
        "lately": _scores(total(lately.values())),
        "series": dict(sorted(series.items(), key=lambda item: _standing(item[1]))),
        "groups": {str(group): finite_or_none(coverage) for group, coverage in groups.items()},
        "horizons": _horizons(ledger, in_steps),
        "expert_weights": getattr(model, "expert_weights", {}),
        "unusual": (
            panel.memory.gate.unusual if (panel := ledger.batches.panel) else Unusual()
        ).as_json(),
    }


def settled_by_series(ledger: Ledger) -> dict[Hashable, np.ndarray]:
    """The remembered rounds of each series, in the order of time."""
    ledger.book.record()
    rounds = ledger.book.settled.rounds
    rounds = rounds[np.lexsort((rounds["time"], rounds["series"]))]
    edges = rounds["series"].searchsorted(np.arange(len(ledger.book.pages) + 1))
    return {key: rounds[edges[i] : edges[i + 1]] for key, i in ledger.book.positions.items()}


def courses(ledger: Ledger, names: Sequence[str], *, in_steps: bool = False) -> dict[str, Course]:
    """For each of these series that has any, its latest rounds, settled and open."""
    settled, (_, waiting), found = settled_by_series(ledger), ledger.open_records(), {}
    keys = {series_name(ledger, key): key for key in settled}
    for name in filter(keys.__contains__, names):
        past = settled[keys[name]][-2 * N_LATELY :]
        start = past["time"].min() if len(past) else -math.inf
        coming = waiting[
            (waiting["series"] == ledger.book.positions[keys[name]]) & (waiting["time"] >= start)
        ]
        times, numbers, labels = (
            np.concatenate([past[n], coming[n]]) for n in ("time", "numbers", "label")
        )
        if len(order := np.argsort(times, kind="stable")[: 4 * N_LATELY]):
            if ledger.book.is_timed:
                times = times / DAY if in_steps else times.astype("M8[s]")
            found[name] = Course(times[order], numbers[order], labels[order])
    return found


def series_name(ledger: Ledger, key: Hashable) -> str:
    if key is None:
        return ALL_ROWS if ledger.model.roles.series is None else UNNAMED
    return str(key)


def _scores(tally: Floats | None, account: Account | None = None) -> Findings:
    scores = scores_of(total([]) if tally is None else tally)
    if account:
        scores |= {"n_labels": account.n_labels, "coverage": finite_or_none(account.coverage)}
    return scores


def _tally(rounds: np.ndarray) -> Floats:
    rounds = rounds[rounds["is_counted"]]
    return terms(measure(rounds["numbers"], rounds["label"]), rounds["baseline"]).sum(axis=0)


def _horizons(ledger: Ledger, in_steps: bool) -> list[Findings]:
    """Neighbouring horizons are joined, into ranges with about as many labels each."""
    kept: dict[Any, Floats] = ledger.book.by_horizon
    tallies = [(horizon, kept[horizon]) for horizon in sorted(kept) if horizon > 0]
    counts = np.array([tally[0, 0, 1] for _, tally in tallies])
    places = (np.cumsum(counts) - counts / 2) * MAX_HORIZONS // max(counts.sum(), 1)
    ranges: dict[float, dict[float, Floats]] = defaultdict(dict)
    for place, (horizon, tally) in zip(places.tolist(), tallies, strict=True):
        ranges[place][horizon] = tally
    return [
        {
            "horizon": "-".join(
                _span(ledger, in_steps, h) for h in sorted({min(joined), max(joined)})
            )
        }
        | _scores(total(joined.values()))
        for joined in ranges.values()
    ]


def _stuck(rounds: np.ndarray, when: Callable[[float], object]) -> Findings | None:
    """The latest run of one label, if it is long, and twice as long as any other remembered."""
    *earlier, last = [len(list(run)) for _, run in groupby(rounds["label"].tolist())] or [0]
    if last < max(MIN_STUCK, 2 * max(earlier, default=0)):
        return None
    since = when(rounds["time"].item(-last))
    return {"label": rounds["label"].item(-1), "n_labels": last, "since": since}


def _standing(series: Findings) -> tuple[bool, float, float]:
    """Series that have stopped come first, and then those that were covered least of late."""
    coverage = (series["lately"]["coverage"], series["coverage"])
    has_stopped = series["is_silent"] or series["stuck"] is not None
    lately, overall = (math.inf if share is None else share for share in coverage)
    return not has_stopped, lately, overall


def _when(ledger: Ledger, in_steps: bool, time: float) -> str | int | None:
    if not math.isfinite(time):
        return None
    if in_steps:
        return round(time / DAY)
    return as_datetime(time).isoformat() if ledger.book.is_timed else int(time)


def _span(ledger: Ledger, in_steps: bool, horizon: float) -> str:
    if in_steps:
        return f"{horizon / DAY:.0f} step{'s' * (horizon != DAY)}"
    if not ledger.book.is_timed:
        return f"{horizon:.0f} row{'s' * (horizon != 1)}"
    is_days = horizon > 4 * DAY
    unit, name = (DAY, "d") if is_days else (HOUR, "h") if horizon >= HOUR else (60, "min")
    return f"{horizon / unit:g}{name}"
