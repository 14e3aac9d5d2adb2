"""The audit of streamcp's own quantiles on public data, beside LightGBM's and AutoETS's."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from ahead import rivals, scores
from ahead.tasks import DAY, LEVELS, Task
from cache import Cache
from statsforecast.models import AutoETS

from streamcp.audit import Verdict, audit, compare
from streamcp.audit.horizons import joint_p_value, level_of_each
from streamcp.audit.wording import shape_text
from streamcp.online import ConformalForecaster, cross_validate

N_SERIES, HORIZON = 150, 3
WIND_DAYS, SCORED_DAYS = 240, 120
COLUMNS = [f"q{level}" for level in LEVELS]
# Each panel's file, its season for AutoETS, and the number of origins. Jewelry has under two years
# before its first origin, so it gets no season.
PANELS = {"hospital": (12, 36), "jewelry": (1, 52), "carparts": (1, 24)}


class Record(NamedTuple):
    """The forecasts of one horizon, as matrices of quantiles, and the arguments of their audit."""

    forecasts: dict[str, np.ndarray]
    arguments: dict[str, Any]
    features: pd.DataFrame | None = None


def wind(data: Path, cache: Cache) -> list[Record]:
    """Ten farms. A day's hours are forecast together, so the day is the round."""
    table = pd.read_csv(data / "gefcom2014_wind.csv.gz", parse_dates=["TIMESTAMP"]).dropna()
    table = table.rename(columns={"TIMESTAMP": "at", "ZONEID": "farm"})
    end = pd.Timestamp("2013-07-01")
    table = table[table["at"].between(end - WIND_DAYS * DAY, end, inclusive="left")]
    frame = table.assign(farm=table["farm"].astype(str), speed=np.hypot(table.U100, table.V100))
    frame = frame.sort_values("at", kind="stable", ignore_index=True)
    labels, first = frame.pop("TARGETVAR"), int((frame["at"] < end - SCORED_DAYS * DAY).sum())
    task = Task(frame, labels, (0, 1), first, "farm", 0)
    theirs = cache.fetch("LightGBM", task, partial(rivals.replay, rivals.boosting, task))
    forecasts = {
        "streamcp": scores.ours(task)[0].quantiles,
        "LightGBM": theirs.quantiles.clip(0, 1),
    }
    scored = frame[first:]
    arguments = {"labels": labels[first:], "bounds": (0, 1), "times": scored["at"].dt.floor("D")}
    features = scored[["farm", "speed"]].assign(hour=scored["at"].dt.hour)
    return [Record(forecasts, arguments, features)]


def panel(name: str, data: Path, cache: Cache) -> list[Record]:
    """Evenly spaced series among those that have no gap, from each of the last origins."""
    wide = pd.read_csv(data / f"{name}.csv.gz", index_col=0, parse_dates=True).dropna(axis=1)
    wide = wide.iloc[:, :: wide.shape[1] // N_SERIES].iloc[:, :N_SERIES]
    season, windows = PANELS[name]
    history = wide.rename_axis(index="at", columns="series").stack().rename("y").reset_index()
    model = ConformalForecaster(HORIZON, (0, math.inf), time="at", series="series")
    ours = cross_validate(model, history, "y", windows, quantiles=LEVELS)
    task = wide.to_numpy(float), season, windows
    theirs = cache.fetch("AutoETS", task, partial(_auto_ets, *task))
    series = wide.columns.get_indexer(ours["series"])
    window = wide.index.get_indexer(ours["origin"]) - (len(wide) - HORIZON - windows)
    rival = theirs[series, window, ours["horizon"].astype(int) - 1]
    return [
        Record(
            {"streamcp": own[COLUMNS].to_numpy(), "AutoETS": rival[own.index]},
            {
                "labels": own["label"],
                "bounds": (0, math.inf),
                "times": own["at"],
                "lag": int(h) - 1,
            },
        )
        for h, own in ours.groupby("horizon")
    ]


def _auto_ets(wide: np.ndarray, season: int, windows: int) -> np.ndarray:
    """By series, origin, horizon and level. It is fitted at the first origin and run on from there.

    All three panels are counts, so its quantiles are rounded, as ours are.
    """
    widths = [round(200 * level - 100) for level in LEVELS if level > 0.5]
    keys = [*(f"lo-{n}" for n in widths[::-1]), *(f"hi-{n}" for n in widths)]
    cuts, found = len(wide) - HORIZON - windows + 1 + np.arange(windows), []
    for y in wide.T:
        model = AutoETS(season_length=season).fit(y[: cuts[0]])
        answers = (model.forward(y[:cut], HORIZON, level=widths) for cut in cuts)
        found.append([np.transpose([answer[key] for key in keys]) for answer in answers])
    return np.round(found).clip(0)


def records(data: Path, cache: Cache) -> Iterator[tuple[str, list[Record]]]:
    yield "wind", wind(data, cache)
    for name in PANELS:
        yield name, panel(name, data, cache)


def verdicts(horizons: list[Record], method: str) -> list[Verdict]:
    options = {"quantile": LEVELS, "confidence_level": level_of_each(0.95, len(horizons))}
    return [
        audit(forecasts[method], features=features, **arguments, **options)
        for forecasts, arguments, features in horizons
    ]


def table(data: Path, cache: Cache) -> Iterator[list[str]]:
    """The loss is compared at the first horizon, and the fault is that of the worst."""
    yield ["Data", "Method", "p", "Worst level off by", "Fault", "Won by", "Pinball loss"]
    for name, horizons in records(data, cache):
        forecasts, arguments, _ = horizons[0]
        result = compare(*forecasts.values(), loss="pinball", quantile=LEVELS, **arguments)
        for method, place in zip(forecasts, ("first", "second"), strict=True):
            found = verdicts(horizons, method)
            worst = min(found, key=lambda verdict: verdict.p_value[-1])
            gap = max(abs(p.observed - p.promised) for each in found for p in each.calibration)
            winner = " ".join(map(str, filter(None, worst.standings[0][:2]))) * bool(worst.findings)
            errors = arguments["labels"].to_numpy()[:, np.newaxis] - forecasts[method]
            loss = np.maximum(errors * LEVELS, errors * np.subtract(LEVELS, 1)).mean()
            yield [
                *(name, method, f"{joint_p_value([each.p_value[-1] for each in found]):.1g}"),
                *(f"{gap:.3f}", shape_text(worst.shape), winner),
                f"{loss:#.3g}" + ", shown better" * (result.better == place),
            ]
