"""From the options of `forget` to series and stretches of time."""

import math
import re
from collections.abc import Hashable, Sequence

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.roles import nearest_name
from streamcp.data.times import DAY, read_time
from streamcp.files.sources.cells import fold
from streamcp.files.sources.form import TimeForm
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.scores.report import series_name
from streamcp.terminal.options import split_lists


def chosen_series(names: Sequence[str], keys: list[Hashable], job: Job) -> list[Hashable]:
    """With no names, all of them."""
    known: dict[str, list[Hashable]] = {}
    for key in keys:
        known.setdefault(series_name(job, key), []).append(key)
    chosen = []
    for name in split_lists(names, known.__contains__):
        alike = [name] if name in known else [each for each in known if fold(each) == fold(name)]
        if len(alike) != 1:
            nearest = nearest_name(name, known, cutoff=0.0)
            raise ValueError(f"the state has no series {name!r:.60}: the nearest is {nearest!r}")
        chosen += known[alike[0]]
    return chosen or keys


def spans_of(
    at: Sequence[str], since: str | None, until: str | None, layout: TimeForm
) -> Floats | None:
    """The first and the last moment of each stretch, or None for all time."""
    if not (at or since or until):
        return None
    if not layout.time:
        raise ValueError("the state has no --time, so only whole series can be taken back")
    spans = [_span(text, layout) for text in at]
    if since or until:
        first = _span(since, layout)[0] if since else -math.inf
        spans.append((first, _span(until, layout)[1] if until else math.inf))
    return np.array(spans)


def _span(text: str, layout: TimeForm) -> tuple[float, float]:
    if layout.is_dated is False and re.fullmatch(r"-?\d+", text):
        return DAY * int(text), DAY * int(text)
    start, offset = read_time(text)
    if not math.isnan(offset) or not re.match(r"\d{4}-\d\d-\d\d", text) or layout.is_dated is False:
        kind = (
            "a whole number" if layout.is_dated is False else "a date, perhaps with a time of day"
        )
        raise ValueError(f"{text!r:.60} must be {kind}, on the series' own clock and with no zone")
    return start, start + (DAY - 1e-3) * (len(text) == 10)
