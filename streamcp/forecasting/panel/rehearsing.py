"""A panel of series with one step, in which any further experts learn and are weighed by rehearsal.

That is, by forecasts of the new observations that are made from earlier origins, and that count in
no coverage.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp.data.bounds import LabelRange
from streamcp.data.holidays import Source
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.data.steps import Step
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.experts.team import Team
from streamcp.forecasting.panel.due import address, positions_in
from streamcp.forecasting.panel.engine import Panel
from streamcp.forecasting.panel.forecasts import ISSUED
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.ranks import Ranks
from streamcp.forecasting.panel.rehearsal import (
    choose_examples,
    choose_origins,
    first_weighed,
    paths_from,
)
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.uncertainty.discrete import WHOLE
from streamcp.uncertainty.errors import MAX_SCORES

MAX_SERIES = 100_000
BLOCK = 8192  # Rows are forecast this many at a time, which bounds the memory.
FRACTION, NEGATIVE = range(2)  # What a series may have had. With neither, it is one of counts.
N_STAGES = 32
N_NEEDED = 400  # The origins of a whole history from which an expert that costs much is weighed.


class Observations(NamedTuple):
    """New ones, in the order of series and time. The features are None if there are none."""

    codes: Integers
    times: Floats
    walls: Floats
    labels: Floats
    features: Rows | None


class RehearsingPanel(Panel):
    """Teaches and weighs its experts on a history, before any forecast has been issued.

    Attributes:
        ranks: where the labels fell in what was issued.
    """

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        roles: Roles,
        seed: int,
        n_outside: int = 0,
        holidays: Sequence[Source] = (),
    ) -> None:
        team = Team(None, Network(seed))
        super().__init__(bounds, level, roles, team, n_outside, MAX_SERIES, holidays)
        self._n_taught = MAX_SCORES  # The network gives an interval from the first label on.
        self._random, self._has_had = np.random.default_rng(seed), np.zeros((0, 2), np.bool_)
        self._taught_until, self.ranks = -np.inf, Ranks()

    def lasts(self, codes: Integers) -> Floats:
        return self.histories.origins(codes, np.full(len(codes), np.inf))

    def positions(self, times: Floats) -> Floats:
        """In whole steps."""
        return np.floor(self.histories.common_step.positions(times) + 1e-4)

    def note_kinds(self, codes: Integers, labels: Floats) -> None:
        self._has_had = padded(self._has_had, len(self.histories), 2)
        self._has_had[codes[labels % 1 != 0], FRACTION] = True
        self._has_had[codes[labels < 0], NEGATIVE] = True

    def review(self, codes: Integers) -> None:
        """After labels of these series were revised or taken back."""
        self._has_had[codes] = False
        self.note_kinds(*self.histories.observations(LABEL))
        lasts = self.lasts(np.arange(len(self.histories)))
        self._taught_until = min(self._taught_until, np.fmax.reduce(lasts, initial=-np.inf).item())

    def rehearse(
        self, new: Observations, places: Integers, was_forecast: np.ndarray, step: Step, reach: int
    ) -> None:
        """Teach the experts. With several, weigh them on the latest stretch before they see it."""
        network = self.stack.network
        network.reach = reach
        network.note(self.memory, new.codes[places >= 0])
        if self.outside:
            self._rehearse_all(new, places, was_forecast, step, reach)
        network.learn(self.memory)

    def _rehearse_all(
        self, new: Observations, places: Integers, was_forecast: np.ndarray, step: Step, reach: int
    ) -> None:
        histories = self.histories
        chosen, horizons = choose_examples(histories, new.codes, places, reach, self._random)
        codes, times = new.codes[chosen], new.times[chosen]
        origins = histories.origins(codes, step.after(times, -horizons, 31) + step.seconds / 3)
        order = np.flatnonzero(origins < times)
        if not len(order := order[times[order].argsort(kind="stable")]):
            return
        queries, _ = self._as_then(new, chosen[order], origins[order])
        times, labels = times[order], new.labels[chosen[order]]

        cut = first_weighed(times, 1.5 * reach * step.seconds, self._taught_until)
        n_early = int(times.searchsorted(cut, "right"))
        self._teach_examples(queries[:n_early], labels[:n_early])
        # Labels that come a few steps at a time leave no later origin for the longer horizons.
        stretch = reach * step.seconds
        after = cut - 1.1 * stretch if times[-1] - cut < stretch else cut
        is_due = (new.times > cut) & (places >= 0) & ~was_forecast
        if is_due.any():
            network = self.stack.network
            self.stack.network = copy.deepcopy(network)
            try:
                self.stack.network.learn(self.memory, until=cut)
                self._weigh_paths(new, is_due, after, reach)
            finally:
                self.stack.network = network
        self._teach_examples(queries[n_early:], labels[n_early:])
        self._taught_until = max(self._taught_until, times.item(-1))

    def past_errors(self, codes: Integers, origins: Integers, reach: int) -> Floats:
        """The network's from these places, in its spreads, with NaN for no label."""
        errors = np.full((len(codes), reach), np.nan)
        which, places, horizons = paths_from(self.histories, codes, origins, reach)
        if len(which):
            found = self.stack.network.past_errors(
                self.memory, codes[which], origins[which], places
            )
            errors[which, horizons - 1] = found
        return errors

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "random": self._random,
            "has_had": self._has_had,
            "ranks": self.ranks,
            "taught_until": self._taught_until,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = super().from_fields(fields)
        panel._random = fields.get("random", np.random.Generator)
        panel._has_had = fields.array("has_had", len(panel.histories), 2, dtype=np.bool_)
        panel._taught_until = fields.get("taught_until", float)
        panel.ranks = fields.get("ranks", Ranks)
        return panel

    def _ask_experts(self, queries: Queries) -> tuple[Floats, Floats, dict[int, np.ndarray]]:
        """Whole numbers are rounded first, so that an expert is weighed by what it would issue."""
        experts, scales, memos = super()._ask_experts(queries)
        has_had = self._kinds(queries.codes)
        is_whole, is_count = ~has_had[:, FRACTION], ~has_had.any(axis=1)
        experts[is_count] = np.maximum(experts[is_count], 0)
        experts[is_whole] = self._within_bounds(WHOLE.nearest_many(experts[is_whole]))
        return experts, scales, memos

    def _times_of(self, rows: Rows) -> tuple[Floats, Floats]:
        """The job has put them on one clock, which stands for UTC in the rows."""
        return rows.times - rows.offsets, rows.times

    def _kinds(self, codes: Integers) -> np.ndarray:
        """A series with no labels is taken to have had whatever any other has."""
        has_had = self._has_had[codes]
        has_had[self.histories.is_empty(codes)] = self._has_had.any(axis=0)
        return has_had

    def _stretches(self, labels: Floats, is_whole: np.ndarray) -> Floats:
        exact = self._discrete.stretches(labels)
        return np.where(is_whole[:, np.newaxis], WHOLE.stretches(labels), exact)

    def _as_then(
        self, new: Observations, chosen: Integers, origins: Floats
    ) -> tuple[Queries, np.ndarray]:
        """The queries for some new observations from past origins, and what would be ISSUED."""
        codes, then = new.codes[chosen], np.zeros(len(chosen), ISSUED)
        units = self.histories.units(codes)
        then["origin"], then["low"], then["span"] = origins, units.low, units.span
        series = objects(self.histories.series)[codes]
        features = new.features and new.features[chosen]
        rows = Rows.placed(series, new.times[chosen], new.walls[chosen], features)
        queries = self._queries(rows, None, np.ones(len(rows)), then)
        then["horizon"], queries.is_issued = queries.horizons, False
        return queries, then

    def _weigh_paths(self, new: Observations, is_due: np.ndarray, after: float, reach: int) -> None:
        """Weigh the experts on whole paths of those observations, from origins after this time."""
        histories, random = self.histories, self._random
        codes, origins = choose_origins(
            histories, np.unique(new.codes[is_due]), after, reach, random
        )
        which, places, _ = paths_from(histories, codes, origins, reach)
        times = histories.table[:, TIME]
        chosen = positions_in(address(new.codes, new.times), address(codes[which], times[places]))
        if not (is_kept := (chosen >= 0) & is_due[chosen]).any():
            return
        which, chosen = which[is_kept], chosen[is_kept]
        queries, then = self._as_then(new, chosen, times[origins[which]])

        # An expert that costs much is asked only from the first origins, in step with the news.
        n_needed = N_NEEDED * (len(new.codes) / histories.lengths.sum()) + random.random() - 1
        n_first, asked = int(which.searchsorted(which[0] + n_needed, "right")), []
        for start, stop in pairwise(sorted({n_first, len(which), *range(0, len(which), BLOCK)})):
            asked.append(self._ask_experts(replace(queries[start:stop], is_needed=start < n_first)))
        experts, then["scale"] = (np.concatenate([own[k] for own in asked]) for k in range(2))
        labels, delay = new.labels[chosen], max(len(which), reach**2)
        others, needed = (
            random.permutation(own) for own in np.split(np.arange(len(which)), [n_first])[::-1]
        )
        # Further experts are calibrated as they are weighed, so those go a few at a time.
        for part in np.array_split(np.append(others, needed), N_STAGES):
            self._weigh(then[part], experts[part], labels[part], np.ones(len(part)), delay, True)

    def _numbers(self, new: Observations) -> Floats:
        """Learn the columns of the features, and give those that an observation keeps."""
        encoder = self._encoder
        kept = self.memory.kept
        if new.features is None:
            return np.broadcast_to(np.nan, (len(new.codes), len(kept)))
        parts = [slice(start, start + BLOCK) for start in range(0, len(new.codes), BLOCK)]
        series = objects(self.histories.series)
        for part in parts:
            self.memory.profiles.learn(replace(new.features[part], series=series[new.codes[part]]))
        if [part for part in parts if encoder.learn_many(new.features[part])]:
            self.memory.widen(encoder.columns)
        encoded = (encoder.encode_many(new.features[part]) for part in parts)
        return np.vstack([kept.numbers(features, encoder.columns) for features in encoded])

    def _teach_examples(self, queries: Queries, labels: Floats) -> None:
        for expert in self.outside.values() if len(labels) else ():
            if hasattr(expert, "learn"):
                expert.learn(queries, None, labels)
