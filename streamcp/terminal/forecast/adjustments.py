"""The table of --adjust, read as planners type it."""

import datetime as dt
import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from streamcp.data.roles import Roles
from streamcp.data.spans import named_period
from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.cells import fold, tidy
from streamcp.files.sources.columns import Values
from streamcp.files.sources.columns.column import Column
from streamcp.files.sources.columns.passes import drafts
from streamcp.files.sources.form import TableForm, TimeForm
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.keys import SeriesColumn
from streamcp.files.sources.periods import year_and_number
from streamcp.files.sources.text_table import TextTable
from streamcp.files.sources.time_format import TimeFormat
from streamcp.files.sources.time_reader import TimeReader
from streamcp.forecasting.panel.adjustments.lines import (
    ADD,
    FACTOR,
    REASON,
    UNTIL,
    Adjustment,
    adjustment_columns,
    check_columns,
    read_adjustments,
)
from streamcp.terminal.options import TableOptions


def read_adjustment_file(
    file: Path, options: TableOptions, form: TableForm, roles: Roles
) -> list[Adjustment]:
    """Read it with the history's encoding, separator, decimal mark and form of dates."""
    options = TableOptions(
        target=FACTOR,
        bounds=(-math.inf, math.inf),
        encoding=options.encoding,
        separator=options.separator,
        decimal=options.decimal,
    )
    known = [*map(str, adjustment_columns(roles)), *form.time]
    try:
        with open_table(file, options.layout(known)) as table:
            spelled = {fold(name): name for name in known}
            table.rename({name: spelled.get(fold(name), name) for name in table.names})
            check_columns([name for name in table.named if name not in form.time], roles)
            lines = list(_lines(table, options, form, roles))
    except ValueError as error:
        # The reader goes on to advise options, which describe the history and not this table.
        cause = str(error).partition(": correct ")[0]
        raise ValueError(f"{file}: {cause}") from None
    return read_adjustments(((f"line {line} of {file}", row) for line, row in lines), roles)


def _lines(
    table: TextTable, options: TableOptions, form: TableForm, roles: Roles
) -> Iterator[tuple[int, dict[Hashable, Any]]]:
    """The number of each line, and its values under the names that the model knows."""
    others = tuple(name for name in table.names if name not in (FACTOR, ADD))
    columns = replace(options, drop=others).columns(table)
    is_in_parts = len(form.time) > 1 and not set(form.time).isdisjoint(table.names)
    times = _Times(table, form, form.time if is_in_parts else (str(roles.time_column),))
    ends = _Times(table, form, (UNTIL,))
    for draft in drafts(table, columns, "error"):
        values = columns.accept(draft)
        block = values.block
        cells: dict[Hashable, list[Any]] = {
            roles.time_column: times.read(block),
            UNTIL: ends.read(block),
            REASON: list(map(tidy, block.column(REASON).tolist())),
            FACTOR: _numbers(values, FACTOR, values.labels),
            ADD: _numbers(values, ADD, values.features.get(ADD, np.full(len(block), np.nan))),
        }
        for name in roles.key_columns:
            keys, codes = SeriesColumn(Column(declared_text=True)).read(block.column(str(name)))
            cells[name] = [keys[code] for code in codes.tolist()]
        for line, *row in zip(block.lines.tolist(), *cells.values(), strict=True):
            yield line, dict(zip(cells, row, strict=True))


def _numbers(values: Values, name: str, numbers: np.ndarray) -> list[Any]:
    """A percentage stays text, and so is refused: `10%` could mean a tenth, or a tenth more."""
    pairs = zip(values.block.column(name).tolist(), numbers.tolist(), strict=True)
    return [tidy(text) if "%" in text else number for text, number in pairs]


class _Times:
    """Reads the columns of one time. A period's name stays text, and a date stays a whole day."""

    def __init__(self, table: TextTable, form: TableForm, names: tuple[str, ...]) -> None:
        self._names = names
        self._is_dated = bool(form.time and form.is_dated)
        self._counts_months = form.period in (None, "month")
        codes = form.options.get("time_format")
        self._format = TimeFormat(codes) if codes and codes != "auto" else None
        time_form = TimeForm(names, is_dated=self._is_dated)
        time_form.learn_from(form)
        self._reader = TimeReader(time_form, table)

    def read(self, block: TextBlock) -> list[Any]:
        spellings, firsts, codes = block.distinct(self._names)
        found = []
        for cells, first in zip(spellings, firsts.tolist(), strict=True):
            try:
                found.append(self._time(tuple(cell for cell in cells if tidy(cell))))
            except ValueError as error:
                raise block.fault(first, self._names[0], error) from None
        return [found[code] for code in codes.tolist()]

    def _time(self, cells: tuple[str, ...]) -> Any:
        text = " ".join(map(tidy, cells))
        if not text:
            return None
        time: Any = self._format and self._format.read(text)
        is_plain = self._counts_months or not (len(cells) > 1 or year_and_number(text, ""))
        if not time and self._is_dated and is_plain and named_period(text, 2000):
            return text
        time = time or self._reader.time_of(cells)
        has_clock = ":" in text or len(cells) in (2, 4) or not isinstance(time, dt.datetime)
        return time if has_clock or time.time() != dt.time() else time.date()
