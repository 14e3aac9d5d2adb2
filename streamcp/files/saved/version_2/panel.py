"""A model with a time or a series: its stack becomes a panel, and its open rounds columns."""

import datetime as dt
import math
from collections.abc import Hashable
from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np

from streamcp._fields import Written, column_field
from streamcp.files.saved.schema import Tagged

N_BUCKETS, N_HEIGHTS, MAX_SERIES, DAY = 10, 5, 10_000, 86_400.0
HORIZON_FEATURE, N_SERIES_FLAGS = 16, 16  # With a series, its flags come before the horizon.
HORIZON, GLOBAL_ROWS, RATE = ("streamcp", "horizon"), 8000, 0.006
CHANGES_IN_SPAN = 8.0  # Losses were measured in a series' span, and now in its usual change.
HEAD_START = 3.0  # In those units.
_LOWER_LEVELS = [0.005, 0.01, 0.025, *(k / 20 for k in range(1, 10))]
_LOWER_SCORES = np.array([NormalDist().inv_cdf(level) for level in _LOWER_LEVELS])
SCORES = np.concatenate([_LOWER_SCORES, [0.0], -_LOWER_SCORES[::-1]])


def upgrade_panel(model: Written) -> None:
    """Change the fields of an adaptive regressor in place."""
    old = model["forecaster"].fields
    stack = model["forecaster"].fields["stack"].fields
    roles = stack["roles"] | {"group_by": model["arguments"]["group_by"]}
    roles["forecasts"] = tuple(roles["forecasts"])
    pasts = {key: series.fields["past"] for key, series in stack["series"]}
    regression = {
        "linear": stack["linear"],
        "trees": stack["grove"],
        "roles": roles,
        "columns": stack["encoder"].fields["columns"],
    }
    n_lagged, n_new = (3, 5) if stack["grove"] else (1, 4)
    seed = model["arguments"]["seed"]
    team = {
        "regression": Tagged("regression", regression | {"has_windows": True}),
        "global_model": _global_model(seed) if stack["grove"] else None,
    }
    old["accounts"].fields["groupings"].append({"feature": HORIZON, "cap": 1000, "accounts": []})
    blank = dict.fromkeys(("holidays", "clocks", "profiles", "gate"))
    parts = {
        "encoder": stack["encoder"],
        "stack": Tagged("team", team),
        "mixture": _mixture(old["mixture"].fields["regrets"], old["n_taught"], n_lagged, n_new),
        "quantile_accounts": quantile_accounts(old["mixture"].fields["levels"], N_BUCKETS),
        "leanings": quantile_accounts(None, N_HEIGHTS),
        "memory": Tagged("memory", blank | {"histories": _histories(pasts, old["bounds"])}),
    }
    model["forecaster"] = Tagged("panel", old | parts)
    table = model["rounds"].fields
    rounds = [pending.fields for pending in table.pop("rounds")]
    columns = _columns(rounds, roles, pasts, old["bounds"], (n_lagged, n_new)) if rounds else {}
    table |= {"roles": roles, "ids": [pending["id"] for pending in rounds]}
    table["columns"] = {name: column_field(column) for name, column in columns.items()}
    model["rounds"] = Tagged("open-forecasts", table)


def quantile_accounts(levels: np.ndarray | None, n_buckets: int) -> Tagged:
    """They start with the debts at which a forecast is read at the levels that version 2 had."""
    places = SCORES if levels is None else list(map(NormalDist().inv_cdf, sorted(levels)))
    fields = {"places": np.tile(places, (n_buckets, 1)), "counts": np.zeros(n_buckets)}
    return Tagged("quantile-accounts", fields | {"debts": (fields["places"] - SCORES) / RATE})


