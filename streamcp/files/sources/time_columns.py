"""The columns that hold a row's time. What one cell leaves open, the rest of the file settles."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

from streamcp._fields import SavedAsArguments
from streamcp.files.sources.cells import StoredDuration, StoredTime, tidy
from streamcp.files.sources.centuries import first_year_for, in_century
from streamcp.files.sources.moments import (
    Dash,
    DateOrder,
    Readings,
    has_short_year,
    read_moment,
    why_unread,
)
from streamcp.files.sources.periods import (
    Period,
    period_named,
    period_of_cells,
    period_shown,
    spans_two_years,
    spelled_period,
    year_and_number,
)
from streamcp.files.sources.table import Record, Table

Cells = tuple[str, ...]

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_FORM = ("date_order", "is_dated", "period", "dash", "first_year")
_STEP = re.compile(r"-?\d{1,5}(\.0+)?")


@dataclass
class TimeColumns(SavedAsArguments):
    """Reads times, and remembers their form. Each part of that is None until a time has shown it.

    Attributes:
        time: the columns.
        date_order: that of day, month and year.
        is_dated: False if the times are whole numbers that count steps.
        period: what the number after a year counts.
        dash: whether one as in `04:00-05:00` makes a span or an offset from UTC.
        first_year: of the hundred that a year of two digits may mean.
    """

    time: tuple[str, ...] = ()
    _: KW_ONLY
    date_order: DateOrder | None = None
    is_dated: bool | None = None
    period: Period | None = None
    dash: Dash | None = None
    first_year: int | None = None
    _first_periods: set[str] = field(default_factory=set, init=False, repr=False, compare=False)
    _has_sought_order: bool = field(default=False, init=False, repr=False, compare=False)

    saved_arguments: ClassVar[tuple[str, ...]] = ("time", *_FORM)
    years_are_steps: ClassVar[bool] = False

    def learn_form(self, other: "TimeColumns") -> None:
        """Take what is not yet known from the reader of another table."""
        for name in _FORM:
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))

    def time_of(self, record: Record, table: Table) -> dt.datetime | int:
        """A moment or a step. The first time decides which they are."""
        text = " ".join(self._cells(record))
        if self.is_dated is None:  # Five digits are a spreadsheet's date.
            is_step = re.fullmatch(r"-?\d{1,4}(\.0+)?", text) and not table.time_format
            is_year = read_moment((text.partition(".")[0],)) and not self.years_are_steps
            self.is_dated = bool(is_year or not is_step)
        if self.is_dated:
            return self.moment_of(record, table)
        if not _STEP.fullmatch(text):
            raise self._refusal(record, "is not a whole number, as the times before it were")
        return int(float(text))

    def moment_of(self, record: Record, table: Table) -> dt.datetime:
        cells = self._cells(record)
        if not any(cells):
            raise self._refusal(record, "is empty")
        if table.time_format and not self._is_stored(record):
            if moment := table.time_format.read(" ".join(cells)):
                is_short = table.time_format.has_short_year
                return self._in_century(moment, record, table) if is_short else moment
            raise self._refusal(
                record,
                f"does not fit --time-format {table.time_format.codes!r:.60}: correct it, or give "
                "this file's format, which is `auto` for the usual ones",
            )
        cells = self._year_first(cells)
        if len(cells) > 1 and re.fullmatch(r"\d{4} \d{1,3}", " ".join(cells[:2])):
            cells = self._with_period(cells, record, table)
        elif len(cells) == 1 and (pair := year_and_number(cells[0], self.time[0])):
            cells = (self._as_period(cells[0], pair, record, table),)
        readings = self._readings(cells, record, table)
        moment = readings[None] if None in readings else self._in_order(readings, record, table)
        return self._in_century(moment, record, table) if has_short_year(cells) else moment

    def _cells(self, record: Record) -> Cells:
        return tuple(_text(record.cells.get(name, "")) for name in self.time)

    def _year_first(self, cells: Cells) -> Cells:
        """Only its name tells a year in the second place from a time of day, such as 2030."""
        return cells[::-1] if len(cells) == 2 and self.time[1].lower() in ("year", "yr") else cells

    def _is_stored(self, record: Record) -> bool:
        """Whether the file itself holds a date, which has no format."""
        return all(isinstance(record.cells.get(name), StoredTime) for name in self.time)

    def _all_cells(self, table: Table) -> Iterator[Cells]:
        """Those of a stored file, from its start. A fault is named when it is reached in turn."""
        if table.reopen:
            with table.reopen() as again, suppress(ValueError):
                again.names = table.names
                yield from map(self._cells, again)

    def _with_period(self, cells: Cells, record: Record, table: Table) -> Cells:
        named = period_named(column := self._year_first(self.time)[1])
        if len(cells) > 2:
            if named in (None, "month"):
                return cells
            raise self._refusal(record, f"has a {named} and more: give its form with --time-format")
        all_cells = map(self._year_first, self._all_cells(table))
        period = self.period = named or self.period or period_shown(all_cells)
        if period is None:
            raise self._refusal(
                record,
                "may be a month, a quarter or a week of that year: call the column "
                f"{column!r} month, quarter or week, or use --time-format '%Y %m' or '%G %V'",
            )
        if not read_moment(spelled := (spelled_period(cells[0], cells[1], period),)):
            raise self._refusal(record, f"is no {period} of that year")
        return spelled

    def _as_period(self, text: str, pair: tuple[str, str], record: Record, table: Table) -> str:
        """One cell with a year and a number, in a form that says what the number counts."""
        (column,) = self.time
        if self.period is None:
            texts = {text, *(cells[0] for cells in self._all_cells(table))}
            self.period = period_of_cells({t for t in texts if year_and_number(t, column)}, column)
            self._first_periods.add(text)
        if self.period == "month" and not period_named(column):
            self._check_months(text, record)
            return text
        if not read_moment((spelled := spelled_period(*pair, self.period),)):
            kind = "fiscal year" if self.period == "year" else f"{self.period} of that year"
            raise self._refusal(record, f"is no {kind}, which the column's times are taken for")
        return spelled

    def _check_months(self, text: str, record: Record) -> None:
        """Nothing has said that they are months, and a pipe's first time cannot show it."""
        firsts = self._first_periods
        if len(firsts) == 1:  # It is empty if a state has settled the matter.
            firsts.add(text)
        if len(firsts) == 2 and all(map(spans_two_years, firsts)):
            cause = "may be a month or a fiscal year: call the column month or year"
            raise self._refusal(record, cause)
        if not read_moment((text,)):
            raise self._refusal(
                record,
                "cannot be read as a year and its month: if it is a week, call the column week, "
                "or else give its form with --time-format",
            )

    def _in_century(self, moment: dt.datetime, record: Record, table: Table) -> dt.datetime:
        if self.first_year is None:
            self.first_year = first_year_for({moment.year, *self._short_years(table)})
        if self.first_year is not None:
            year = in_century(moment.year, self.first_year)
            # A numbered week falls on other days in another century.
            if year == moment.year or not (table.time_format and table.time_format.has_weeks):
                with suppress(ValueError):  # 1900 had no leap day.
                    return moment.replace(year=year)
        raise self._refusal(record, "may be in either of two centuries: write the years in full")

    def _short_years(self, table: Table) -> Iterator[int]:
        """Those of a stored file's times that are written with two digits, in any century."""
        for cells in self._all_cells(table):
            if table.time_format:
                if moment := table.time_format.read(" ".join(cells)):
                    yield moment.year
            elif has_short_year(cells):
                readings = read_moment(cells, self.dash or "offset")
                if moment := readings.get(None) or readings.get(self.date_order):
                    yield moment.year

    def _readings(self, cells: Cells, record: Record, table: Table) -> Readings:
        if self.dash is None and read_moment(cells, "span") != read_moment(cells, "offset"):
            self.dash = self._dash(cells, record, table)
        if readings := read_moment(cells, self.dash or "offset"):
            return readings
        if read_moment(cells, "span") or read_moment(cells, "offset"):
            kind = "a span of hours" if self.dash == "span" else "an offset from UTC"
            cause = f"does not end in {kind}, as other times did: give its form with --time-format"
            raise self._refusal(record, cause)
        raise self._refusal(record, why_unread(" ".join(cells)))

    def _dash(self, cells: Cells, record: Record, table: Table) -> Dash:
        """The first time that can be read in only one way decides."""
        if dash := _only_dash(cells) or next(
            filter(None, map(_only_dash, self._all_cells(table))), None
        ):
            return dash
        if len(cells) > 1:  # ISO 8601 has an offset only in the date's own cell.
            return "span"
        moment = next(iter(read_moment(cells, "offset").values()))
        length = -(moment.utcoffset() or dt.timedelta()) - dt.timedelta(hours=moment.hour)
        if re.search(r"\dT\d", cells[0]) or length.seconds > 1.5 * 3600:
            return "offset"
        raise self._refusal(
            record,
            "may end in a span of hours or in an offset from UTC: say which with --time-format, "
            "in which the time ends in %H:%M-%H:%M or in %H:%M%z",
        )

    def _in_order(self, readings: Readings, record: Record, table: Table) -> dt.datetime:
        if self.date_order is None:
            self.date_order = self._only_order(readings, table)
        if self.date_order in readings:
            return readings[self.date_order]
        if self.date_order:
            cause = f"does not have its {_ORDERS[self.date_order]}, as other dates had: "
            raise self._refusal(record, cause + "name this file's order with --date-order")
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        choices = (f"{order} if it is {day:%d %B %Y}" for order, day in readings.items())
        raise self._refusal(record, f"is ambiguous: use --date-order {', or '.join(choices)}")

    def _only_order(self, readings: Readings, table: Table) -> DateOrder | None:
        """A stored file is searched, once, for the dates that rule out the other orders."""
        orders = set(readings)
        if len(orders) > 1 and not self._has_sought_order:
            self._has_sought_order = True
            for cells in self._all_cells(table):
                orders = orders.intersection(read_moment(cells, self.dash or "offset")) or orders
                if len(orders) == 1:
                    break
        return orders.pop() if len(orders) == 1 else None

    def _refusal(self, record: Record, cause: str) -> ValueError:
        text = " ".join(record.cells.get(name, "") for name in self.time)
        return record.fault(self.time[0], f"{text!r:.60} {cause}")


def _text(cell: str) -> str:
    if isinstance(cell, StoredDuration):  # A sheet holds the hour 24:00 as a length of time.
        minutes, seconds = divmod(round(float(cell)), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    text = tidy(cell)  # A column of whole numbers that once had a gap is written as floats.
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def _only_dash(cells: Cells) -> Dash | None:
    is_span, is_offset = bool(read_moment(cells, "span")), bool(read_moment(cells, "offset"))
    return None if is_span == is_offset else "span" if is_span else "offset"
