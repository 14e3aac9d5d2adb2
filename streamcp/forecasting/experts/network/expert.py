"""The network as an expert of the panel: how it forecasts, and when it is tuned."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp._numerics.threads import one_thread
from streamcp.data.times import WEEK
from streamcp.forecasting.experts.network.found_seasons import FoundSeasons
from streamcp.forecasting.experts.network.further import Further
from streamcp.forecasting.experts.network.layers import mean_quantiles
from streamcp.forecasting.experts.network.prior import (
    exact_prior_weights,
    prior_name,
    prior_weights,
)
from streamcp.forecasting.experts.network.reach import held_in_reach
from streamcp.forecasting.experts.network.reading import ExampleSource
from streamcp.forecasting.experts.network.routes import RememberedRoutes
from streamcp.forecasting.experts.network.sampling import sample_pairs, some_series, weighed_rows
from streamcp.forecasting.experts.network.tuning import BATCH, Lessons, Tuned
from streamcp.forecasting.experts.network.workings import leanings_of, new_workings, workings_of
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.reasons.workings import Workings
from streamcp.forecasting.panel.stretches import Stretches
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS
from streamcp.uncertainty.knots import MEDIAN

MIN_LABELS = 200  # With fewer, the prior forecasts alone.
RETUNING, UPDATING = 1.0, 0.04  # Shares by which the labels grow before each is due.
UPDATING_BESIDE_TREES = 0.15  # Trees follow the latest labels, so the network need not hurry.
LABELS_AN_UPDATE, LONGEST_WAIT = 100, 4 * WEEK
MIN_STEPS, MAX_STEPS, LABELS_A_STEP = 20, 500, 30
YOUNG_SHARE = 0.2  # A forecast from so early in its series says little of those to come.
MAX_EXAMPLES, MAX_REACH = 100_000, 1000
# With n labels, the spread is 1 + YOUTH / n² times the network's. It has learned how noisy a young
# series is from the simulator, whose series may be calmer than the user's.
YOUTH = 3.0
ERRORS_A_SCALE = 4.0  # An example's scale is about so many of its series' usual errors.
_LOW, _HIGH = LEVELS.searchsorted([0.1, 0.9])


class Network:
    """It learns from the histories alone, so it needs nothing back with a label.

    Attributes:
        reach: the longest horizon that it is tuned for.
        is_stale: whether it was saved with another prior, and must learn the histories again.
    """

    def __init__(self, seed: int) -> None:
        self.seasons = FoundSeasons()
        self.reach = 1
        self.is_stale = False
        self._random = np.random.default_rng(seed)
        self._routes = RememberedRoutes()
        self._workings: list[Workings] | None = None  # While they are asked for.
        self._further: Further | None = None
        self._tuned: Tuned | None = None
        self._n_new = np.zeros(0)  # Each series' labels since the network last learned.
        self._n_due = 0.0  # How many more labels it takes before the prior is tuned anew.

    def forecast(self, queries: Queries) -> tuple[Floats, Floats]:
        """The quantiles, and the usual size of each series' errors. A new series gets NaN."""
        quantiles = np.full((len(queries), N_LEVELS), np.nan)
        errors = np.full(len(queries), np.nan)
        starts, stops = queries.stretches()
        (rows,) = (stops > starts).nonzero()
        if self._workings is not None:
            self._workings.append(new_workings(queries))
        if not len(rows):
            return quantiles, errors
        rows = rows[stops[rows].argsort(kind="stable")]
        reading = ExampleSource(queries.memory, self.seasons, self._further)
        examples, units = reading.ahead(queries, rows, stops[rows] - 1, self._routes)
        slopes = None
        if self._workings is not None and self._further and self._further.has_features:
            slopes = np.zeros((len(rows), len(self._further.slots)), np.float32)
        with one_thread():
            if self._tuned:
                depths = self._depths(queries.horizons[rows])
                measured = self._tuned.quantiles(examples, depths, slopes)
            else:
                measured = mean_quantiles(exact_prior_weights(), examples)
        # Rounding takes away the last digits, which depend on the other rows of the batch.
        values = examples.values(measured.astype(np.float32))
        medians = values[:, MEDIAN, np.newaxis]
        youth = YOUTH / np.maximum(stops - starts, 2)[rows, np.newaxis] ** 2
        labels = queries.effects[rows].applied(values + youth * (values - medians))
        least_widths = np.maximum(units, examples.frames[:, 1])
        labels = held_in_reach(labels, least_widths, queries.histories, starts[rows], stops[rows])
        np.rint(labels, out=labels, where=units[:, np.newaxis] > 0)
        np.maximum(labels, 0, out=labels, where=examples.floors[:, np.newaxis] > -np.inf)
        quantiles[rows] = labels
        errors[rows] = examples.frames[:, 1] / ERRORS_A_SCALE
        if self._workings is not None:
            leanings = np.zeros((len(rows), queries.numbers.shape[1]))
            if slopes is not None and self._further:
                leanings = leanings_of(
                    queries, rows, examples, self._further, medians[:, 0], slopes
                )
            cycles = self.seasons.of(queries.codes[rows])[:, 0]
            self._workings[-1][rows] = workings_of(queries, rows, examples, leanings, cycles)
        return quantiles, errors

    @contextmanager
    def showing_workings(self) -> Iterator[list[Workings]]:
        """Gather the workings of each batch that it forecasts meanwhile, in their order."""
        workings: list[Workings] = []
        self._workings = workings
        try:
            yield workings
        finally:
            self._workings = None

    def past_errors(
        self, memory: Memory, codes: Integers, origins: Integers, targets: Integers
    ) -> Floats:
        """For observations from earlier ones, in spreads. The prior has seen none of them."""
        order = np.lexsort((origins, codes))
        pairs = codes[order], origins[order], targets[order]
        reading = ExampleSource(memory, self.seasons, None)
        examples, labels = reading.observed(*pairs, np.random.default_rng(0))
        with one_thread():
            quantiles = mean_quantiles(prior_weights()[:1], examples)
        errors = np.empty(len(codes))
        spreads = quantiles[:, _HIGH] - quantiles[:, _LOW] + 1e-9
        errors[order] = (labels - quantiles[:, MEDIAN]) / spreads
        return errors

    def note(self, memory: Memory, codes: Integers) -> None:
        """Take note of a new observation of each of these series."""
        if len(self._n_new) < len(memory.histories):
            self._n_new = padded(self._n_new, len(memory.histories))
        np.add.at(self._n_new, codes, 1)
        self._n_due -= len(codes)
        self.seasons.learn(memory, codes)

    def note_horizons(self, horizons: Floats) -> None:
        """Reach as far as nine in ten of these forecasts did."""
        if len(known := np.sort(horizons[horizons > 0])):
            self.reach = max(self.reach, round(min(known.item(len(known) * 9 // 10), MAX_REACH)))

    def learn(self, memory: Memory, until: float = np.inf) -> None:
        """Tune the prior anew, on labels up to a time, or take a few more steps, if that is due."""
        n_labels = int(memory.histories.lengths.sum())
        if n_labels >= MIN_LABELS and self._n_due <= 0:
            self._tune(memory, until)
            self._n_due = RETUNING * n_labels
            self._n_new[:] = 0
        elif self._tuned and until == np.inf and self._is_update_due(memory, n_labels):
            self._update(memory, self._tuned)
            self._n_new[:] = 0

    def return_to_prior(self) -> None:
        self._tuned = self._further = None

    def to_fields(self) -> Written:
        return {
            "prior": prior_name(),
            "seasons": self.seasons,
            "reach": self.reach,
            "random": self._random,
            "further": self._further,
            "tuned": self._tuned,
            "n_new": self._n_new,
            "n_due": float(self._n_due),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        network = cls(0)
        network.seasons = fields.get("seasons", FoundSeasons)
        network.reach = fields.count("reach", MAX_REACH)
        network._random = fields.get("random", np.random.Generator)
        network._n_new = fields.array("n_new", None)
        network.is_stale = fields.get("prior", str) != prior_name()
        if not network.is_stale:
            network._further = fields.optional("further", Further)
            network._tuned = fields.optional("tuned", Tuned)
            network._n_due = fields.get("n_due", float)
        return network

    def _tune(self, memory: Memory, until: float) -> None:
        histories = memory.histories
        codes = some_series(histories, np.flatnonzero(histories.lengths), self._random)
        starts = histories.starts(codes)
        stops = histories.stops(codes, np.full(len(codes), np.nextafter(until, np.inf)))
        n_labels = int((stops - starts).sum())
        n_steps = _n_steps(n_labels)
        n_wanted = min(n_steps * BATCH, MAX_EXAMPLES)
        pairs = sample_pairs(histories, codes, starts, stops, n_wanted, self.reach, self._random)
        if not pairs.size:
            return
        step = float(np.median(histories.steps(codes)))
        stretches, _ = Stretches.observed(histories, codes, starts, stops)
        further = Further.fitted(memory, stretches, step)
        lessons = self._lessons(memory, further, pairs)
        # Of each example's first step, and of its target.
        times = histories.table[pairs[1:], TIME] + [[step], [0]]
        length = max(min(3 * self.reach, np.median(stops - starts) // 10), 1) * step
        blocks = ((times.max() - times) / length + 1e-3).astype(np.int64)
        ages = (pairs[1] - histories.starts(pairs[0])) / histories.lengths[pairs[0]]
        evidence = n_labels / self.reach
        with one_thread():
            self._tuned = Tuned.of(
                lessons,
                blocks,
                ages >= YOUNG_SHARE,
                further.n_leads,
                n_steps,
                evidence,
                self._random,
            )
        self._further = further

    def _is_update_due(self, memory: Memory, n_labels: int) -> bool:
        """Labels that come quickly wait for more, over which an update's fixed cost is spread."""
        histories = memory.histories
        share = UPDATING if memory.axis.is_on_steps else UPDATING_BESIDE_TREES
        n_spare = self._n_new.sum() - share * n_labels
        if n_spare < 0:
            return False
        busiest = self._n_new.argmax(axis=0, keepdims=True)
        waited = (self._n_new[busiest] * histories.steps(busiest)).item()
        return bool(n_spare >= LABELS_AN_UPDATE or (histories.is_dated and waited >= LONGEST_WAIT))

    def _update(self, memory: Memory, tuned: Tuned) -> None:
        """A quarter of the examples have the new labels, and the others keep the old in mind."""
        histories = memory.histories
        n_new = np.minimum(self._n_new, histories.lengths[: len(self._n_new)]).astype(np.int64)
        if not n_new.any():
            return
        codes = some_series(histories, np.flatnonzero(n_new), self._random)
        n_labels = int(histories.lengths.sum())
        n_steps = 5 + int(min(1.5 * n_new.sum() / n_labels, 0.3) * _n_steps(n_labels))
        quarter = n_steps * BATCH // 4
        stops = histories.ends(codes)
        new, old = (
            sample_pairs(histories, codes, firsts, stops, n_wanted, self.reach, self._random)
            for firsts, n_wanted in (
                (stops - n_new[codes], quarter),
                (histories.starts(codes), 3 * quarter),
            )
        )
        pairs = np.hstack([new, old])
        if len(order := np.lexsort(pairs[1::-1])):
            lessons = self._lessons(memory, self._further, pairs[:, order])
            evidence = n_new[codes].sum() / self.reach
            with one_thread():
                tuned.improve(lessons, order < new.shape[1], n_steps, evidence, self._random)

    def _lessons(self, memory: Memory, further: Further | None, pairs: Integers) -> Lessons:
        codes, origins, targets = pairs
        reading = ExampleSource(memory, self.seasons, further)
        examples, labels = reading.observed(codes, origins, targets, self._random)
        rows = weighed_rows(codes, examples.frames[:, 1])
        nonzero_share = float(np.mean(memory.histories.table[targets, LABEL] != 0))
        times = memory.histories.table[pairs[1:], TIME]
        depths = self._depths(memory.histories.horizons(codes, *times))
        n_labels = int(memory.histories.lengths.sum())
        return Lessons(examples, labels, depths, rows, n_labels, nonzero_share)

    def _depths(self, horizons: Floats) -> Floats:
        """From 0 at one step to 1 at the reach, by their logarithms."""
        return np.log(horizons.clip(1, self.reach)) / np.log(max(self.reach, 2))


def _n_steps(n_labels: int) -> int:
    return min(MIN_STEPS + n_labels // LABELS_A_STEP, MAX_STEPS)
