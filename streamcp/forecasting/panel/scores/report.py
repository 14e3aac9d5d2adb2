"""How a job's forecasts have fared, as plain data, which JSON can hold."""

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
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.scores.adjustments import is_adjusted
from streamcp.forecasting.panel.scores.measures import (
    finite_or_none,
    measure,
    scores_of,
    terms,
    total,
)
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


def report(job: Job) -> Findings:
    """Counts and coverage are the model's. The other measures are of the scored labels."""
    model = job.model
    forecasts = job.model.forecasts
    book = forecasts.scorebook
    memory = model.memory
    settled = settled_by_series(job)
    n_open = Counter(forecasts.column("code").tolist())
    overdue, silent = overdue_by_series(job)
    accounts: dict[Any, Account] = model.accounts.groups.get(
        model.roles.series, {None: model.accounts.overall}
    )
    lately = {code: _tally(rounds[-N_LATELY:]) for code, rounds in settled.items()}
    codes = {key: code for code, key in enumerate(forecasts.keys)}
    living = memory.living() if memory else []
    keys = list(dict.fromkeys([*codes, *accounts, *living]))
    lasts = [DAY * accounts.get(key, Account()).n_labels or np.nan for key in keys]
    if memory and has_times(job):
        lasts = memory.latest(keys).tolist()
    shown = {*accounts, *living}

    series = {}
    for key, last in zip(keys, lasts, strict=True):
        code = codes.get(key, -2)
        if not (key in shown or code in book.by_series or n_open[code]):
            continue  # All its rounds were taken back, or given up.
        series[series_name(job, key)] = {
            **_scores(book.by_series.get(code), accounts.get(key)),
            "lately": _scores(lately.get(code)),
            "n_open": n_open[code],
            "n_overdue": overdue[code],
            "last_label": time_value(job, last),
            "is_silent": code in silent,
            "stuck": _stuck(settled[code], partial(time_value, job)) if code in settled else None,
            "alarms": [time_value(job, time) for time in book.alarms.get(code, ())],
        }
    groups = model.accounts.coverage_by(model.roles.group_by)
    return {
        "confidence_level": float(book.level),
        **_scores(total(book.by_series.values()), model.accounts.overall),
        "n_labels": model.rounds.n_closed,
        "n_open": len(model.rounds),
        "n_overdue": overdue.total(),
        "n_replaced": model.rounds.n_replaced,
        "n_expired": forecasts.n_expired,
        "n_skipped": model.rounds.n_skipped,
        "lately": _scores(total(lately.values())),
        "series": dict(sorted(series.items(), key=lambda item: _standing(item[1]))),
        "groups": {str(group): finite_or_none(coverage) for group, coverage in groups.items()},
        "horizons": _steps(job) if book.unit == "steps" else _horizons(job),
        "adjustments": book.by_reason.scores(forecasts.look(is_adjusted)),
        "expert_weights": model.expert_weights(),
        "unusual": (memory.gate.unusual if memory else Unusual()).as_json(),
    }


def overdue_by_series(job: Job) -> tuple[Counter[int], set[int]]:
    """Under their codes, how many rounds of each are overdue, and the series that are silent.

    Later labels have come from other series, but none from those.
    """
    forecasts = job.model.forecasts
    memory = job.model.memory
    overdue: Counter[int] = Counter()
    silent: set[int] = set()
    lasts = np.full(len(forecasts.keys) + 1, np.inf)
    if memory:
        codes = memory.histories.codes(np.fromiter(forecasts.keys, object))
        lasts[:-1] = memory.histories.lasts(codes)
    for issued in forecasts.look(job.overdue):
        found = issued.records
        overdue.update(found["code"].tolist())
        silent.update(found["code"][~(found["time"] <= lasts[found["code"]])].tolist())
    return overdue, silent


def settled_by_series(job: Job) -> dict[int, np.ndarray]:
    """The remembered labels under each series' code, in the order of time."""
    job.model.record()
    rounds = job.model.forecasts.scorebook.settled
    rounds = rounds.take(np.lexsort((rounds["time"], rounds["series"])))
    codes, firsts = np.unique(rounds["series"], return_index=True)
    return dict(zip(codes.tolist(), np.split(rounds, firsts[1:]), strict=False))


