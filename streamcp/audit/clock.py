"""From the times of rows to rounds: the rows of one time are one round."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp._text import warn_caller
from streamcp.audit.inputs import as_array
from streamcp.data.cells import is_missing, is_pandas
from streamcp.data.times import DAY, as_datetime, read_time

Reckoning = Literal["rows", "numbers", "dates"]
_GIVEN = {"rows": "no times", "numbers": "numbers as times", "dates": "dates as times"}
_GOLDEN = (math.sqrt(5) - 1) / 2


class Clock(NamedTuple):
    """How an audit tells the time, which its first rounds decide, and the latest that it played.

    That is an instant, and `offset` is how far its wall clock was ahead.
    """

    reckoning: Reckoning | None = None
    latest: float = -math.inf
    offset: float = 0.0

    @property
    def now(self) -> np.ndarray | None:
        """The latest time, as results give it."""
        return self.shown(np.array([self.latest + self.offset]))

    @property
    def is_timed(self) -> bool:
        return self.reckoning in ("numbers", "dates")

    def group(
        self, times: Any, n_rows: int, n_played: int, keys: Callable[[], Sequence[np.ndarray]]
    ) -> "Grouping":
        """These rows as the next rounds. Without times, each row is one, and its number its time.

        Args:
            keys: gives the columns that tell the rows of one time apart, with the label last.
        """
        if times is None or not n_rows:
            clock = self._turned("rows", self.latest, 0.0) if n_rows else self
            numbers = np.arange(n_played + 1.0, n_played + n_rows + 1)
            return Grouping(clock, np.arange(n_rows), np.ones(n_rows, np.int64), numbers)
        reckoning, walls, instants = read_times(times)
        if len(walls) != n_rows:
            raise ValueError(f"there are {n_rows:,} forecasts, but {len(walls):,} times")
        last = int(instants.argmax())
        clock = self._turned(reckoning, instants.item(last), (walls - instants).item(last))
        if instants[first := int(instants.argmin())] <= self.latest:
            raise ValueError(
                f"row {first}: the time {clock.named(walls[first])} is not after those that were "
                "played: give all the rows of a time in one call, and later times in later calls"
            )
        # The order within a time must not be the caller's, which might give the labels away. So
        # the rows are sorted, and then dealt so that the order says nothing of their values.
        order = np.lexsort([*keys()[::-1], walls, instants])
        _, starts, sizes = np.unique(instants[order], return_index=True, return_counts=True)
        ranks = np.arange(n_rows) - starts.repeat(sizes)
        order = order[np.lexsort([ranks * _GOLDEN % 1, instants[order]])]
        return Grouping(clock, order, sizes, walls[order])

    def named(self, time: float) -> str | int | float:
        """A time as a table would have it."""
        if self.reckoning != "dates":
            return int(time) if time % 1 == 0 and abs(time) < 1e15 else float(time)
        moment = as_datetime(float(time))
        if time % DAY == 0:
            return str(moment.date())
        return moment.isoformat(" ", "auto" if time % 60 else "minutes")

    def shown(self, times: Floats) -> np.ndarray | None:
        """The times of rounds, as results give them."""
        if self.reckoning == "dates":
            return np.round(1e6 * times).astype(np.int64).astype("M8[us]")
        return times if self.is_timed else None

    def written(self) -> Written:
        return {"reckoning": self.reckoning, "latest_time": self.latest, "offset": self.offset}

    @classmethod
    def saved_in(cls, fields: Fields) -> "Clock":
        if fields["reckoning"] not in (None, *_GIVEN):
            raise ValueError("the field 'reckoning' is no kind of time")
        return cls(
            fields["reckoning"], fields.get("latest_time", float), fields.get("offset", float)
        )

    def _turned(self, reckoning: Reckoning, latest: float, offset: float) -> "Clock":
        if self.reckoning not in (None, reckoning):
            raise ValueError(
                f"the earlier rounds had {_GIVEN[self.reckoning]}, but these have "
                f"{_GIVEN[reckoning]}"
            )
        return Clock(reckoning, latest, offset)


class Grouping(NamedTuple):
    """Rows as rounds.

    Attributes:
        clock: as it will be once they are played.
        order: the rows' positions, in the order of play.
        sizes: the number of rows in each round.
        times: each row's, on its own wall clock, in the order of play.
    """

    clock: Clock
    order: Integers
    sizes: Integers
    times: Floats

    @property
    def round_times(self) -> np.ndarray | None:
        return self.clock.shown(self.times[self.sizes.cumsum() - 1])


def read_times(times: Any) -> tuple[Reckoning, Floats, Floats]:
    """Their kind, what the wall clock showed, and the instants, by which they are put in order."""
    series = nw.from_native(times, allow_series=True, pass_through=True)
    has_zone = isinstance(series, nw.Series) and getattr(series.dtype, "time_zone", None)
    column = as_array(series.to_list() if has_zone else times)
    column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.ndim != 1:
        raise ValueError(f"the times must be one column, not of the shape {column.shape}")
    if column.dtype.kind == "M":
        column = column.astype("M8[us]")
    values, codes = factorised(column.tolist())
    is_dated = column.dtype.kind == "M" or not _is_number(next(iter(values), 0))
    readings = np.empty((len(values), 2))
    for code, value in enumerate(values):
        try:
            readings[code] = _read_one(value, is_dated)
        except ValueError as error:
            raise ValueError(f"row {np.argmax(codes == code)}: {error}") from None
    walls, offsets = readings[codes].T
    if 0 < np.isnan(offsets).sum() < len(offsets):
        raise ValueError("some times have a zone and some have none, so they have no order")
    return "dates" if is_dated else "numbers", walls, walls - np.nan_to_num(offsets)


def warn_of_unused_dates(*inputs: Any) -> None:
    """For rows without times: warn if dates in an index or a frame run backwards."""
    for given in inputs:
        table = nw.from_native(given, eager_only=True, allow_series=True, pass_through=True)
        if not isinstance(table, nw.DataFrame | nw.Series):
            continue
        frame = table.to_frame() if isinstance(table, nw.Series) else table
        kinds = nw.Date, nw.Datetime
        orders = {
            repr(name): frame.get_column(name).drop_nulls().is_sorted()
            for name, kind in frame.schema.items()
            if kind in kinds
        }
        index: Any = nw.maybe_get_index(frame)
        for level in range(0 if index is None else index.nlevels):
            dates = index.get_level_values(level)
            if is_pandas(dates, "DatetimeIndex") or is_pandas(dates, "PeriodIndex"):
                orders["the index"] = dates.dropna().is_monotonic_increasing
        for name in (name for name, is_in_order in orders.items() if not is_in_order):
            warn_caller(
                f"the dates in {name} run backwards, and rows out of order can convict honest "
                "forecasts: if those are the rows' times, give them as `times`"
            )
            return


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def _read_one(value: Any, is_dated: bool) -> tuple[float, float]:
    if is_missing(value):
        raise ValueError("the time is missing")
    if _is_number(value) == is_dated:
        raise ValueError(f"the times mix numbers and dates, such as {value!r:.60}")
    if is_dated:
        return read_time(value)
    if math.isinf(value):
        raise ValueError(f"a time must be finite, not {value}")
    return float(value), math.nan
