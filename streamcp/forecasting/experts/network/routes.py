"""Series as the filters walk them, and the memory by which a new row costs them little."""

from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.times import DAY
from streamcp.forecasting.experts.network.filters.walk import BYTES_A_STEP, Series, Walker
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.stretches import StepGrid, longest_spans, steps_since
from streamcp.forecasting.panel.summaries import LABEL, WALL

MIN_REMEMBERED, ROOM = 100, 64  # In steps. A shorter series is quick to walk again.
BUDGET = 160 << 20  # In bytes.


class Route(NamedTuple):
    """One series.

    Attributes:
        start: the place of its first observation in the histories' table.
        steps: that of each observation.
        walker: the filters that go through it, which other series may share.
    """

    series: Series
    start: int
    steps: Integers
    walker: Walker


def routes_of(memory: Memory, codes: Integers, seasons: Floats) -> list[Route]:
    """Lay these series out from their first observations. They share one walker."""
    histories = memory.histories
    grid = StepGrid.of(histories, codes)
    spans = grid.spans
    stops = spans.cumsum()
    cells = grid.steps + (stops - spans).repeat(grid.lengths)
    values = np.full(stops[-1], np.nan)
    zeros = np.zeros(stops[-1])
    values[cells], zeros[cells] = memory.effects.left_of(
        histories, codes.repeat(grid.lengths), grid.places
    )
    firsts = grid.lengths.cumsum() - grid.lengths
    units = 1.0 * np.logical_and.reduceat(_is_whole(histories.table[grid.places, LABEL]), firsts)
    days = histories.table[grid.starts, WALL] // DAY
    walker = Walker(int(spans.max()))
    routes = []
    for k, (stop, span) in enumerate(zip(stops.tolist(), spans.tolist(), strict=True)):
        part = slice(stop - span, stop)
        series = Series(values[part], zeros[part], seasons[k], days.item(k), units.item(k))
        steps = grid.steps[firsts[k] : firsts[k] + grid.lengths[k]]
        routes.append(Route(series, grid.starts.item(k), steps, walker))
    return routes


class RememberedRoutes:
    """Those of as many series as the budget allows, each with its filters where they stopped.

    They change no result, and are neither copied nor saved.
    """

    def __init__(self) -> None:
        self._by_code: dict[int, _Remembered] = {}
        self._n_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return RememberedRoutes, ()

    def of(self, memory: Memory, codes: Integers, seasons: Floats) -> list[Route]:
        """The same as `routes_of` gives. Only what is new in a remembered series is laid out."""
        histories = memory.histories
        starts = histories.starts(codes).tolist()
        stops = histories.ends(codes).tolist()
        settings = np.concatenate([seasons, histories.steps(codes)[:, np.newaxis]], axis=1).tolist()
        found: dict[int, Route] = {}
        for k, code in enumerate(codes.tolist()):
            if known := self._by_code.get(code):
                if known.catch_up(memory, code, starts[k], stops[k], settings[k]):
                    found[k] = known.route
                else:
                    self._n_bytes -= self._by_code.pop(code).n_bytes
        if others := [k for k in range(len(codes)) if k not in found]:
            laid = routes_of(memory, codes[others], seasons[others])
            for k, route in zip(others, laid, strict=True):
                rows = histories.table[starts[k] : stops[k]]
                found[k] = self._remembered(codes.item(k), route, rows, settings[k])
        return [found[k] for k in range(len(codes))]

    def _remembered(self, code: int, route: Route, rows: Floats, settings: list[float]) -> Route:
        """The route with filters of its own, if it has all the rows and there is room for it."""
        span = len(route.series.values)
        n_steps = span + span // 8 + ROOM
        n_bytes = n_steps * (BYTES_A_STEP + rows.strides[0])
        is_wanted = span >= MIN_REMEMBERED and len(route.steps) == len(rows)
        if not is_wanted or self._n_bytes + n_bytes > BUDGET:
            return route
        self._by_code[code] = known = _Remembered(route, rows, settings, n_steps, n_bytes)
        self._n_bytes += n_bytes
        return known.route


class _Remembered:
    """A route with room for so many steps, and a copy of the observations that it came from.

    Comparing that copy takes about a nanosecond a row, and shows any change to the past.
    """

    def __init__(
        self, route: Route, rows: Floats, settings: list[float], n_steps: int, n_bytes: int
    ) -> None:
        self.n_bytes = n_bytes
        self._settings = settings
        self._observations = bytearray(rows.tobytes())
        self._steps = np.append(route.steps, np.zeros(n_steps - len(route.series.values), int))
        gaps = np.full(n_steps - len(route.series.values), np.nan)
        series = route.series._replace(
            values=np.append(route.series.values, gaps),
            zeros=np.append(route.series.zeros, np.zeros(len(gaps))),
        )
        self.route = Route(series, route.start, self._steps[: len(rows)], Walker(n_steps))

    def catch_up(
        self, memory: Memory, code: int, start: int, stop: int, settings: list[float]
    ) -> bool:
        """Lay out the observations that have come, unless more than that has changed."""
        histories = memory.histories
        series, _, known, walker = self.route
        middle = start + len(known)
        past = np.ascontiguousarray(histories.table[start : min(middle, stop)])
        if settings != self._settings or self._observations != past.data:
            return False
        if middle < stop:
            places = np.arange(middle, stop)
            codes = np.full(len(places), code)
            rows = histories.table[middle:stop]
            steps = steps_since(histories, codes, past[:1, WALL].repeat(len(codes)), rows[:, WALL])
            is_rising = known[-1] < steps[0] and (steps[:-1] < steps[1:]).all()
            if not is_rising or steps[-1] >= min(walker.n_steps, longest_spans(stop - start)):
                return False
            if series.unit and not _is_whole(rows[:, LABEL]).all():
                return False
            series.values[steps], series.zeros[steps] = memory.effects.left_of(
                histories, codes, places
            )
            self._steps[len(known) : stop - start] = steps
            self._observations += rows.tobytes()
        self.route = Route(series, start, self._steps[: stop - start], walker)
        return True


def _is_whole(labels: Floats) -> np.ndarray:
    return labels == np.rint(labels)
