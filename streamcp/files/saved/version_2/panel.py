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

N_BUCKETS, MAX_SERIES, DAY = 10, 10_000, 86_400.0
HORIZON_FEATURE, N_SERIES_FLAGS = 16, 16  # With a series, its flags come before the horizon.
_LOWER_LEVELS = [0.005, 0.01, 0.025, *(k / 20 for k in range(1, 10))]
_LOWER_SCORES = np.array([NormalDist().inv_cdf(level) for level in _LOWER_LEVELS])
SCORES = np.concatenate([_LOWER_SCORES, [0.0], -_LOWER_SCORES[::-1]])


def upgrade_panel(model: Written) -> None:
    """Change the fields of an adaptive regressor in place."""
    old, stack = model["forecaster"].fields, model["forecaster"].fields["stack"].fields
    roles = stack["roles"] | {"group_by": model["arguments"]["group_by"]}
    roles["forecasts"] = tuple(roles["forecasts"])
    pasts = {key: series.fields["past"] for key, series in stack["series"]}
    regression = {
        "linear": stack["linear"],
        "trees": stack["grove"],
        "roles": roles,
        "columns": stack["encoder"].fields["columns"],
    }
    mixture = {name: array.repeat(N_BUCKETS, 0) for name, array in old["mixture"].fields.items()}
    parts = {
        "encoder": stack["encoder"],
        "stack": Tagged("regression", regression),
        "mixture": Tagged("mixture", mixture),
        "histories": _histories(pasts, old["bounds"]),
    }
    model["forecaster"] = Tagged("panel", old | parts)
    table = model["rounds"].fields
    rounds = [pending.fields for pending in table.pop("rounds")]
    columns = _columns(rounds, roles, pasts) if rounds else {}
    table |= {"roles": roles, "ids": [pending["id"] for pending in rounds]}
    table["columns"] = {name: column_field(column) for name, column in columns.items()}
    model["rounds"] = Tagged("open-forecasts", table)


def _histories(pasts: dict[Hashable, np.ndarray], bounds: Tagged) -> Tagged:
    """A row of version 2 lacked the label itself, and had only its stabilised value."""
    lengths = np.array([len(past) for past in pasts.values()], np.int64)
    width = max((past.shape[1] for past in pasts.values()), default=3)
    table = np.full((1 + width, lengths.sum()), np.nan)
    for past, stop in zip(pasts.values(), lengths.cumsum(), strict=True):
        table[1 : 1 + past.shape[1], stop - len(past) : stop] = past.T
    low, high = bounds.fields["low"], bounds.fields["high"]
    table[0] = low + table[2] ** 2 if low > -math.inf and high == math.inf else table[2]
    fields = {"series": list(pasts), "lengths": lengths, "observations": table}
    return Tagged("histories", fields | {"bounds": bounds, "max_series": MAX_SERIES})


def _columns(
    rounds: list[Written], roles: Written, pasts: dict[Hashable, np.ndarray]
) -> dict[str, np.ndarray]:
    """The regression's memos are left blank, so it forecasts each row again to learn from it."""
    n, stages = len(rounds), [pending["memo"].fields["staged"].fields for pending in rounds]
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
    keys, values = (
        np.full((n, max(map(len, cells))), None, object),
        np.full((n, max(map(len, cells))), np.nan),
    )
    for i, own in enumerate(cells):
        for j, (key, value) in enumerate(own.items()):
            keys[i, j], values[i, j] = key, value
    times = [math.nan if roles["time"] is None else staged["moment"] for staged in stages]

    numbers = [
        (name, np.float64) for name in ("origin", "forecast", "lower", "upper", "low", "span")
    ]
    issued = np.zeros(n, [*numbers, ("is_new", np.bool_)])
    for i, (pending, staged) in enumerate(zip(rounds, stages, strict=True)):
        origin = _origin(staged, roles, pasts.get(series[i]))
        issued[i] = (
            origin,
            pending["forecast"],
            pending["lower"],
            pending["upper"],
            *staged["units"],
            staged["is_new"],
        )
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
        "counts": np.array([[p["n_labels"], *p["group_counts"]] for p in rounds], np.int64),
        "quantiles": _packed(np.array([_experts(pending["memo"].fields) for pending in rounds])),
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


def _origin(staged: Written, roles: Written, past: np.ndarray | None) -> float:
    """The series' observation that lies nearest to a horizon before the row's time."""
    horizon = staged["features"][HORIZON_FEATURE + N_SERIES_FLAGS * (roles["series"] is not None)]
    if past is None or math.isnan(horizon):
        return math.nan
    gaps = np.diff(past[-65:, 0])
    gaps = np.sort(gaps[gaps > 0])
    wanted = staged["moment"] - horizon * (gaps[(len(gaps) - 1) // 2] if len(gaps) else DAY)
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


def _packed(quantiles: np.ndarray) -> np.ndarray:
    kinds = [("least", np.float64), ("greatest", np.float64), ("shares", np.uint16, len(SCORES))]
    packed, least, greatest = (
        np.zeros(quantiles.shape[:2], kinds),
        quantiles[..., :1],
        quantiles[..., -1:],
    )
    packed["least"], packed["greatest"] = least[..., 0], greatest[..., 0]
    with np.errstate(all="ignore"):
        packed["shares"] = np.rint(
            np.nan_to_num((quantiles - least) / (greatest - least)).clip(0, 1) * 65535
        )
    return packed