def _mixture(regrets: np.ndarray, n_taught: int, n_lagged: int, n_new: int) -> Tagged:
    """The old experts keep their weights, and a new one must show that it is better."""
    regrets = regrets[0] * [[CHANGES_IN_SPAN], [CHANGES_IN_SPAN**2]]
    if regrets.shape[1] == 1:  # A lone expert had nothing to regret.
        regrets = np.full((2, 1), HEAD_START)
    new = np.array([[-HEAD_START], [max(regrets[1].max(), HEAD_START)]])
    regrets = np.insert(regrets, [n_lagged] * n_new, new, axis=1)
    fields = {"shares": np.zeros(N_BUCKETS), "counts": np.full(N_BUCKETS, float(n_taught))}
    return Tagged("mixture", fields | {"regrets": np.tile(regrets, (N_BUCKETS, 1, 1))})


def _global_model(seed: int) -> Tagged:
    rows = {"capacity": GLOBAL_ROWS, "is_sample": True, "n_offered": 0, "n_at_growth": 0}
    arrays = {"features": np.empty((0, 0), np.float32), "targets": np.empty((0, 2))}
    parts = {"rows": Tagged("training-rows", rows | arrays), "boosters": [None, None]}
    return Tagged("global-model", parts | {"forest": None, "seed": seed, "sparse_factor": 1.0})


def _labels(values: np.ndarray, bounds: Tagged) -> np.ndarray:
    """With only a lower bound, a stabilised label is the root of its distance from that."""
    low = bounds.fields["low"]
    high = bounds.fields["high"]
    return low + np.maximum(values, 0) ** 2 if low > -math.inf and high == math.inf else values


def _histories(pasts: dict[Hashable, np.ndarray], bounds: Tagged) -> Tagged:
    """A row of version 2 lacked the label itself, and had only its stabilised value."""
    lengths = np.array([len(past) for past in pasts.values()], np.int64)
    width = max((past.shape[1] for past in pasts.values()), default=3)
    table = np.full((1 + width, lengths.sum()), np.nan)
    for past, stop in zip(pasts.values(), lengths.cumsum(), strict=True):
        table[1 : 1 + past.shape[1], stop - len(past) : stop] = past.T
    table[0] = _labels(table[2], bounds)
    table = np.insert(table, 2, table[1], axis=0)  # Its times were on the wall clock.
    fields = {
        "series": list(pasts),
        "lengths": lengths,
        "observations": table,
        "pace": np.full(5, np.nan),
    }
    return Tagged("histories", fields | {"bounds": bounds, "max_series": MAX_SERIES})


def _columns(
    rounds: list[Written],
    roles: Written,
    pasts: dict[Hashable, np.ndarray],
    bounds: Tagged,
    new_experts: tuple[int, int],
) -> dict[str, np.ndarray]:
    """The regression's memos are left blank, so it forecasts each row again to learn from it."""
    n = len(rounds)
    stages = [pending["memo"].fields["staged"].fields for pending in rounds]
    series, groups = (
        [_key(pending, roles[role]) for pending in rounds] for role in ("series", "group_by")
    )
    cells = [
        {
            key: value
            for key, value in pending["cells"].items()
            if _source(key) not in (roles["time"], roles["series"])
        }
        for pending in rounds
    ]
    keys = np.full((n, max(map(len, cells))), None, object)
    values = np.full((n, max(map(len, cells))), np.nan)
    for i, row_cells in enumerate(cells):
        for j, (key, value) in enumerate(row_cells.items()):
            keys[i, j] = key
            values[i, j] = value
    times = [math.nan if roles["time"] is None else staged["moment"] for staged in stages]

    numbers = [
        (name, np.float64)
        for name in ("origin", "horizon", "forecast", "lower", "upper", "low", "span", "scale")
    ]
    issued = np.zeros(n, [*numbers, ("is_new", np.bool_), ("is_past", np.bool_)])
    for i, (pending, staged) in enumerate(zip(rounds, stages, strict=True)):
        horizon = staged["features"][
            HORIZON_FEATURE + N_SERIES_FLAGS * (roles["series"] is not None)
        ]
        low, span = staged["units"]
        issued[i] = (
            _origin(staged["moment"], horizon, pasts.get(series[i])),
            horizon,
            pending["forecast"],
            pending["lower"],
            pending["upper"],
            low,
            span,
            np.ptp(_labels(np.array([low, low + span]), bounds)) / CHANGES_IN_SPAN,
            staged["is_new"],
            False,
        )
    memos = [pending["memo"].fields for pending in rounds]
    (n_lagged, n_new) = new_experts
    lows, spans = (issued[name][:, np.newaxis, np.newaxis] for name in ("low", "span"))
    experts = _labels(lows + spans * np.array(list(map(_experts, memos))), bounds)
    return {
        "series": np.fromiter(series, object),
        "groups": np.fromiter(groups, object),
        "times": np.array(times),
        "offsets": np.array(
            [_offset(_key(p, roles["time"]), t) for p, t in zip(rounds, times, strict=True)]
        ),
        "keys": keys,
        "values": values,
        "issued": issued,
        "counts": np.array([[p["n_labels"], *p["group_counts"], 0] for p in rounds], np.int64),
        "quantiles": _packed(np.insert(experts, [n_lagged] * n_new, np.nan, axis=1), np.uint8),
        "knots": _packed(np.array([memo["knots"] for memo in memos]), np.uint16),
        "memos 0": np.full((n, 1), np.nan, np.float32),
    }