def courses(job: Job, names: Sequence[str]) -> dict[str, Course]:
    """For each of these series that has any, its latest rounds, settled and open."""
    forecasts = job.model.forecasts
    settled = settled_by_series(job)
    codes = {series_name(job, key): code for code, key in enumerate(forecasts.keys)}
    wanted = {name: codes[name] for name in names if name in codes}
    waiting = list(
        forecasts.look(lambda issued: np.isin(issued.records["code"], [*wanted.values()]))
    )
    found = {}
    for name, code in wanted.items():
        past = settled.get(code, forecasts.scorebook.settled[:0])[-2 * N_LATELY :]
        coming = Issued.joined([issued.where(issued.records["code"] == code) for issued in waiting])
        times = coming.records["time"] + (0 if has_times(job) else DAY)
        times = coming.rows.times if coming.rows and coming.rows.is_timed else times
        # Of several forecasts for one time, the last is shown.
        latest = len(times) - 1 - np.unique(times[::-1], return_index=True)[1]
        latest = latest[times[latest] >= past["time"].min(initial=np.inf if len(past) else -np.inf)]
        times = np.append(past["time"], times[latest])
        numbers = np.vstack([past["numbers"], coming.numbers()[latest]])
        labels = np.append(past["label"], np.full(len(latest), np.nan))
        if len(order := np.argsort(times, kind="stable")[: 4 * N_LATELY]):
            times = times.astype("M8[s]") if is_dated(job) else times / DAY
            found[name] = Course(times[order], numbers[order], labels[order])
    return found


def series_name(job: Job, key: Hashable) -> str:
    if key is None:
        return ALL_ROWS if job.model.roles.series is None else UNNAMED
    return ", ".join(map(str, key)) if job.model.roles.parts else str(key)  # type: ignore[call-overload]


def has_times(job: Job) -> bool:
    """Whether its rows have times, or are given steps in place of those."""
    return job.model.forecasts.scorebook.unit != "rows"


def is_dated(job: Job) -> bool:
    return job.is_timed and job.panel is not None and job.panel.memory.axis.is_dated is not False


def time_value(job: Job, time: float) -> str | int | None:
    """A date as text, or the number of a step or of a row."""
    if not math.isfinite(time):
        return None
    return as_datetime(time).isoformat() if is_dated(job) else round(time / DAY)


def _scores(tally: Floats | None, account: Account | None = None) -> Findings:
    scores = scores_of(total([]) if tally is None else tally)
    if account:
        scores |= {"n_labels": account.n_labels, "coverage": finite_or_none(account.coverage)}
    return scores


def _tally(rounds: np.ndarray) -> Floats:
    rounds = rounds[rounds["is_counted"]]
    return terms(measure(rounds["numbers"], rounds["label"]), rounds["baseline"]).sum(axis=0)


def _steps(job: Job) -> list[Findings]:
    assert job.panel
    tallies: dict[Any, Floats] = job.model.forecasts.scorebook.by_horizon
    weights = job.panel.mixer.weights_by_horizon(sorted(tallies))
    return [
        {"horizon": horizon} | _scores(tallies[horizon]) | {"expert_weights": weights[horizon]}
        for horizon in weights
    ]


def _horizons(job: Job) -> list[Findings]:
    """Neighbouring horizons are joined, into ranges with about as many labels each."""
    kept: dict[Any, Floats] = job.model.forecasts.scorebook.by_horizon
    tallies = [(horizon, kept[horizon]) for horizon in sorted(kept) if horizon > 0]
    counts = np.array([tally[0, 0, 1] for _, tally in tallies])
    places = (np.cumsum(counts) - counts / 2) * MAX_HORIZONS // max(counts.sum(), 1)
    ranges: dict[float, dict[float, Floats]] = defaultdict(dict)
    for place, (horizon, tally) in zip(places.tolist(), tallies, strict=True):
        ranges[place][horizon] = tally
    return [
        {"horizon": "-".join(_span(job, h) for h in sorted({min(joined), max(joined)}))}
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


def _span(job: Job, horizon: float) -> str:
    if not job.is_timed:
        return f"{horizon:.0f} row{'s' * (horizon != 1)}"
    if not is_dated(job):
        return f"{horizon / DAY:.0f} step{'s' * (horizon != DAY)}"
    is_days = horizon > 4 * DAY
    unit, name = (DAY, "d") if is_days else (HOUR, "h") if horizon >= HOUR else (60, "min")
    return f"{horizon / unit:g}{name}"
