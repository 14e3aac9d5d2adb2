"""The course of an audit and of its comparison, kept at a size that a screen can show."""

import math
from functools import reduce

from streamcp._numerics.arrays import Floats
from streamcp.audit import Auditor, Comparator
from streamcp.audit.auditor import failing_round
from streamcp.terminal.audit.reading import AuditedColumns, AuditedRow
from streamcp.terminal.trace import Trace


class AuditCourse:
    """An audit and its comparison, with their series thinned to what a screen can show.

    `capital` is in powers of ten, and `interval` has the lower end, the mean and the upper end.

    Attributes:
        failed_at: the round in which the p-value first fell to the significance level.
    """

    def __init__(
        self, roles: AuditedColumns, auditor: Auditor, comparator: Comparator | None
    ) -> None:
        self.roles, self.auditor, self.comparator = roles, auditor, comparator
        self.verdict = auditor.verdict()
        self.capital, self.interval = Trace(), [Trace()] * 3
        self.failed_at: int | None = None

    @property
    def threshold(self) -> float:
        """The capital that fails the forecasts, in powers of ten."""
        return math.log10(self.auditor.threshold)

    def add(self, block: list[AuditedRow]) -> None:
        forecasts, rivals, labels, features = map(list, zip(*block, strict=True))
        self.verdict = verdict = self.auditor.update_many(forecasts, labels, features)
        self.failed_at = self.failed_at or failing_round(verdict, self.auditor)
        self.capital = _extended(self.capital, verdict.log_capital / math.log(10))
        if self.comparator:
            result = self.comparator.update_many(forecasts, rivals, labels)
            series = result.lower, result.mean, result.upper
            self.interval = list(map(_extended, self.interval, series))


def power_of_ten(power: float) -> str:
    return f"{10**power:.3g}" if power < 3 else f"1e{power:.0f}"


def _extended(trace: Trace, values: Floats) -> Trace:
    return reduce(Trace.then, values.tolist(), trace)
