"""Times, labels and counts, as the view of a job writes them."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from streamcp._text import printable
from streamcp.data.times import DAY, as_datetime


class JobClock(NamedTuple):
    """Writes a job's times.

    Attributes:
        unit: what the times count, if they are not dates.
        is_dated: it is a function, since a job on a pipe learns that only from its first row.
    """

    unit: str
    is_dated: Callable[[], bool]

    def text(self, time: float) -> str:
        """The time in a sentence."""
        return self.tick(time) if self.is_dated() else f"{self.unit} {self.tick(time)}"

    def span(self, first: float, last: float) -> str:
        """A stretch of time in a sentence."""
        if first == last:
            return self.text(first)
        start = self.tick(first)
        if not self.is_dated():
            return f"{self.unit}s {start} to {self.tick(last)}"
        midnight = " 00:00" if last % DAY and not first % DAY else ""
        return f"{start}{midnight} to {self.tick(last)}"

    def tick(self, time: float) -> str:
        """The time on an axis or in a table."""
        if not self.is_dated():
            return f"{round(time / DAY)}"
        moment = as_datetime(time).isoformat(" ", "seconds")
        return moment.removesuffix(":00").removesuffix(" 00:00")


def number(value: float, span: float) -> str:
    """The value, with three digits or as many more as tell apart hundredths of the span."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "∞" if value > 0 else "-∞"
    ratio = abs(value) / span if 0 < span < math.inf else 1.0
    n_digits = 3 + int(math.log10(min(max(ratio, 1.0), 1e9)))
    rounded = float(f"{value:.{n_digits}g}")
    is_large = 100 <= abs(rounded) < 1e9 and rounded.is_integer()
    return f"{value:,.0f}" if is_large else f"{value:z.{n_digits}g}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def title_of(file: Path, target: str | None) -> str:
    table = "standard input" if str(file) == "-" else file.name
    return printable(f"{target} in {table}" if target else table)
