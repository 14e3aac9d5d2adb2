"""A file as the tables that a job takes, with their times, series and ids."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Literal

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.features import Features, objects
from streamcp.data.table import Table
from streamcp.files.sources.batch import Batch
from streamcp.files.sources.block import TextBlock, first_rows
from streamcp.files.sources.columns import Columns, Draft, OutOfBounds, Values
from streamcp.files.sources.columns.column import FEATURES, Kind
from streamcp.files.sources.columns.passes import drafts
from streamcp.files.sources.form import TableForm, TimeForm
from streamcp.files.sources.keys import Keys, SeriesColumn, id_column, joint_keys, time_keys
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.text_table import TextTable
from streamcp.files.sources.time_reader import TimeReader
from streamcp.files.sources.unnamed_dates import refuse_dates, refuse_newest_first, undeclared

Purpose = Literal["history", "rows", "labels", "future"]


class TableReader:
    """Call `claim` if some features have a role, and then `batches` or `read`, once.

    Args:
        features: the only columns to keep as features, if the user named them.
        spare: the columns that are read if they can be, but are not needed.
        date_order: this file's, if the user named it.
        is_first: whether the columns' roles are still open, since no state has read a table.

    Attributes:
        form: what a state is to remember. It is brought up to date as rows are read.
        out_of_bounds: what is done with a label outside the bounds.
        n_out_of_bounds: how many such labels have been read.
    """

    def __init__(
        self,
        table: TextTable,
        columns: Columns,
        form: TableForm,
        purpose: Purpose,
        *,
        out_of_bounds: OutOfBounds,
        features: Collection[str] | None,
        spare: Collection[str],
        date_order: DateOrder | None,
        is_first: bool,
    ) -> None:
        self.form = form
        self.bounds = columns.bounds.low, columns.bounds.high
        self.target = columns.target
        self.is_stored = table.source.is_stored
        self.out_of_bounds = out_of_bounds
        self.n_out_of_bounds = 0
        self.find = table.find
        self.kinds = columns.kinds
        self._table = table
        self._columns = columns
        self._purpose = purpose
        self._features = features
        self._spare = spare
        self._is_first = is_first
        self._has_roles = False
        self._group: str | None = None
        self._series: dict[str, SeriesColumn] = {}
        self._started: set[Hashable] = set()  # The series of a wide table that have had a label.
        self._warned: set[str] = set()
        self._line = 0
        time_form = TimeForm(form.time, date_order=date_order)
        time_form.learn_from(form)
        self._times = TimeReader(time_form, table, years_are_steps=purpose in ("history", "future"))

    @property
    def names(self) -> list[str]:
        return self._table.names

    @property
    def on_quiet(self) -> Callable[[], None] | None:
        """Called once whenever a pipe has been silent for two seconds."""
        return self._table.source.on_quiet

    @on_quiet.setter
    def on_quiet(self, callback: Callable[[], None] | None) -> None:
        self._table.source.on_quiet = callback

    @property
    def progress(self) -> tuple[int, int | None]:
        """The kilobytes of a file that have been read and its size, or a pipe's last line."""
        return self._table.source.kilobytes if self.is_stored else (self._line, None)

    def claim(self, group: str | None = None, forecasts: Iterable[str] = ()) -> None:
        """Give each column its role. Those named here stay features, even if they are in the id."""
        needed = dict.fromkeys(forecasts, "--forecast") | ({group: "--group"} if group else {})
        unusable = [*self._columns.of_kind("label", "dropped"), *self.form.time]
        for name, option in needed.items():
            if name in unusable and name not in self._spare:
                raise ValueError(
                    f"{option} needs a feature, but {name!r} is the label, a time or dropped"
                )
        self._group = group
        self._has_roles = True
        wanted = [*needed, *(self._features or ())]
        self._place_rows(wanted)
        candidates = undeclared(self._columns)
        if self._features is not None:
            self._keep_features(wanted)
        if self._purpose == "history":  # The others are refused for any date, once they are read.
            candidates = [name for name in candidates if name not in undeclared(self._columns)]
        if not self.form.time and self._purpose in ("history", "rows"):
            refuse_newest_first(self._table.sample, candidates)

    def batches(self) -> Iterator[Batch]:
        """Give the rows as they arrive. A bad one is refused once those before it were given."""
        if not self._has_roles:
            self.claim()
        for draft in drafts(self._table, self._columns, self.out_of_bounds, spare=self._spare):
            if len(batch := self._batch(draft)):
                self._line = int(batch.lines[-1])
                yield batch
        if self._purpose == "history" and not self.form.time:
            refuse_dates(self._columns)

    def read(self) -> Batch:
        batches = list(self.batches())
        if not batches:
            none = np.empty(0)
            values = Values(self._table.sample[:0], {}, none, none)
            return self._assembled(values, np.empty((0, 2)), {})
        table = Table.joined([batch.table for batch in batches])
        table.features.names = tuple(self._feature_names())
        return Batch(table, [batch.blocks[0] for batch in batches], self._columns)

    def _place_rows(self, features: Collection[str]) -> None:
        """Take the time, the series and the id out of the features."""
        form = self.form
        kinds: dict[str, Kind] = {n: "key" for n in form.id if self._is_first and n not in features}
        kinds |= dict.fromkeys(form.series, "series")
        kinds |= dict.fromkeys(form.time, "time")
        for name, column in self._columns.columns.items():
            if name not in kinds:
                continue
            if column.kind == "label" or (column.kind == "dropped" and name in form.series):
                raise ValueError(f"{name!r} is the label or is dropped, so it cannot name a row")
            column.kind = kinds[name]
            if name in form.series:
                self._series[name] = SeriesColumn(column)

    def _keep_features(self, wanted: Collection[str]) -> None:
        columns = self._columns
        others = [name for name in columns.of_kind("number", "text") if name not in wanted]
        if others and not self._is_first:
            raise ValueError(
                f"--features contradicts the state, which has the feature {others[0]!r}"
            )
        columns.keep_only(
            [*wanted, *columns.of_kind("label", "time", "series", "key")], self._table
        )

    def _batch(self, draft: Draft) -> Batch:
        block = draft.block
        faults = draft.faults
        form = self.form
        clocks = np.full((len(block), 2), np.nan)
        if form.time and set(form.time) <= set(self._columns.of_kind("time")):
            clocks = self._times.read(block, faults)
            form.learn_from(self._times.form)
            if form.time[0] in self._spare and form.time[0] in faults.by_column:
                clocks[:] = np.nan
        placing = (*form.series, *(form.time if self._has_time_in_id else ()))
        ids = {name: id_column(block, name, faults) for name in form.id if name not in placing}
        for name in [n for n in faults.by_column if n in self._spare and n not in self._warned]:
            self._warned.add(name)
            warn_caller(f"a cell that the labels do not need is unread: {faults.by_column[name]}")
        values = self._columns.accept(draft)
        self.n_out_of_bounds += int(values.is_outside.sum())
        return self._assembled(values, clocks, ids)

    def _assembled(self, values: Values, clocks: Floats, ids: dict[str, np.ndarray]) -> Batch:
        """`clocks` and `ids` may go on past the good rows."""
        block = values.block
        form = self.form
        n_rows = len(block)
        parts = {name: column.read(block.column(name)) for name, column in self._series.items()}
        series: Keys = [None], np.zeros(n_rows, np.int64)
        if form.series and len(parts) == len(form.series):
            series = joint_keys([parts[name] for name in form.series])
        gaps = np.full(n_rows, np.nan)
        columns = {name: values.features.get(name, gaps) for name in self._feature_names()}
        features = Features.of_columns(columns, n_rows, self._group)  # type: ignore[arg-type]
        labels = (
            np.ones(n_rows) if form.counts_rows and self._purpose != "future" else values.labels
        )
        times, offsets = clocks[:n_rows].T.copy()
        table = Table(
            *series, times, offsets, labels, features, is_dated=form.is_dated is not False
        )
        has_ids = form.id or (form.time and self._purpose in ("rows", "labels"))
        if has_ids or self._group:
            keys = ids | {name: objects(keys)[codes] for name, (keys, codes) in parts.items()}
            table.ids = self._ids(table, keys) if has_ids else None
        if self._group:
            groups = (keys | columns).get(self._group, gaps).tolist()
            table.groups = objects(group if group == group else None for group in groups)
        if form.is_wide and self._purpose == "history":
            return self._from_first_labels(table, block)
        return Batch(table, [block], self._columns)

    @property
    def _has_time_in_id(self) -> bool:
        return bool(self.form.time) and set(self.form.time) <= set(self.form.id_columns)

    def _ids(self, table: Table, keys: dict[str, np.ndarray]) -> np.ndarray:
        """A time in several columns is one part of an id."""
        if self._has_time_in_id:
            keys = keys | {self.form.time[0]: time_keys(table.times, table.offsets, table.is_dated)}
        parts = [keys[name][: len(table)] for name in self.form.id_columns if name in keys]
        return parts[0] if len(parts) == 1 else objects(zip(*parts, strict=True))

    def _feature_names(self) -> list[str]:
        """An empty column counts if the table has it and gives it a name."""
        names = enumerate(self._table.names, start=1)
        titled = {name for at, name in names if name != str(at) or not self._table.has_header}
        empty = set(self._columns.of_kind("empty")) - titled
        return [name for name in self._columns.of_kind(*FEATURES) if name not in empty]

    def _from_first_labels(self, table: Table, block: TextBlock) -> Batch:
        """Leave out the blanks that a wide table has before a series starts."""
        labelled = np.flatnonzero(~np.isnan(table.labels))
        starts = np.array([0 if key in self._started else len(table) for key in table.keys], int)
        np.minimum.at(starts, table.codes[labelled], labelled)
        is_kept = np.arange(len(table)) >= starts[table.codes]
        table = table[is_kept]
        firsts, codes = first_rows(table.codes, len(table.keys))
        table.keys = [table.keys[code] for code in table.codes[firsts].tolist()]
        table.codes = codes
        table.positions = None
        self._started.update(table.keys)
        return Batch(table, [block[is_kept]], self._columns)
