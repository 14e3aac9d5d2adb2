"""A table, opened with the options that were given and those that a state remembers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamcp.files.saved.horizon_state import HorizonState
from streamcp.files.saved.state import State
from streamcp.files.sources import wide
from streamcp.files.sources.cells import fold
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.table import Table
from streamcp.terminal.options import TableOptions, split_lists, split_names

# What `Columns` does not remember of the options for a table.
REMEMBERED = ("stages", "out_of_bounds", "no_header", "separator", "encoding", "time_format")

Saved = State | HorizonState | None


@contextmanager
def open_for_state(
    file: Path,
    options: TableOptions,
    saved: Saved,
    is_wide: bool,
    time: Sequence[str],
    series: Sequence[str],
) -> Iterator[tuple[Table, TableOptions, dict[str, Any]]]:
    """The table in its long form, the options for its columns, and what a state is to remember.

    A state that has read a wide table takes any later one for wide that lacks the label's column.
    """
    before = saved.reading if saved else {}
    options, known = completed(options, saved), _known_names(saved)
    may_be_wide = is_wide or "wide" in before
    if may_be_wide:
        options = replace(options, target=options.target or wide.LABEL)
        known += [*time, *series, *split_lists([*time, *series])]
    if saved or may_be_wide:
        known += [] if saved and saved.columns else [str(options.target)]
    layout = options.layout(known, before.get("skipped", []))
    if may_be_wide:
        layout = replace(layout, most_columns=wide.MAX_COLUMNS)
    reading = {name: getattr(options, name) for name in REMEMBERED} | {"skipped": layout.skipped}
    if may_be_wide:  # This holds the columns that were dropped, which the long table lacks.
        reading["wide"] = before.get("wide", [])
    with open_table(file, layout) as table:
        has_label = fold(layout.target) in map(fold, table.names)
        if is_wide and has_label:
            raise ValueError(
                f"with --wide, --target is a new name for the labels, but {layout.target!r} is a "
                "column: give another name, or leave out --wide"
            )
        if has_label or not may_be_wide:
            yield table, options, reading
            return
        dropped = [*map(table.find, split_names(options.drop, table))]
        reading["wide"] = list(dict.fromkeys([*reading["wide"], *dropped]))
        held_time, held_series = _placing(saved)
        long = wide.MeltedTable(
            table,
            layout.target,
            split_names(time, table) or held_time,
            split_names(series, table) or held_series,
            reading["wide"],
        )
        # Two columns are two series, even if their names differ only in case.
        text = tuple(long.series) if long.has_series_across else options.text
        yield long, replace(options, drop=(), text=text), reading


def completed(options: TableOptions, saved: Saved) -> TableOptions:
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


def _known_names(saved: Saved) -> list[str]:
    if saved and saved.columns:
        return list(saved.columns.columns)
    return list(saved.key_columns.id_columns) if isinstance(saved, State) else []


def _placing(saved: Saved) -> tuple[Sequence[str], Sequence[str]]:
    """The state's columns for the time, and for the series."""
    if isinstance(saved, State):
        keys = saved.key_columns
        return keys.time, () if keys.series is None else (keys.series,)
    return (saved.layout.time, saved.layout.series) if saved else ((), ())
