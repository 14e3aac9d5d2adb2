"""The columns that hold a row's time. What one cell leaves open, the rest of the file settles."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import read_time
from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.cells import StoredDuration, StoredTime, tidy
from streamcp.files.sources.centuries import first_year_for, in_century
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.form import TimeForm
from streamcp.files.sources.moments import (
    Dash,
    DateOrder,
    Readings,
    has_short_year,
    read_moment,
    why_unread,
)
from streamcp.files.sources.periods import (
    period_named,
    period_of_cells,
    period_shown,
    spans_two_years,
    spelled_period,
    year_and_number,
)
from streamcp.files.sources.text_table import TextTable

Cells = tuple[str, ...]

MAX_REMEMBERED = 200_000
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_STEP = re.compile(r"-?\d{1,5}(\.0+)?")


class TimeReader:
    """Reads times, and completes their form as they show it.

    Args:
        years_are_steps: whether a first time such as 2030 counts steps, and is no year.
    """

    def __init__(self, form: TimeForm, table: TextTable, *, years_are_steps: bool = False) -> None:
        self.form = form
        self._table = table
        self._format = table.time_format
        self._years_are_steps = years_are_steps
        self._first_periods: set[str] = set()
        self._has_sought_order = False
        self._clocks: dict[Cells, tuple[float, float]] = {}

    def read(self, block: TextBlock, faults: Faults) -> Floats:
        """Each row's wall clock and offset. If one is at fault, the later ones are NaN."""
        clocks = np.full((len(block), 2), np.nan)
        if self.form.is_dated and len(self.form.time) == 1 and not self._format:
            column = block.column(self.form.time[0])
            clocks = column.vocabulary.plain_times()[column.codes]
        rows = np.flatnonzero(np.isnan(clocks[: faults.n_good, 0]))
        times = TextBlock(block.lines, {name: block.column(name) for name in self.form.time})
        spellings, firsts, codes = times[rows].distinct(self.form.time)
        if len(self._clocks) > MAX_REMEMBERED:
            self._clocks.clear()
        found = np.full((len(spellings), 2), np.nan)
        for code, cells in enumerate(spellings):
            try:
                if cells not in self._clocks:
                    self._clocks[cells] = read_time(self.time_of(cells))
            except ValueError as error:
                faults.note_cell(int(rows[firsts[code]]), self.form.time[0], error)
                break
            found[code] = self._clocks[cells]
        clocks[rows] = found[codes]
        return clocks

    def time_of(self, written: Cells) -> dt.datetime | int:
        """A moment or a step, from the cells of one row. The first time decides which they are."""
        cells = tuple(map(_text, written))
        text = " ".join(cells)
        is_dated = self.form.is_dated
        if is_dated is None:  # Five digits are a spreadsheet's date.
            is_step = re.fullmatch(r"-?\d{1,4}(\.0+)?", text) and not self._format
            is_year = read_moment((text.partition(".")[0],)) and not self._years_are_steps
            is_dated = bool(is_year or not is_step)
        try:
            time = self._moment(cells, written) if is_dated else _step(text)
        except ValueError as cause:
            raise ValueError(f"{' '.join(written)!r:.60} {cause}") from None
        self.form.is_dated = is_dated
        return time

    def _moment(self, cells: Cells, written: Cells) -> dt.datetime:
        if not any(cells):
            raise ValueError("is empty")
        # A date that the file stores as one has no format.
        if self._format and not all(isinstance(cell, StoredTime) for cell in written):
            if moment := self._format.read(" ".join(cells)):
                return self._in_century(moment) if self._format.has_short_year else moment
            raise ValueError(
                f"does not fit --time-format {self._format.codes!r:.60}: correct it, or give "
                "this file's format, which is `auto` for the usual ones"
            )
        cells = self._year_first(cells)
        if len(cells) > 1 and re.fullmatch(r"\d{4} \d{1,3}", " ".join(cells[:2])):
            cells = self._with_period(cells)
        elif len(cells) == 1 and (pair := year_and_number(cells[0], self.form.time[0])):
            cells = (self._as_period(cells[0], pair),)
        readings = self._readings(cells)
        moment = readings[None] if None in readings else self._in_order(readings)
        return self._in_century(moment) if has_short_year(cells) else moment

    def _year_first(self, cells: Cells) -> Cells:
        """Only its name tells a year in the second place from a time of day, such as 2030."""
        return (
            cells[::-1]
            if len(cells) == 2 and self.form.time[1].lower() in ("year", "yr")
            else cells
        )

    def _all_cells(self) -> Iterator[Cells]:
        """A stored file's times, from its start. A fault is named when it is reached in turn."""
        if self._table.reopen:
            with self._table.reopen() as again, suppress(ValueError):
                again.names = self._table.names
                for block in again:
                    for cells in block.distinct(self.form.time)[0]:
                        yield tuple(map(_text, cells))

    def _with_period(self, cells: Cells) -> Cells:
        named = period_named(column := self._year_first(self.form.time)[1])
        if len(cells) > 2:
            if named in (None, "month"):
                return cells
            raise ValueError(f"has a {named} and more: give its form with --time-format")
        all_cells = map(self._year_first, self._all_cells())
        period = self.form.period = named or self.form.period or period_shown(all_cells)
        if period is None:
            raise ValueError(
                "may be a month, a quarter or a week of that year: call the column "
                f"{column!r} month, quarter or week, or use --time-format '%Y %m' or '%G %V'",
            )
        if not read_moment(spelled := (spelled_period(cells[0], cells[1], period),)):
            raise ValueError(f"is no {period} of that year")
        return spelled

    def _as_period(self, text: str, pair: tuple[str, str]) -> str:
        """One cell with a year and a number, in a form that says what the number counts."""
        (column,) = self.form.time
        if self.form.period is None:
            texts = {text, *(cells[0] for cells in self._all_cells())}
            self.form.period = period_of_cells(
                {t for t in texts if year_and_number(t, column)}, column
            )
            self._first_periods.add(text)
        if self.form.period == "month" and not period_named(column):
            self._check_months(text)
            return text
        if not read_moment((spelled := spelled_period(*pair, self.form.period),)):
            kind = (
                "fiscal year" if self.form.period == "year" else f"{self.form.period} of that year"
            )
            raise ValueError(f"is no {kind}, which the column's times are taken for")
        return spelled

    def _check_months(self, text: str) -> None:
        """Nothing has said that they are months, and a pipe's first time cannot show it."""
        firsts = self._first_periods
        if len(firsts) == 1:  # It is empty if a state has settled the matter.
            firsts.add(text)
        if len(firsts) == 2 and all(map(spans_two_years, firsts)):
            cause = "may be a month or a fiscal year: call the column month or year"
            raise ValueError(cause)
        if not read_moment((text,)):
            raise ValueError(
                "cannot be read as a year and its month: if it is a week, call the column week, "
                "or else give its form with --time-format",
            )

    def _in_century(self, moment: dt.datetime) -> dt.datetime:
        if self.form.first_year is None:
            self.form.first_year = first_year_for({moment.year, *self._short_years()})
        if self.form.first_year is not None:
            year = in_century(moment.year, self.form.first_year)
            # A numbered week falls on other days in another century.
            if year == moment.year or not (self._format and self._format.has_weeks):
                with suppress(ValueError):  # 1900 had no leap day.
                    return moment.replace(year=year)
        raise ValueError("may be in either of two centuries: write the years in full")

    def _short_years(self) -> Iterator[int]:
        """Those of a stored file's times that are written with two digits, in any century."""
        for cells in self._all_cells():
            if self._format:
                if moment := self._format.read(" ".join(cells)):
                    yield moment.year
            elif has_short_year(cells):
                readings = read_moment(cells, self.form.dash or "offset")
                if moment := readings.get(None) or readings.get(self.form.date_order):
                    yield moment.year

    def _readings(self, cells: Cells) -> Readings:
        if self.form.dash is None and read_moment(cells, "span") != read_moment(cells, "offset"):
            self.form.dash = self._dash(cells)
        if readings := read_moment(cells, self.form.dash or "offset"):
            return readings
        if read_moment(cells, "span") or read_moment(cells, "offset"):
            kind = "a span of hours" if self.form.dash == "span" else "an offset from UTC"
            cause = f"does not end in {kind}, as other times did: give its form with --time-format"
            raise ValueError(cause)
        raise ValueError(why_unread(" ".join(cells)))

    def _dash(self, cells: Cells) -> Dash:
        """The first time that can be read in only one way decides."""
        if dash := _only_dash(cells) or next(
            filter(None, map(_only_dash, self._all_cells())), None
        ):
            return dash
        if len(cells) > 1:  # ISO 8601 has an offset only in the date's own cell.
            return "span"
        moment = next(iter(read_moment(cells, "offset").values()))
        length = -(moment.utcoffset() or dt.timedelta()) - dt.timedelta(hours=moment.hour)
        if re.search(r"\dT\d", cells[0]) or length.seconds > 1.5 * 3600:
            return "offset"
        raise ValueError(
            "may end in a span of hours or in an offset from UTC: say which with --time-format, "
            "in which the time ends in %H:%M-%H:%M or in %H:%M%z",
        )

    def _in_order(self, readings: Readings) -> dt.datetime:
        if self.form.date_order is None:
            self.form.date_order = self._only_order(readings)
        if self.form.date_order in readings:
            return readings[self.form.date_order]
        if self.form.date_order:
            cause = f"does not have its {_ORDERS[self.form.date_order]}, as other dates had: "
            raise ValueError(cause + "name this file's order with --date-order")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        choices = (f"{order} if it is {day:%d %B %Y}" for order, day in readings.items())
        raise ValueError(f"is ambiguous: use --date-order {', or '.join(choices)}")

    def _only_order(self, readings: Readings) -> DateOrder | None:
        """A stored file is searched, once, for the dates that rule out the other orders."""
        orders = set(readings)
        if len(orders) > 1 and not self._has_sought_order:
            self._has_sought_order = True
            for cells in self._all_cells():
                orders = (
                    orders.intersection(read_moment(cells, self.form.dash or "offset")) or orders
                )
                if len(orders) == 1:
                    break
        return orders.pop() if len(orders) == 1 else None


def _step(text: str) -> int:
    if not _STEP.fullmatch(text):
        raise ValueError("is not a whole number, as the times before it were")
    return int(float(text))


def _text(cell: str) -> str:
    if isinstance(cell, StoredDuration):  # A sheet holds the hour 24:00 as a length of time.
        minutes, seconds = divmod(round(float(cell)), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    text = tidy(cell)  # A column of whole numbers that once had a gap is written as floats.
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def _only_dash(cells: Cells) -> Dash | None:
    is_span = bool(read_moment(cells, "span"))
    is_offset = bool(read_moment(cells, "offset"))
    return None if is_span == is_offset else "span" if is_span else "offset"
