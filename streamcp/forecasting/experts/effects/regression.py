"""The regression of the labels on known features and holidays.

It is fitted to all series together, and then to each series around that. Its result for every
observation lies in the histories, in the column EFFECT.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp._numerics.threads import one_thread
from streamcp.data.holidays import Source
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.forecasting.experts.effects.block import Block
from streamcp.forecasting.experts.effects.pooled import Pooled
from streamcp.forecasting.experts.effects.shifts import Foreseen, Shifts
from streamcp.forecasting.experts.effects.usual import lone_rows, usual_values
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.kept import KeptFeatures
from streamcp.forecasting.panel.stretches import Stretches, in_blocks, starts_run
from streamcp.forecasting.panel.summaries import EFFECT, LABEL, N_LEADING, STABILISED
from streamcp.forecasting.panel.units import stabilised

GROWTH = 0.12  # It is fitted again when the labels have grown by this share.
GROWTH_WITH_HELP = 0.4  # The same, where other experts follow the features from label to label.
MIN_LABELS = 8
BLOCK_ROWS = 30_000
MAX_FACTOR = 5.0  # As a logarithm.
# Of each series: its response's unit and offset, its features' mean effect, and its new labels.
UNIT, OFFSET, CENTRE, N_NEW = range(4)


class Effects:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)
        self._pooled: Pooled | None = None
        self._n_due = 0.0  # How many more labels it takes before the next fit to all series.
        self._n_slots = 0
        self._series = np.zeros((0, 4))
        self._coefficients = np.zeros((0, 0), np.float32)
        self._weeks = np.zeros((0, 0), np.float32)
        self._usual = np.zeros((0, 0))

    @property
    def follow_the_clock(self) -> bool:
        """Whether what some feature does depends on the time of day."""
        if not self._pooled:
            return False
        return bool(self._pooled.coefficients[self._pooled.terms.with_time_of_day].any())

    def observed(self, histories: Histories, codes: Integers, places: Integers) -> Shifts:
        return Shifts(histories.table[places, EFFECT], self._of_series(codes)[:, OFFSET])

    def foreseen(
        self,
        histories: Histories,
        codes: Integers,
        stops: Integers,
        walls: Floats,
        numbers: Floats,
        paths: Integers,
    ) -> Foreseen:
        """For rows that follow the observations up to their stops, as `Stretches` joins them."""
        effects, holidays, doubts = np.zeros((3, len(codes)))
        series = self._of_series(codes)
        (known,) = ((series[:, UNIT] > 0) & (stops > histories.starts(codes))).nonzero()
        if self._pooled and len(known):
            reader = self._pooled.terms.reader
            stretches, rows, _ = Stretches.continued(
                histories,
                codes[known],
                stops[known],
                walls[known],
                numbers[known],
                reader.n_past,
                paths[known],
            )
            terms = self._terms(stretches, rows)
            effects[known], holidays[known] = self._effects(terms, codes[known])
            doubts[known] = series[known, UNIT] * self._pooled.doubts(terms, numbers[known])
        offsets = series[:, OFFSET]
        return Foreseen(Shifts(effects, offsets), Shifts(holidays, offsets), doubts)

    def by_slot(
        self,
        histories: Histories,
        codes: Integers,
        stops: Integers,
        walls: Floats,
        numbers: Floats,
        paths: Integers,
    ) -> Floats:
        """For rows as `foreseen` takes them, each kept feature's effect beside its usual value.

        Their series must have observations.
        """
        if not (self._pooled and self._pooled.terms.reader):
            return np.zeros(numbers.shape)
        terms = self._pooled.terms
        n_past = terms.reader.n_past
        stretches, rows, _ = Stretches.continued(
            histories, codes, stops, walls, numbers, n_past, paths
        )
        usual = lone_rows(codes, self.usual(codes, numbers))
        effects = terms.by_slot(stretches, rows, usual, self._coefficients[codes])
        effects = effects * self._series[codes, UNIT, np.newaxis]
        return effects.clip(-MAX_FACTOR, MAX_FACTOR) if self._pooled.multiplies else effects

    def usual(self, codes: Integers, numbers: Floats) -> Floats:
        """These series' usual features. Where none are known, those that are given stand in."""
        usual = numbers.copy()
        (known,) = (self._of_series(codes)[:, UNIT] > 0).nonzero()
        usual[known, : self._usual.shape[1]] = self._usual[codes[known]]
        return usual

    def left_of(
        self, histories: Histories, codes: Integers, places: Integers
    ) -> tuple[Floats, Floats]:
        """What the effects leave of these observations' labels, and would have left of a 0."""
        labels = histories.table[places, LABEL].clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        if not self._pooled:
            return labels, np.zeros(len(labels))
        shifts = self.observed(histories, codes, places)
        return shifts.removed(labels), shifts.removed(np.zeros(len(labels)))

    def learn(
        self,
        histories: Histories,
        kept: KeptFeatures,
        ignored: Collection[int | None],
        codes: Integers,
        places: Integers,
        *,
        has_help: bool,
    ) -> None:
        """After these observations were added or revised. It leaves out the `ignored` slots.

        Args:
            has_help: whether other experts learn the features too. None of them learns holidays.
        """
        if not (self.sources or set(range(len(kept))).difference(ignored)):
            return
        self._n_due -= len(codes)
        self._make_room(len(histories))
        np.add.at(self._series[:, N_NEW], codes, 1)
        lengths = histories.lengths
        growth = GROWTH_WITH_HELP if has_help and not self.sources else GROWTH
        with one_thread():
            if (self._n_due <= 0 or len(kept) != self._n_slots) and lengths.sum() >= MIN_LABELS:
                self._start(histories, Pooled.fitted(histories, kept, ignored, self.sources))
                self._n_due = growth * lengths.sum()
                self._n_slots = len(kept)
            if self._pooled:
                is_due = (self._series[:, N_NEW] > growth * lengths) & (lengths > 0)
                (due,) = is_due.nonzero()
                due = due[lengths[due].argsort(kind="stable")]
                for block in in_blocks(histories, due, BLOCK_ROWS):
                    self._fit_series(histories, block)
                if not (is_done := is_due[codes]).all():
                    self._extend(histories, codes[~is_done], places[~is_done])

    def importances(self, kept: KeptFeatures) -> dict[Hashable, float]:
        """The shares of the features, and under None that of the level, seasons and holidays."""
        if not (self._pooled and self._pooled.variances.any()):
            return {None: 1.0}
        *variances, rest = (self._pooled.variances / self._pooled.variances.sum()).tolist()
        shares: dict[Hashable, float] = defaultdict(float, {None: rest})
        for (name, _), share in zip(kept.slots, variances, strict=False):
            shares[name] += share
        return shares

    def doubt(self) -> None:
        """After labels were taken back, the next `learn` fits all anew."""
        self._n_due = 0.0

    def to_fields(self) -> Written:
        return {
            "sources": self.sources,
            "pooled": self._pooled,
            "n_due": float(self._n_due),
            "n_slots": self._n_slots,
            "series": self._series,
            "coefficients": self._coefficients,
            "weeks": self._weeks,
            "usual": self._usual,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        effects = cls(fields.get("sources", list))
        effects._pooled = fields.optional("pooled", Pooled)
        effects._n_due = fields.get("n_due", float)
        effects._n_slots = fields.count("n_slots")
        effects._series = fields.array("series", None, 4)
        n_series = len(effects._series)
        effects._coefficients = fields.array("coefficients", n_series, None, dtype=np.float32)
        effects._weeks = fields.array("weeks", n_series, None, dtype=np.float32)
        effects._usual = fields.array("usual", n_series, None)
        return effects

    def _of_series(self, codes: Integers) -> Floats:
        found = np.full((len(codes), 4), np.nan)
        is_known = (codes >= 0) & (codes < len(self._series))
        found[is_known] = self._series[codes[is_known]]
        return found

    def _make_room(self, n_series: int) -> None:
        if n_series > len(self._series):
            new = np.tile([0, np.nan, 0, 0], (n_series - len(self._series), 1))
            self._series = np.vstack([self._series, new])
            self._coefficients = padded(self._coefficients, n_series, self._coefficients.shape[1])
            self._weeks = padded(self._weeks, n_series, self._weeks.shape[1])
            self._usual = padded(self._usual, n_series, self._usual.shape[1])

    def _start(self, histories: Histories, pooled: Pooled | None) -> None:
        """Take a new fit to all series, after which each is due."""
        self._pooled = pooled
        self._series[:] = 0, np.nan, 0, np.inf
        if pooled:
            self._coefficients = np.zeros((len(histories), len(pooled.coefficients)), np.float32)
            self._weeks = np.zeros((len(histories), pooled.terms.n_phases), np.float32)
            self._usual = np.zeros((len(histories), histories.table.shape[1] - N_LEADING))
        else:
            codes, places = histories.every_place()
            self._write(histories, codes, places, np.zeros((2, len(codes))))

    def _terms(self, stretches: Stretches, rows: Integers | slice) -> np.ndarray:
        assert self._pooled
        return self._pooled.terms.of(stretches, rows, self.sources, self._weeks)

    def _effects(self, terms: np.ndarray, codes: Integers) -> Floats:
        """In all, and of the holidays."""
        assert self._pooled
        parts = terms.T * self._coefficients[codes]
        first_holiday = len(terms) - len(self._pooled.terms.occasions)
        holidays = parts[:, first_holiday:].sum(axis=1, dtype=np.float64)
        features = parts[:, :first_holiday].sum(axis=1, dtype=np.float64)
        effects = np.array([features + holidays - self._series[codes, CENTRE], holidays])
        effects *= self._series[codes, UNIT]
        return effects.clip(-MAX_FACTOR, MAX_FACTOR) if self._pooled.multiplies else effects

    def _write(
        self, histories: Histories, codes: Integers, places: Integers, effects: Floats
    ) -> None:
        table = histories.table
        table[places, EFFECT] = effects[0]
        holidays = Shifts(effects[1], self._series[codes, OFFSET])
        table[places, STABILISED] = stabilised(
            holidays.removed(table[places, LABEL]), histories.bounds
        )
        if self.sources:
            histories.summarise(np.unique(codes))

    def _extend(self, histories: Histories, codes: Integers, places: Integers) -> None:
        """Find the effects on new observations, and on any that follow them."""
        assert self._pooled
        order = np.lexsort((places, codes))
        heads = order[starts_run(codes[order])]
        series = codes[heads]
        firsts = places[heads]
        starts = np.maximum(firsts - self._pooled.terms.reader.n_past, histories.starts(series))
        stops = histories.ends(series)
        size = max(BLOCK_ROWS * len(series) // int((stops - starts).sum()), 1)
        for part in (slice(first, first + size) for first in range(0, len(series), size)):
            stretches, rows = Stretches.observed(histories, series[part], starts[part], stops[part])
            (new,) = (rows >= firsts[part].repeat(stops[part] - starts[part])).nonzero()
            effects = self._effects(self._terms(stretches, new), stretches.codes[new])
            self._write(histories, stretches.codes[new], rows[new], effects)

    def _fit_series(self, histories: Histories, codes: Integers) -> None:
        assert self._pooled
        pooled = self._pooled
        block = Block(histories, codes, pooled.terms.step)
        response = block.response(pooled.multiplies)
        self._weeks[codes] = block.weeks(pooled.terms, response)
        terms = self._terms(block.stretches, slice(None))
        coefficients = pooled.of_each(block, response, terms)
        self._coefficients[codes] = coefficients
        texts = pooled.terms.reader.categories[:, 0]
        self._usual[codes] = usual_values(block.stretches.numbers, block.grid.lengths, texts)
        # The features' effect is 0 at their means, so that what is left is the size of the labels.
        means = np.add.reduceat(terms, np.flatnonzero(block.stretches.is_first), axis=1).T
        means = means / block.grid.lengths[:, np.newaxis]
        is_feature = np.arange(len(terms)) < len(terms) - len(pooled.terms.occasions)
        centres = (means * coefficients)[:, is_feature].sum(axis=1)
        self._series[codes] = np.column_stack(
            [response.units, response.offsets, centres, np.zeros(len(codes))]
        )
        effects = self._effects(terms, block.stretches.codes)
        self._write(histories, block.stretches.codes, block.grid.places, effects)
