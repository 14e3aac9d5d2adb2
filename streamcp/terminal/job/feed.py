"""A table, opened for a state: its records as the ledger's entries."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from streamcp.files.saved.horizon_state import HorizonState
from streamcp.files.saved.state import State
from streamcp.files.sources.cells import fold
from streamcp.files.sources.columns import Columns, OutOfBounds, Reading
from streamcp.files.sources.columns.carrying import carry_over, rename_like
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.key_columns import KeyColumns
from streamcp.files.sources.table import Record, Table
from streamcp.job.entries import Entry
from streamcp.terminal.job.options import KeyOptions, ModelOptions
from streamcp.terminal.job.settings import check_agreement, new_state, read_settings
from streamcp.terminal.options import TableOptions

# What `Columns` does not remember of the options for a table.
REMEMBERED = ("stages", "out_of_bounds", "no_header", "separator", "encoding")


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
        self.state.key_columns.date_order = (
            self.state.key_columns.date_order or self.key_columns.date_order
        )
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
    options, earlier = completed(options, saved), saved and saved.columns
    layout = options.layout(
        _known_names(saved, options), saved.reading.get("skipped", []) if saved else []
    )
    only = _needed_for_labels(saved) if saved and labels_only else None
    with open_table(file, layout) as table:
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
        if labels_only:
            state.reading = state.reading or {"target": columns.target}
        else:
            reading = {name: getattr(options, name) for name in REMEMBERED}
            # A later part of a file may lack the header without the next file's lacking it too.
            reading["no_header"] = state.reading.get("no_header", options.no_header)
            state.columns, state.reading = columns, reading | {"skipped": layout.skipped}
        key_columns = replace(
            state.key_columns, date_order=names.date_order or state.key_columns.date_order
        )
        yield Feed(table, columns, key_columns, state, options.out_of_bounds)


def completed(options: TableOptions, saved: State | HorizonState | None) -> TableOptions:
    """The options, with the state's in place of those that were left out."""
    if saved is None:
        return options
    remembered = {name: saved.reading[name] for name in REMEMBERED if name in saved.reading}
    if not options.stages:
        remembered["bounds"] = tuple(saved.model.bounds)
    options = replace(options, **{n: v for n, v in remembered.items() if not getattr(options, n)})
    if saved.columns is None:
        return replace(options, target=options.target or saved.reading.get("target"))
    target = saved.columns.target
    position = str(list(saved.columns.columns).index(target) + 1)
    if (
        options.no_header
        and options.target
        and fold(options.target) not in (fold(target), position)
    ):
        raise ValueError(f"--target contradicts the state, whose label is column {position}")
    return replace(options, target=target if options.no_header else options.target or target)


def _known_names(saved: State | None, options: TableOptions) -> list[str]:
    if saved is None:
        return []
    return (
        list(saved.columns.columns)
        if saved.columns
        else [str(options.target), *saved.key_columns.id_columns]
    )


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
