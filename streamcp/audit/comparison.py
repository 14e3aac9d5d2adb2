"""The result of comparing two forecasters."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.audit.verdict import course_frame
from streamcp.audit.wording import apart, count


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The course of a comparison over some rounds. Print it.

    Attributes:
        lower, upper: after each round, for the mean so far of the expected loss(first) -
            loss(second). With probability `confidence_level` they hold it in all rounds at once.
            That mean may move, so a later interval need not lie within an earlier one.
        mean: after each round, the mean of the differences that came. NaN before the first.
        n_labelled: the rows so far that had both forecasts and a label.
        times: that of each round, if the rows have times.
    """

    lower: Floats
    mean: Floats
    upper: Floats
    n_labelled: int
    loss: str
    confidence_level: float
    times: np.ndarray | None = None

    @property
    def better(self) -> Literal["first", "second"] | None:
        """Who has had the lower expected loss, if the last interval tells."""
        if not len(self.lower) or self.lower[-1] <= 0 <= self.upper[-1]:
            return None
        return "first" if self.upper[-1] < 0 else "second"

    def describe(self, first: str = "the first", second: str = "the second") -> str:
        """The last interval in plain words, with these names for the forecasters."""
        if not self.n_labelled or not len(self.mean):
            return "No round has both forecasts and a label, so nothing was compared."
        outcome = {"first": f"Better: {first}", "second": f"Better: {second}"}
        lower, upper = apart(self.lower[-1], self.upper[-1])
        rows = count(self.n_labelled, "round" if self.times is None else "row")
        return printable(
            f"{outcome.get(self.better or '', 'Neither is shown to be better')}. Over "
            f"{rows}, the mean {self.loss} loss of {first} less that "
            f"of {second} is {apart(self.mean[-1], 0)[0]} ({lower} to {upper} at "
            f"{100 * self.confidence_level:.6g}%)."
        )

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The interval after each round, as a frame of pandas, polars or pyarrow."""
        return course_frame(self.times, backend, lower=self.lower, mean=self.mean, upper=self.upper)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<Comparison: {self}>"
