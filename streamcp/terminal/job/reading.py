"""The one way in which a job's commands open a table: by the options, and by a state's form."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamcp.files.sources import wide
from streamcp.files.sources.cells import fold
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.columns.carrying import carry_over, rename_like
from streamcp.files.sources.form import TableForm
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.reader import Purpose, TableReader
from streamcp.files.sources.text_table import TextTable
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.naming import find_all, spelled
from streamcp.terminal.job.remembering import completed, remembered
from streamcp.terminal.options import TableOptions, split_lists, split_names


@contextmanager
def open_reader(
    file: Path,
    options: TableOptions,
    keys: KeyOptions,
    form: TableForm | None,
    *,
    bounds: tuple[float, float] | None,
    purpose: Purpose,
) -> Iterator[TableReader]:
    """Open a table, and refuse options that contradict the state. The given form is not changed.

    Args:
        form, bounds: those of the state and its model, if there is one.
        purpose: `history` is the table of `forecast`, and `future` that of its next steps. `rows`
            is that of `predict`, which may lack the label if there is a state. `labels` is that of
            `learn`, which needs only the id and the label, if there is an id.
    """
    if purpose == "future":
        if form is None or form.columns is None or form.is_wide:
            raise ValueError("a wide table has no features, so it takes no --future")
        options = replace(options, drop=(), text=(), features=(), sheet=None, skip_lines=())
        keys = KeyOptions(date_order=keys.date_order)
    options = completed(options, form, bounds)
    if purpose == "history" and not (options.bounds or options.stages):
        options = replace(options, bounds=(-math.inf, math.inf))
    held = deepcopy(form)
    with _opened(file, options, keys, held) as (table, options, memory):
        if isinstance(table, wide.MeltedTable):
            keys = replace(keys, time=tuple(table.time), series=tuple(table.series))
        earlier = held and deepcopy(held.columns)
        needed = _needed(held, purpose)
        if earlier:
            rename_like(earlier, table, by_position=not table.has_header, only=needed)
        elif held:
            _rename_for_program(table, held, keys, purpose)
        needs_label = purpose == "history" or (purpose == "labels" and not table.is_open_ended)
        if needs_label and not options.count:
            table.target = table.find(table.target)
        columns = options.columns(table)
        spare: list[str] = []
        if held and earlier:
            needed = [*held.time, *held.series] if purpose == "future" else needed
            spare = _carry_over(held, earlier, columns, table, needed, purpose)
        now = _agreed_form(held, keys, table)
        if bounds and tuple(columns.bounds) != tuple(bounds):
            low, high = bounds
            raise ValueError(f"--bounds contradicts the state, which has --bounds {low:g} {high:g}")
        if not now.time:
            options.require_no_time_format()
            if options.count:
                raise ValueError("--count needs --time, to know which rows to add up")
        features = _features(options, table, columns, is_first=not earlier)
        if purpose in ("history", "rows"):
            now.columns = columns
            now.options = memory
            now.is_wide = isinstance(table, wide.MeltedTable)
            now.counts_rows = options.count
            now.names_features |= features is not None
        elif not now.options:
            now.options = {"target": columns.target}
        if purpose == "history" and keys.date_order:
            now.date_order = keys.date_order
        yield TableReader(
            table,
            columns,
            now,
            purpose,
            out_of_bounds="skip" if purpose == "future" else options.out_of_bounds or "error",
            features=None if needed else features,
            spare=spare,
            date_order=keys.date_order,
            is_first=not earlier,
        )


@contextmanager
def _opened(
    file: Path, options: TableOptions, keys: KeyOptions, form: TableForm | None
) -> Iterator[tuple[TextTable, TableOptions, dict[str, Any]]]:
    """The table in its long form, the options for its columns, and what a state is to remember.

    A state that has read a wide table takes any later one for wide that lacks the label's column.
    """
    before = form.options if form else {}
    has_columns = bool(form and form.columns)
    known = list(form.columns.columns if form.columns else form.id_columns) if form else []
    may_be_wide = keys.wide or "wide" in before
    if may_be_wide:
        options = replace(options, target=options.target or wide.LABEL)
    if may_be_wide or options.count:
        known += [*keys.time, *keys.series, *split_lists([*keys.time, *keys.series])]
    if (form or may_be_wide or options.count) and not has_columns:
        known.append(str(options.target))
    layout = options.layout(known, before.get("skipped", []))
    if may_be_wide:
        layout = replace(layout, most_columns=wide.MAX_COLUMNS)
    memory = remembered(options, before) | {"skipped": layout.skipped}
    if may_be_wide:  # This holds the columns that were dropped, which the long table lacks.
        memory["wide"] = before.get("wide", [])
    with open_table(file, layout) as table:
        has_label = fold(layout.target) in map(fold, table.names)
        if keys.wide and has_label:
            raise ValueError(
                f"with --wide, --target is a new name for the labels, but {layout.target!r} is a "
                "column: give another name, or leave out --wide"
            )
        if has_label or not may_be_wide:
            yield table, options, memory
            return
        if options.count or options.features:
            raise ValueError("a wide table has only labels, so it takes no --count or --features")
        dropped = table.all_called(split_names(options.drop, table.names))
        memory["wide"] = list(dict.fromkeys([*memory["wide"], *dropped]))
        time = split_names(keys.time, table.names) or (form.time if form else ())
        series = split_names(keys.series, table.names) or (form.series if form else ())
        long = wide.MeltedTable(table, layout.target, time, series, memory["wide"])
        # Two columns are two series, even if their names differ only in case.
        text = tuple(long.series) if long.has_series_across else options.text
        yield long, replace(options, drop=(), text=text), memory


def _needed(form: TableForm | None, purpose: Purpose) -> list[str] | None:
    """The columns that a table of labels needs. Without ids, a label finds its round by all."""
    if purpose != "labels" or form is None or form.columns is None or not form.id_columns:
        return None
    return [*form.id_columns, *filter(None, [form.target])]


def _rename_for_program(
    table: TextTable, form: TableForm, keys: KeyOptions, purpose: Purpose
) -> None:
    """Give the columns that place a row the names that a program's model knows them by."""
    placing = *form.id, *form.time, *form.series
    needed = placing if purpose != "labels" else () if keys.id else form.id_columns
    names = {table.find(name): name for name in needed}
    for name in placing:
        with suppress(ValueError):
            names[table.find(name)] = name
    table.rename(names)


