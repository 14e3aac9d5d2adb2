"""When a row is forecast, and when its label comes."""

from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.times import HOUR, Duration


class Schedule(NamedTuple):
    """A period's rows are forecast as it starts, and their labels come `delay` after it ends.

    Without `every`, each time is a period, which ends as the next begins. For a model without a
    time, the clock counts rows, and each of them stands for a second.
    """

    every: Duration | None = None
    delay: Duration = Duration()

    @classmethod
    def of(cls, every: Any, delay: Any) -> "Schedule":
        period = None if every is None else Duration.of(every)
        if period is not None and not any(period):
            raise ValueError(f"every must be longer than {every!r}")
        return cls(period, Duration.of(delay or "0s"))

    @classmethod
    def in_rows(cls, every: int, delay: int) -> "Schedule":
        return cls(Duration(0, float(every)), Duration(0, float(delay)))

    @property
    def follows_the_clock(self) -> bool:
        """Periods of up to an hour ignore a change of the clock, which would make them repeat."""
        return self.every is not None and (self.every.months > 0 or self.every.seconds > HOUR)

    def check_units(self, times: Floats) -> None:
        """Refuse minutes where these times show that months were meant."""
        if self.every:
            self.every.check_unit(times, "every")
        self.delay.check_unit(times, "delay", may_be_short=True)

    def starts(self, times: Any) -> Any:
        return times if self.every is None else self.every.floor(times)

    def arrivals(self, starts: Any, next_starts: Any) -> Any:
        return self.delay.after(next_starts if self.every is None else self.every.after(starts))

    def is_early(self, known: Floats, times: Floats) -> np.ndarray:
        """Whether the delay should still hold back labels of the `known` times at these others."""
        if not any(self.delay):
            return np.zeros(len(times), np.bool_)
        starts = self.starts(np.nan_to_num(known))
        return ~np.isnan(known) & (self.arrivals(starts, starts + 1e-3) > self.starts(times))

    def periods(self, times: Floats) -> list[tuple[float, Integers]]:
        """The start of each period that has rows, and their positions, in the order of time."""
        self.check_units(times)
        starts = self.starts(times)
        order = starts.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(starts[order])) + 1) if len(order) else []
        return [(starts.item(rows[0]), rows) for rows in groups]

    def most_open(self, times: Floats) -> int:
        """The greatest number of these rows that would wait for their labels at once."""
        starts = np.sort(self.starts(times))
        distinct = np.unique(starts)
        following = np.append(distinct[1:], distinct[-1:] + 1)[distinct.searchsorted(starts)]
        n_arrived = np.sort(self.arrivals(starts, following)).searchsorted(starts, side="right")
        return int((np.arange(1, len(starts) + 1) - n_arrived).max(initial=0))


def n_unused(times: Floats, is_labelled: np.ndarray) -> int:
    """How many labels a period has, if they all come before its rows that have none."""
    is_split = times[is_labelled].max(initial=-np.inf) < times[~is_labelled].min(initial=np.inf)
    return int(is_labelled.sum()) if is_split and not is_labelled.all() else 0


def warn_of_unused(n_labels: int) -> None:
    """For the last period that has labels."""
    if n_labels:
        warn_caller(
            f"the last {n_labels:,} labels share a period with the rows that follow them, so those "
            "were forecast without them: shorten the period, or give those rows on their own"
        )
