"""The series of a page as JSON for its script, within a limit of size."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import inert, printable
from streamcp.page.contents import Contents, Dated, Scores, SeriesView
from streamcp.page.wording import TimeNames, amount, decimals_for, share

MAX_SERIES = 1000  # Of each level.
MAX_BYTES = 4_800_000  # The chart library weighs about as much again.
N_FIRST_TOTALS = 100  # So many of each level's totals come before the series that need attention.
PLAN_DIGITS = 12  # The plan keeps these, so that it still adds up in a spreadsheet.

Place = tuple[int, int]  # The position of a level, and that of a series in it.


@dataclass(frozen=True)
class Packed:
    """The JSON, which is safe in a script element, and the number that it has each series under."""

    text: str
    numbers: dict[Place, int]


def pack(contents: Contents) -> Packed:
    """Take the series in the order of their importance, for as long as they fit."""
    moments = _Moments(contents.times)
    texts: dict[Place, str] = {}
    n_bytes = 0
    wanted = list(_by_importance(contents))
    views = [
        level.views([position for its_level, position in wanted if its_level == k])
        for k, level in enumerate(contents.levels)
    ]
    for place in wanted:
        k, position = place
        name = contents.levels[k].names[position]
        text = _as_json({"level": k, "name": printable(name)} | _series(next(views[k]), moments))
        n_bytes += len(text) + 2
        if texts and n_bytes + moments.n_bytes > MAX_BYTES:
            break
        texts[place] = text
    places = sorted(texts)
    head = {
        "header": [_cell(name) for name in contents.header],
        "levels": [
            {"name": level.name, "size": len(level.names), "isTotal": level.is_total}
            for level in contents.levels
        ],
        "interval": f"{share(contents.confidence_level)} interval",
        "counter": contents.times.counter,
        "listsPast": contents.lists_past,
        "moments": moments.spelled,
        "runs": list(moments.runs),
    }
    series = ",\n".join(texts[place] for place in places)
    text = f'{{"page":{_as_json(head)},\n"series":[{series}]}}'
    return Packed(text, {place: number for number, place in enumerate(places)})


def watched_places(contents: Contents) -> dict[str, Place]:
    """Find the series that a concern may name."""
    return {
        name: (k, position)
        for k, level in enumerate(contents.levels)
        if level.is_watched
        for position, name in enumerate(level.names)
    }


class _Moments:
    """Each time is spelled once, and each run of times is listed once, since series share them."""

    def __init__(self, times: TimeNames) -> None:
        self.spelled: list[list[Any]] = []
        self.runs: dict[tuple[int, ...], int] = {}
        self.n_bytes = 0
        self._times = times
        self._numbers: dict[tuple[float, float], int] = {}

    def run_of(self, rows: Dated) -> int:
        offsets = np.full(len(rows), np.inf) if rows.offsets is None else rows.offsets
        offsets = np.nan_to_num(offsets, nan=np.inf, posinf=np.inf)  # NaN would equal no key.
        run = tuple(map(self._number, rows.walls.tolist(), offsets.tolist()))
        if run not in self.runs:
            self.runs[run] = len(self.runs)
            self.n_bytes += len(_as_json(run)) + 1
        return self.runs[run]

    def _number(self, wall: float, offset: float) -> int:
        if (wall, offset) not in self._numbers:
            self._numbers[wall, offset] = len(self.spelled)
            times = self._times
            cell = times.cell(wall, offset if math.isfinite(offset) else math.nan)
            self.spelled.append([times.position(wall), times.of(wall), cell])
            self.n_bytes += len(_as_json(self.spelled[-1])) + 1
        return self._numbers[wall, offset]


def _by_importance(contents: Contents) -> Iterator[Place]:
    """The largest totals come first, then the series that need attention, and then the rest."""
    watched = watched_places(contents)
    first = [
        (k, position)
        for k, level in enumerate(contents.levels)
        for position in range(min(len(level.names), N_FIRST_TOTALS if level.is_total else 0))
    ]
    troubled = [watched[one.series] for one in contents.concerns if one.series in watched]
    rest = [
        (k, position)
        for position in range(MAX_SERIES)
        for k, level in enumerate(contents.levels)
        if position < len(level.names)
    ]
    counts = [0] * len(contents.levels)
    for k, position in dict.fromkeys([*first, *troubled, *rest]):
        if counts[k] < MAX_SERIES:
            counts[k] += 1
            yield k, position


def _series(view: SeriesView, moments: _Moments) -> dict[str, Any]:
    decimals = _decimals(view)
    fine = _decimals(view, "plan") if "plan" in view.ahead.columns else decimals
    history = view.history[~np.isin(view.history.walls, view.tried.walls)]

    def packed(rows: Dated) -> dict[str, Any]:
        columns = {
            column: _numbers(values, _kept_decimals(column, values, decimals))
            for column, values in rows.columns.items()
        }
        return {"run": moments.run_of(rows), "columns": columns}

    return {
        "cells": [_cell(value) for value in view.cells],
        "decimals": decimals,
        "fineDecimals": max(fine, decimals),  # For the plan and the parts, which are never whole.
        "history": packed(history),
        "tried": packed(view.tried),
        "missed": _missed(view.tried),
        "ahead": packed(view.ahead),
        "parts": [
            [printable(part), _cell(part), _numbers(values, max(fine, decimals) + 1)]
            for part, values in view.parts.items()
        ],
        "reason": printable(view.reason),
        "record": _record(view.scores),
    }


def _decimals(view: SeriesView, point: str = "forecast") -> int:
    for rows in (view.ahead, view.tried):
        if len(rows):
            return decimals_for(*(rows.columns[name] for name in (point, "lower", "upper")))
    labels = view.history.columns.get("label", np.zeros(0))
    return decimals_for(labels, labels, labels)


def _kept_decimals(column: str, values: Floats, decimals: int) -> int:
    """One more than is shown, but the plan and the labels keep more."""
    if column == "plan" and 0 < (size := np.fmax.reduce(np.abs(values), initial=0)) < np.inf:
        return max(PLAN_DIGITS - 1 - math.floor(math.log10(size)), decimals + 1)
    return decimals + (3 if column == "label" else 1)


def _numbers(values: Floats, decimals: int) -> list[Any]:
    """Round them. JSON has no infinity, so that is text, as in a table of the commands."""
    numbers: list[Any] = []
    for value in values.tolist():
        if not math.isfinite(value):
            numbers.append(None if math.isnan(value) else str(value))
            continue
        rounded = round(value, decimals)
        if f"{rounded:.{decimals}f}".endswith("5"):  # Else 4.46 would be 4.5, and be shown as 5.
            rounded = round(value, decimals + 3)
        numbers.append(int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded)
    return numbers


def _missed(tried: Dated) -> list[int]:
    """Find the labels that fell outside their intervals, before either is rounded."""
    if not len(tried):
        return []
    labels = tried.columns["label"]
    is_missed = (labels < tried.columns["lower"]) | (labels > tried.columns["upper"])
    return np.flatnonzero(is_missed).tolist()


def _record(found: Scores | None) -> list[str] | None:
    if not found:
        return None
    errors = amount(found["error"]), amount(found["naive"]["error"])
    return [*errors, share(found["coverage"]), f"{found['n_labels']:,}"]


def _cell(value: object) -> str:
    """Spell a value for a line of CSV, so that no spreadsheet runs it as a formula."""
    text = "" if value is None else inert(str(value))
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _as_json(value: Any) -> str:
    """No text can end the script element, or start a comment in it, since it has no `<`."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
