"""From the histories to the series that the filters walk, and on to examples."""

from dataclasses import dataclass

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.data.times import DAY
from streamcp.forecasting.experts.effects.shifts import Shifts
from streamcp.forecasting.experts.network.examples import ExampleBatch, dithered, examples_of
from streamcp.forecasting.experts.network.filters.walk import Series
from streamcp.forecasting.experts.network.found_seasons import FoundSeasons
from streamcp.forecasting.experts.network.further import Further
from streamcp.forecasting.experts.network.walkers import Walkers
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.stretches import StepGrid, Stretches
from streamcp.forecasting.panel.summaries import LABEL, WALL

MAX_HORIZON = 1e9


@dataclass(frozen=True)
class ExampleSource:
    """Origins and targets are places in the table, by series and then by origin."""

    memory: Memory
    seasons: FoundSeasons
    further: Further | None

    def ahead(
        self, queries: Queries, rows: Integers, origins: Integers, walkers: Walkers
    ) -> tuple[ExampleBatch, Floats]:
        """The examples of these rows of the queries, and the unit of each one's series."""
        codes = queries.codes[rows]
        walls = queries.walls[rows]
        inputs = None
        if further := self.further:
            stretches, targets, lasts = Stretches.continued(
                queries.histories,
                codes,
                origins + 1,
                walls,
                queries.numbers[rows],
                further.n_past,
                queries.paths[rows],
            )
            inputs = further.of(stretches, lasts, targets, queries.horizons[rows])
        return self._examples(codes, origins, walls, queries.effects.shifts[rows], inputs, walkers)

    def observed(
        self, codes: Integers, origins: Integers, targets: Integers, random: np.random.Generator
    ) -> tuple[ExampleBatch, np.ndarray]:
        """The examples of observations from earlier ones, and their labels."""
        histories = self.memory.histories
        walls = histories.table[targets, WALL]
        inputs = None
        if self.further:
            is_first = np.diff(codes, prepend=-1) != 0
            starts = histories.starts(codes[is_first])
            stops = histories.ends(codes[is_first])
            stretches, _ = Stretches.observed(histories, codes[is_first], starts, stops)
            offsets = (np.flatnonzero(stretches.is_first) - starts)[is_first.cumsum() - 1]
            horizons = histories.horizons(codes, histories.table[origins, WALL], walls)
            inputs = self.further.of(stretches, origins + offsets, targets + offsets, horizons)
        shifts = self.memory.effects.observed(histories, codes, targets)
        examples, units = self._examples(codes, origins, walls, shifts, inputs, None)
        labels = histories.table[targets, LABEL].clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        return examples, examples.measure(shifts.removed(dithered(labels, units, random)))

    def _examples(
        self,
        codes: Integers,
        origins: Integers,
        walls: Floats,
        shifts: Shifts,
        inputs: np.ndarray | None,
        walkers: Walkers | None,
    ) -> tuple[ExampleBatch, Floats]:
        """An origin that lies before its series' grid is moved up to the start of that."""
        histories = self.memory.histories
        firsts = np.flatnonzero(np.diff(codes, prepend=-1))
        counts = np.diff(firsts, append=len(codes))
        grid = StepGrid.of(histories, codes[firsts])
        series = self._series(codes[firsts], grid)
        rows = np.maximum(origins - grid.starts.repeat(counts), 0)
        steps = grid.steps[rows + (grid.lengths.cumsum() - grid.lengths).repeat(counts)]
        horizons = histories.horizons(codes, histories.table[origins, WALL], walls)
        targets = steps + np.rint(horizons.clip(1, MAX_HORIZON)).astype(np.int64)
        zeros = shifts.removed(np.zeros(len(codes)))
        each = walkers.of(codes[firsts].tolist(), grid.spans.tolist()) if walkers else None
        examples = examples_of(series, counts, steps, targets, zeros, inputs, each)
        return examples, np.repeat([one.unit for one in series], counts)

    def _series(self, codes: Integers, grid: StepGrid) -> list[Series]:
        histories = self.memory.histories
        stops = grid.spans.cumsum()
        starts = stops - grid.spans
        cells = grid.steps + starts.repeat(grid.lengths)
        values = np.full(stops[-1], np.nan)
        zeros = np.zeros(stops[-1])
        values[cells], zeros[cells] = self.memory.effects.left_of(
            histories, codes.repeat(grid.lengths), grid.places
        )
        labels = histories.table[grid.places, LABEL]
        firsts = grid.lengths.cumsum() - grid.lengths
        units = 1.0 * np.logical_and.reduceat(labels == np.rint(labels), firsts)
        days = histories.table[grid.starts, WALL] // DAY
        spans = map(slice, starts.tolist(), stops.tolist())
        return [
            Series(values[span], zeros[span], seasons, day, unit)
            for span, seasons, day, unit in zip(
                spans, self.seasons.of(codes), days.tolist(), units.tolist(), strict=True
            )
        ]
