"""All that a panel remembers of its series, and how that is put right after a bad day."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, factorised, padded
from streamcp._text import warn_caller
from streamcp.data.cells import Category
from streamcp.data.encoder import Encoder
from streamcp.data.features import Features, objects
from streamcp.data.table import Table, whose
from streamcp.data.times import DAY
from streamcp.forecasting.experts.effects.regression import Effects
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.gate.features import as_learned
from streamcp.forecasting.panel.gate.gate import Gate
from streamcp.forecasting.panel.gate.times import BelievedTimes
from streamcp.forecasting.panel.gate.unusual import N_EXAMPLES
from streamcp.forecasting.panel.histories import BLOCK, Histories
from streamcp.forecasting.panel.kept import KeptFeatures
from streamcp.forecasting.panel.profiles import Profiles
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.forecasting.panel.summaries import LABEL, MIN_ROBUST, N_LEADING, STABILISED, WALL
from streamcp.forecasting.panel.units import Units
from streamcp.uncertainty.knots import MEDIAN

WILD = 30.0  # A label that lies this many times its series' span away is pointed out.
ENCODED = 8192  # Rows are encoded this many at a time, which bounds the memory.
MAX_CATEGORIES = 200  # Of one feature, and of all that have effects.
FRACTION, NEGATIVE = range(2)  # What a series may have had. With neither, it is one of counts.


class Memory:
    """The observations on their axis, what is known of their features, and the effects of those.

    Attributes:
        past: the features that are known only with the label.
        names: the features that the tables have had, for a panel on steps.
        turns: for each series' code, its place in the order in which the tables brought them.
        n_rows: how many rows each series has had, if its tables have no times.
    """

    def __init__(self, settings: PanelSettings) -> None:
        self.roles = settings.roles
        self.past = settings.roles.past
        self.histories = Histories(settings.bounds, settings.max_series)
        self.histories.is_dated = settings.roles.time is not None
        self.axis = Axis(settings.is_on_steps, settings.step)
        self.effects = Effects(settings.holidays)
        self.encoder = _for_a_panel(Encoder())
        self.kept = KeptFeatures()
        self.profiles = Profiles()
        self.gate = Gate()
        self.names: list[Hashable] = []
        self.turns = np.zeros(0, np.int64)
        self.n_rows: dict[Hashable, int] = {}
        self._has_had = np.zeros((1, 2), np.bool_)
        if settings.is_on_steps:
            self.histories.set_step(settings.step or DAY)

    @property
    def past_slots(self) -> list[int | None]:
        return self.kept.places(self.past)

    @property
    def planned(self) -> list[Hashable]:
        """The features that the future must bring."""
        given = *self.past, *self.profiles.constant
        return [name for name in self.features if name not in given]

    @property
    def features(self) -> list[Hashable]:
        """Those of its tables or, where rows may leave features out, those that all have had."""
        placing = *self.roles.key_columns, *self.roles.forecasts
        return self.names or [name for name in self.gate.columns.needed if name not in placing]

    def admit(self, table: Table, *, is_future: bool = False) -> Table:
        """The table with its series, its times and its features as the panel knows them."""
        keys = self.gate.series(table.keys, self.histories)
        if keys is not table.keys:
            keys, codes = factorised(keys)
            table = replace(table, keys=keys, codes=codes[table.codes])
        names_new = is_future and self.axis.is_on_steps
        features = as_learned(table.features, self.encoder.columns, names_new=names_new)
        if self.roles.parts:
            features = self._with_parts(table, features)
        if features is not table.features:
            table = replace(table, features=features)
        return self.axis.on_own_clocks(table)

    def codes(self, table: Table) -> Integers:
        """Each row's series in the histories, or -1."""
        return self.histories.codes(objects(table.keys))[table.codes]

    def register(self, table: Table) -> Integers:
        """The same, for rows that are about to be observed.

        New series get their codes by their keys, so that the order of rows changes no forecast.
        """
        histories = self.histories
        codes = self.codes(table)
        if len(unknown := table.codes[codes < 0]):
            new = [table.keys[k] for k in np.flatnonzero(np.bincount(unknown)).tolist()]
            n_known = len(histories)
            new = new[: histories.max_series - n_known]
            histories.register(sorted(new, key=repr))
            self.turns = np.append(self.turns, n_known + histories.codes(objects(new)).argsort())
            self._has_had = padded(self._has_had, len(histories) + 1, 2)
            codes = self.codes(table)
        return codes

    def resume(self, keys: list[Hashable]) -> None:
        """Prepare to observe these series again, under their codes and with the features kept."""
        self.histories.register(keys)
        self.histories.widen(len(self.kept))
        self.turns = np.arange(len(keys))
        self._review_kinds()
        if self.axis.is_on_steps:
            self.follow(self.axis)

    def count_rows(self, rows: Table) -> None:
        """For a table that came without times. A row with no label takes a step too."""
        for key, n_rows in zip(rows.keys, np.bincount(rows.codes).tolist(), strict=False):
            self.n_rows[key] = self.n_rows.get(key, 0) + n_rows

    def lasts(self) -> Floats:
        """Each series' origin. Without times, that is its last row, even if it had no label."""
        lasts = self.histories.lasts(np.arange(len(self.histories)))
        if not self.n_rows:
            return lasts
        counts = np.array([self.n_rows.get(key, 0) for key in self.histories.series])
        return np.where(np.isnan(lasts), np.nan, DAY * counts)

    def follow(self, axis: Axis) -> None:
        """Take this axis, with its step and its calendar."""
        self.axis = axis
        self.histories.set_step(axis.seconds or DAY)
        self.histories.is_dated = bool(axis.is_dated)

    def origins(self, times: Floats, codes: Integers) -> Floats:
        """A row with no time follows its series' last."""
        return self.histories.origins(codes, np.where(np.isnan(times), np.inf, times))

    def timing(
        self, times: Floats, walls: Floats, codes: Integers, origins: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The two times and the horizons. A row with no time follows its origin."""
        histories = self.histories
        if (is_untimed := np.isnan(times)).any():
            times = walls = np.where(is_untimed, np.nan_to_num(origins + DAY), times)
        horizons = histories.horizons(codes, origins, times)
        if self.axis.clocks:  # A day on which the clock changes is still one day.
            places = histories.places(codes, origins)
            days = np.flatnonzero((histories.steps(codes) > 0.9 * DAY) & (places >= 0))
            starts = histories.table[places[days], WALL]
            horizons[days] = histories.horizons(codes[days], starts, walls[days])
        return times, walls, horizons

    def units(self, codes: Integers, rows: Table) -> Units:
        """A series with no labels borrows them."""
        units = self.histories.units(codes)
        if (is_new := self.histories.is_empty(codes)).any():
            units.low[is_new], units.span[is_new] = self.lenders(rows[is_new])[..., MEDIAN]
        return units

    def lenders(self, rows: Table) -> Floats:
        return self.profiles.lenders(self.histories, rows)

    def has_had(self, codes: Integers) -> np.ndarray:
        """Whether each has had a FRACTION, and a NEGATIVE label. A new series is as the rest."""
        has_had = self._has_had[codes]
        if (is_new := self.histories.is_empty(codes)).any():
            has_had[is_new] = self._has_had.any(axis=0)
        return has_had

    def note(self, rows: Table) -> bool:
        """Learn what labelled rows show of their features. Returns whether a column is new."""
        self.gate.columns.learn(rows.features)
        if not rows.features.keys.size and not self.profiles.constant:
            return False
        n_events = len(self.profiles.events)
        self.profiles.learn(rows)
        has_grown = False
        for start in range(0, len(rows), ENCODED):
            has_grown |= self.encoder.learn_many(rows.features[start : start + ENCODED])
        if has_grown:
            self.widen(self.encoder.columns)
        for slot in self.kept.places(self.profiles.events[n_events:]):
            if slot is not None:  # Its earlier blanks were no events either.
                column = self.histories.table[:, N_LEADING + slot]
                column[np.isnan(column)] = 0.0
                self.effects.doubt()
        return has_grown

    def note_clocks(self, table: Table) -> None:
        clocks = self.axis.clocks
        if not np.isnan(table.offsets).all():
            clocks.zone = clocks.zone if clocks else table.zone
            clocks.learn(table.keys, table.codes, table.times, table.offsets)

    def numbers(self, features: Features) -> Floats:
        """The features as an observation keeps them."""
        if not (features.keys.size and len(self.kept)):
            return np.broadcast_to(np.nan, (len(features), len(self.kept)))
        parts = (features[start : start + ENCODED] for start in range(0, len(features), ENCODED))
        columns = self.encoder.columns
        return np.vstack([self.kept.numbers(self.encoder.encode_many(p), columns) for p in parts])

    def observe(self, rows: Table) -> tuple[Integers, Integers]:
        """Add rows that have been noted. Returns their codes, and their places or -1."""
        codes = self.register(rows)
        numbers = self.numbers(self.profiles.completed(rows, with_constants=False))
        times = self.axis.times_of(rows)
        places = self.histories.add(codes, times, rows.labels, numbers, rows.times)
        places[places < self.histories.starts(codes)] = -1
        self.kept.learn(numbers)
        # Copies of a first history's millions of rows would raise the peak of memory.
        kept = slice(None) if places.min(initial=0) >= 0 else places >= 0
        self._note_kinds(codes[kept], rows.labels[kept])
        self._digest(codes[kept], places[kept])
        return codes, places

    def has_observed(self, rows: Table) -> np.ndarray:
        """Whether each row is in the histories, as far as they can tell rows of one time apart."""
        places = self.histories.places_of(self.codes(rows), self.axis.times_of(rows), rows.labels)
        if (is_there := places >= 0).any():
            known = self.histories.table[places[is_there]]
            numbers = self.numbers(rows.features[is_there])
            is_plain = [name not in self.roles.forecasts for name, _ in self.kept.slots]
            differs = (np.abs(known[:, N_LEADING:] - numbers) > 0)[:, is_plain].any(axis=1)
            is_there[is_there] = (known[:, LABEL] == rows.labels[is_there]) & ~differs
        return is_there

    def latest(self, keys: list[Hashable]) -> Floats:
        """The wall clock at each series' last observation, or NaN."""
        codes = self.histories.codes(objects(keys))
        found = np.full(len(keys), np.nan)
        is_known = ~self.histories.is_empty(codes)
        found[is_known] = self.histories.table[self.histories.ends(codes[is_known]) - 1, WALL]
        return found

    def living(self) -> list[Hashable]:
        """The series that have labels."""
        return list(compress(self.histories.series, self.histories.lengths))

    def revise(self, rows: Table, old: Floats) -> np.ndarray:
        """Replace the labels that differ, and say which. `old` tells apart those of one time."""
        histories = self.histories
        codes = self.codes(rows)
        times = self.axis.times_of(rows)
        before = histories.labels_at(codes, times, old)
        is_held = histories.labels_at(codes, times, rows.labels) == rows.labels
        is_changed = ~is_held & ~np.isnan(before)
        if is_changed.any():
            places = histories.places_of(codes, times, old)[is_changed]
            codes = codes[is_changed]
            labels = rows.labels[is_changed]
            histories.revise(codes, places, labels)
            changes = zip(rows.series[is_changed], before[is_changed], labels, strict=True)
            examples = (f"{old:g} to {new:g}{whose(key)}" for key, old, new in changes)
            self.gate.unusual.note("revised", len(codes), examples)
            self._digest(codes, places)
            self._review_kinds()
        return is_changed

    def forget(self, named: dict[Hashable, Floats | None], clock: int) -> int:
        """Take back each series' labels within its spans on this clock, or all that is known of it.

        Returns how many labels there were.
        """
        n_removed = 0
        codes = self.histories.codes(objects(named)).tolist()
        for code, (key, spans) in zip(codes, named.items(), strict=True):
            if code >= 0:
                n_removed += self.histories.remove(code, spans, clock)
            if spans is None:
                self.axis.clocks.forget(key)
                self.profiles.forget(key)
                self.n_rows.pop(key, None)
        self.effects.doubt()
        self._review_kinds()
        self._review_times()
        return n_removed

    def widen(self, columns: list[Hashable]) -> None:
        """Keep the features of these columns of the encoder from now on."""
        categories = [column for column in columns if isinstance(column, Category)]
        if len(categories) > MAX_CATEGORIES:
            warn_caller(
                f"the effects have room for {MAX_CATEGORIES} categories in all, so they do not see "
                f"{str(categories[MAX_CATEGORIES])!r:.60} and any further ones"
            )
        self.kept.widen(columns)
        self.histories.widen(len(self.kept))

    def fit_effects(self) -> None:
        """Anew, from all the observations."""
        self.effects.doubt()
        self._learn_effects(*np.zeros((2, 0), np.int64))

    def written(self) -> Written:
        """All but the histories and the effects, which the panel saves."""
        names = "axis", "encoder", "kept", "profiles", "gate", "names", "turns", "n_rows"
        return {name: getattr(self, name) for name in names}

    def read(self, fields: Fields, histories: Histories) -> Self:
        """An upgraded model may lack the gate, which is then made from the histories."""
        self.histories = histories
        self.axis = fields.get("axis", Axis)
        self.encoder = _for_a_panel(fields.get("encoder", Encoder))
        self.kept = fields.get("kept", KeptFeatures)
        self.profiles = fields.get("profiles", Profiles)
        self.names = fields.get("names", list)
        self.turns = fields.array("turns", len(histories), dtype=np.int64)
        self.n_rows = fields.table("n_rows", int)
        if histories.table.shape[1] != N_LEADING + len(self.kept):
            raise ValueError("the observations do not have the features that are kept")
        if gate := fields.optional("gate", Gate):
            self.gate = gate
        else:
            self._review_times()
        self._review_kinds()
        return self

    def _with_parts(self, table: Table, features: Features) -> Features:
        """The columns of a key of several are features to the regression, and to nothing else."""
        parts = self.roles.parts
        if self.axis.is_on_steps:
            return features.without(parts) if set(parts) & set(features.names) else features
        if set(parts) & set(features.names):
            return features
        keys: list[Any] = [key or [None] * len(parts) for key in table.keys]
        columns = {name: objects(key[k] for key in keys) for k, name in enumerate(parts)}
        added = Features.of_columns(columns, len(keys))[table.codes]
        cells = np.hstack([added.keys, features.keys]), np.hstack([added.values, features.values])
        return Features((*parts, *features.names), *cells)

    def _review_times(self) -> None:
        """Believe only the times that the histories have now."""
        self.gate.times = believed = BelievedTimes()
        if len(walls := self.histories.observations(WALL)[1]):
            believed.learn(walls, believed.is_far(walls))

    def _review_kinds(self) -> None:
        self._has_had = np.zeros((len(self.histories) + 1, 2), np.bool_)
        self._note_kinds(*self.histories.observations(LABEL))

    def _note_kinds(self, codes: Integers, labels: Floats) -> None:
        self._has_had[codes[labels != np.rint(labels)], FRACTION] = True
        self._has_had[codes[labels < 0], NEGATIVE] = True

    def _learn_effects(self, codes: Integers, places: Integers) -> None:
        self.effects.learn(
            self.histories,
            self.kept,
            self.past_slots,
            codes,
            places,
            has_help=not self.axis.is_on_steps,
        )

    def _digest(self, codes: Integers, places: Integers) -> None:
        """Learn the effects from labels that have just come, and point out any that are wild."""
        histories = self.histories
        self._learn_effects(codes, places)
        is_wild = np.empty(len(codes), np.bool_)
        for part in (slice(start, start + BLOCK) for start in range(0, len(codes), BLOCK)):
            units = histories.units(codes[part])
            distances = np.abs(histories.table[places[part], STABILISED] - units.low)
            is_wild[part] = distances > (WILD + 1) * units.span
        if not is_wild.any():
            return
        if len(wild := np.flatnonzero(is_wild & (histories.lengths[codes] >= MIN_ROBUST))):
            keys = histories.series
            first = wild[:N_EXAMPLES]
            pairs = zip(histories.table[places[first], LABEL], codes[first], strict=True)
            examples = [f"{label:g}{whose(keys[code])}" for label, code in pairs]
            self.gate.unusual.note("wild", len(wild), examples)
            others = f", as do {len(wild) - 1:,} more" if len(wild) > 1 else ""
            warn_caller(
                f"the label {examples[0]} lies wildly far from the others{others}. If that is a "
                "mistake, revise it or take it back"
            )


def _for_a_panel(encoder: Encoder) -> Encoder:
    encoder.max_categories = MAX_CATEGORIES
    encoder.warns = True
    return encoder
