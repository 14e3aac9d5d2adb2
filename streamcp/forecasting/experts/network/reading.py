"""From the histories to the series that the filters walk, and on to examples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.forecasting.experts.effects.shifts import Shifts
from streamcp.forecasting.experts.network.examples import ExampleBatch, dithered, examples_of
from streamcp.forecasting.experts.network.found_seasons import FoundSeasons
from streamcp.forecasting.experts.network.further import Further
from streamcp.forecasting.experts.network.routes import RememberedRoutes, Route, routes_of
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.stretches import Stretches, starts_run
from streamcp.forecasting.panel.summaries import LABEL, WALL

MAX_HORIZON = 1e9


@dataclass(frozen=True)
class ExampleSource:
    """Origins and targets are places in the table, by series and then by origin."""

    memory: Memory
    seasons: FoundSeasons
    further: Further | None

    def ahead(
        self, queries: Queries, rows: Integers, origins: Integers, remembered: RememberedRoutes
    ) -> tuple[ExampleBatch, Floats]:
        """The examples of these rows of the queries, and the unit of each one's series."""
        codes = queries.codes[rows]
        walls = queries.walls[rows]
        further = self.further
        inputs = further.of_rows(codes, walls) if further else []
        if further and further.has_features:
            stretches, targets, lasts = Stretches.continued(
                queries.histories,
                codes,
                origins + 1,
                walls,
                queries.numbers[rows],
                further.n_past,
                queries.paths[rows],
            )
            inputs += further.of_features(stretches, lasts, targets, queries.horizons[rows])
        shifts = queries.effects.shifts[rows]
        return self._examples(codes, origins, walls, shifts, inputs, remembered.of)

    def observed(
        self, codes: Integers, origins: Integers, targets: Integers, random: np.random.Generator
    ) -> tuple[ExampleBatch, np.ndarray]:
        """The examples of observations from earlier ones, and their labels."""
        histories = self.memory.histories
        walls = histories.table[targets, WALL]
        further = self.further
        inputs = further.of_rows(codes, walls) if further else []
        if further and further.has_features:
            is_first = starts_run(codes)
            starts = histories.starts(codes[is_first])
            stops = histories.ends(codes[is_first])
            stretches, _ = Stretches.observed(histories, codes[is_first], starts, stops)
            offsets = (np.flatnonzero(stretches.is_first) - starts)[is_first.cumsum() - 1]
            horizons = histories.horizons(codes, histories.table[origins, WALL], walls)
            inputs += further.of_features(stretches, origins + offsets, targets + offsets, horizons)
        shifts = self.memory.effects.observed(histories, codes, targets)
        examples, units = self._examples(codes, origins, walls, shifts, inputs, routes_of)
        labels = histories.table[targets, LABEL].clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return examples, examples.measure(shifts.removed(dithered(labels, units, random)))

    def _examples(
        self,
        codes: Integers,
        origins: Integers,
        walls: Floats,
        shifts: Shifts,
        inputs: list[np.ndarray],
        lay_out: Callable[[Memory, Integers, Floats], list[Route]],
    ) -> tuple[ExampleBatch, Floats]:
        """An origin that lies before its series' grid is moved up to the start of that."""
        histories = self.memory.histories
        is_first = starts_run(codes)
        counts = np.bincount(is_first.cumsum())[1:]
        routes = lay_out(self.memory, codes[is_first], self.seasons.of(codes[is_first]))
        steps = np.empty_like(origins)
        units = np.empty(len(codes))
        stop = 0
        for route, count in zip(routes, counts.tolist(), strict=True):
            part = slice(stop, stop + count)
            stop += count
            steps[part] = route.steps.take(origins[part] - route.start, mode="clip")
            units[part] = route.series.unit
        horizons = histories.horizons(codes, histories.table[origins, WALL], walls)
        targets = steps + np.rint(horizons.clip(1, MAX_HORIZON)).astype(np.int64)
        zeros = shifts.removed(np.zeros(len(codes)))
        series = [route.series for route in routes]
        walkers = [route.walker for route in routes]
        return examples_of(series, counts, steps, targets, zeros, inputs, walkers), units