def _carry_over(
    form: TableForm,
    earlier: Columns,
    columns: Columns,
    table: TextTable,
    needed: Collection[str] | None,
    purpose: Purpose,
) -> list[str]:
    """Go on from the earlier table. Returns the columns that a table of labels has to spare."""
    if needed is None:
        carry_over(earlier, columns, table, drops_new=form.names_features)
        return []
    unread = [*earlier.of_kind("label", "dropped"), *columns.of_kind("dropped"), *needed]
    others = [name for name in earlier.columns if name in table.names and name not in unread]
    if purpose == "future":
        for name in needed:
            table.expect(name)
    carry_over(earlier, columns, table, [*needed, *others])
    return [name for name in columns.columns if name not in needed] if purpose == "labels" else []


def _agreed_form(held: TableForm | None, keys: KeyOptions, table: TextTable) -> TableForm:
    """A model that a program made leaves the id to be chosen."""
    given = {name: find_all(getattr(keys, name), table) or () for name in ("time", "series", "id")}
    if len(given["time"]) > 4:
        raise ValueError("--time takes a time, a date and an hour, or year, month, day and hour")
    if held is None:
        return TableForm(given["time"], given["series"], given["id"])
    if held.columns is None:
        held.id = held.id or given["id"]
    for name, before in (("time", held.time), ("series", held.series), ("id", held.id_columns)):
        is_same = set(given[name]) == set(before) if name == "id" else given[name] == before
        if given[name] and not is_same:
            raise ValueError(
                f"{spelled(name, given[name])} contradicts the state, which has "
                f"{spelled(name, before or None)}"
            )
    return held


def _features(
    options: TableOptions, table: TextTable, columns: Columns, *, is_first: bool
) -> list[str] | None:
    """Those that --features names. What else a counted row holds is not known of the next ones."""
    if not options.features:
        return [] if options.count and is_first else None
    features = options.feature_names(table)
    for name in features:
        if name in columns.of_kind("label", "dropped"):
            raise ValueError(f"--features names {name!r}, which is the label or has been dropped")
    return features