def _source(key: Any) -> Hashable:
    return key.fields["feature"] if isinstance(key, Tagged) else key


def _key(pending: Written, feature: Hashable) -> Any:
    """The value that the round's row had for a feature."""
    if feature is None or feature in pending["row"]:
        return pending["row"].get(feature)
    texts = (
        k.fields["text"]
        for k in pending["cells"]
        if isinstance(k, Tagged) and _source(k) == feature
    )
    return pending["cells"].get(feature, next(texts, None))


def _offset(value: Any, wall_clock: float) -> float:
    """Of the time's zone. The row kept text as it was, and a moment with a zone in UTC."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = dt.datetime.fromisoformat(value.strip())
    has_zone = isinstance(value, dt.datetime) and value.tzinfo is not None
    return float(round(wall_clock - value.timestamp())) if has_zone else math.nan


def _origin(time: float, horizon: float, past: np.ndarray | None) -> float:
    """The series' observation that lies nearest to a horizon before the row's time."""
    if past is None or math.isnan(horizon):
        return math.nan
    gaps = np.diff(past[-65:, 0])
    gaps = np.sort(gaps[gaps > 0])
    wanted = time - horizon * (gaps[(len(gaps) - 1) // 2] if len(gaps) else DAY)
    return past.item(np.abs(past[:, 0] - wanted).argmin(), 0)


def _experts(mixed: Written) -> np.ndarray:
    """An outside expert's row is now its curve, at the common levels, and not yet calibrated."""
    quantiles = mixed["staged"].fields["quantiles"].copy()
    for row, curve in zip(
        quantiles[len(quantiles) - len(mixed["curves"]) :], mixed["curves"], strict=True
    ):
        if curve is not None:
            scores, labels = curve
            k = scores[1:-1].searchsorted(SCORES)
            row[:] = labels[k] + (SCORES - scores[k]) * np.diff(labels)[k] / np.diff(scores)[k]
    return quantiles


def _packed(quantiles: np.ndarray, kind: Any) -> np.ndarray:
    kinds = [("least", np.float64), ("greatest", np.float64), ("shares", kind, len(SCORES))]
    packed = np.zeros(quantiles.shape[:-1], kinds)
    least = quantiles[..., :1]
    greatest = quantiles[..., -1:]
    packed["least"], packed["greatest"] = least[..., 0], greatest[..., 0]
    with np.errstate(all="ignore"):
        packed["shares"] = np.rint(
            np.nan_to_num((quantiles - least) / (greatest - least)).clip(0, 1) * np.iinfo(kind).max
        )
    return packed
