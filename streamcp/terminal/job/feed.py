"""A table, opened for a state: its records as the ledger's entries."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from streamcp.files.saved.state import State
from streamcp.files.sources.columns import Columns, OutOfBounds, Reading
from streamcp.files.sources.columns.carrying import carry_over, rename_like
from streamcp.files.sources.key_columns import KeyColumns
from streamcp.files.sources.table import Record, Table
from streamcp.files.sources.unnamed_dates import refuse_newest_first_in, undeclared
from streamcp.files.sources.wide import MeltedTable
from streamcp.job.entries import Entry
from streamcp.terminal.job.opening import open_for_state
from streamcp.terminal.job.options import KeyOptions, ModelOptions
from streamcp.terminal.job.settings import check_agreement, new_state, read_settings
from streamcp.terminal.options import TableOptions


class Feed:
    """Reads records, and counts the labels that were clipped or skipped."""

    def __init__(
        self,
        table: Table,
        columns: Columns,
        key_columns: KeyColumns,
        state: State,
        rule: OutOfBounds | None,
    ) -> None:
        self.table, self.columns, self.key_columns, self.state = table, columns, key_columns, state
        self.out_of_bounds: OutOfBounds = rule or "error"
        self.n_out_of_bounds = 0

    def read(self, record: Record) -> tuple[Entry, Reading]:
        reading = self.columns.read(record, self.out_of_bounds)
        entry = self.key_columns.entry(record, reading, self.columns, self.table)
        self.state.key_columns.learn_form(self.key_columns)
        return entry, reading

    def accept(self, reading: Reading) -> None:
        self.columns.accept(reading)
        self.n_out_of_bounds += reading.out_of_bounds


@contextmanager
def open_feed(
    file: Path,
    options: TableOptions,
    names: KeyOptions,
    wanted: ModelOptions,
    saved: State | None,
    *,
    labels_only: bool = False,
) -> Iterator[Feed]:
    """Nothing has been written yet. A table of labels leaves the state's way of reading alone."""
    earlier = saved and saved.columns
    only = _needed_for_labels(saved) if saved and labels_only else None
    series = [names.series] if names.series else []
    opened = open_for_state(file, options, saved, names.wide, names.time, series)
    with opened as (table, options, reading):
        if isinstance(table, MeltedTable):
            names = _placed_by(table, names)
        if earlier:
            rename_like(earlier, table, by_position=not table.has_header, only=only)
        elif saved and not (labels_only and names.id):
            table.rename(
                {table.find(name): name for name in _placing(saved.key_columns, labels_only)}
            )
        if labels_only and not table.is_open_ended:
            table.find(table.target)
        columns = options.columns(table)
        if earlier:
            carry_over(earlier, columns, table, only)
        settings = read_settings(wanted, names, table)
        state = saved if saved and earlier else new_state(settings, columns, saved)
        check_agreement(settings, state, columns)
        if not state.key_columns.time:
            options.require_no_time_format()
        if not (state.key_columns.time or labels_only):
            refuse_newest_first_in(table.sample, undeclared(columns))
        if labels_only:
            state.reading = state.reading or {"target": columns.target}
        else:
            # A later part of a file may lack the header without the next file's lacking it too.
            reading["no_header"] = state.reading.get("no_header", reading["no_header"])
            state.columns, state.reading = columns, reading
        key_columns = replace(
            state.key_columns, date_order=names.date_order or state.key_columns.date_order
        )
        yield Feed(table, columns, key_columns, state, options.out_of_bounds)


def _placed_by(table: MeltedTable, names: KeyOptions) -> KeyOptions:
    if len(table.series) > 1:
        raise ValueError(
            f"one column names the series, but {table.series[0]!r} and {table.series[1]!r} are "
            "no times: choose with --series, and leave out the other with --drop"
        )
    return replace(names, time=tuple(table.time), series=next(iter(table.series), None))


def _placing(key_columns: KeyColumns, labels_only: bool) -> Collection[str]:
    """The columns that a table needs for a model that a program made."""
    if labels_only:
        return key_columns.id_columns
    return [*key_columns.id, *key_columns.time, *filter(None, [key_columns.series])]


def _needed_for_labels(state: State) -> Collection[str] | None:
    """Without ids, a label finds its round by all the row's features."""
    if state.columns is None or not state.key_columns.id_columns:
        return None
    return [*state.key_columns.id_columns, state.columns.target]
