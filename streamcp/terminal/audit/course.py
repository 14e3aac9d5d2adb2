"""The course of an audit and of its comparison, kept at a size that a screen can show."""

import math
from collections.abc import Hashable
from functools import reduce

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.audit import Auditor, Comparator
from streamcp.audit.auditor import failing_round
from streamcp.audit.claims import Claim, claims_of, each_level
from streamcp.audit.clock import Clock
from streamcp.terminal.audit.reading import BLOCK, AuditedRow
from streamcp.terminal.trace import Trace


class AuditCourse:
    """The audit of one horizon and its comparison, with their series thinned for a screen.

    `capital` is in powers of ten, and `interval` has the lower end, the mean and the upper end.

    Attributes:
        times: of the rounds, as numbers that `clock` can name.
        failed_at, failed_on: the round in which the p-value first fell to the significance level,
            and its time if there are times.
    """

    def __init__(self, horizon: Hashable, auditor: Auditor, comparator: Comparator | None) -> None:
        self.horizon = horizon
        self.auditor = auditor
        self.comparator = comparator
        self.verdict, self.clock = auditor.verdict(), Clock()
        self.capital, self.times, self.interval = Trace(), Trace(), [Trace()] * 3
        self.failed_at: int | None = None
        self.failed_on: str | float | None = None
        self.n_rows, self._block = 0, list[AuditedRow]()

    @property
    def threshold(self) -> float:
        """The capital that fails the forecasts, in powers of ten."""
        return math.log10(self.auditor.threshold)

    @property
    def claims(self) -> list[Claim]:
        return claims_of(self.auditor.quantile, self.auditor.interval)

    def add(self, rows: list[AuditedRow]) -> None:
        """Take the rows of one round, which are played when there is a block of them."""
        self._block += rows
        if len(self._block) >= BLOCK:
            self.catch_up()

    def catch_up(self) -> None:
        block = self._block
        self._block = []
        if not block:
            return
        self.n_rows += len(block)
        forecasts, rivals, labels, features, moments, *_ = map(list, zip(*block, strict=True))
        times = None if moments[0] is None else moments
        audited = np.array(forecasts)
        verdict = self.auditor.update_many(
            audited, labels, features if any(features) else None, times=times
        )
        self.verdict, self.capital = (
            verdict,
            _extended(self.capital, verdict.log_capital / math.log(10)),
        )
        if verdict.times is not None:
            is_dated = verdict.times.dtype.kind == "M"
            numbers = verdict.times.astype(np.float64) / (1e6 if is_dated else 1)
            self.clock = Clock("dates" if is_dated else "numbers")
            self.times = _extended(self.times, numbers)
        if not self.failed_at and (failed_at := failing_round(verdict, self.auditor)):
            self.failed_at = failed_at
            if times:
                self.failed_on = self.clock.named(numbers[failed_at - self.auditor.n_rounds - 1])
        if self.comparator:
            # An infinite end has an infinite loss, so its row cannot be compared.
            first, second = (np.where(np.isinf(each), np.nan, each) for each in (audited, rivals))
            result = self.comparator.update_many(first, second, labels, times=times)
            series = result.lower, result.mean, result.upper
            self.interval = list(map(_extended, self.interval, series))


def pinball_levels(auditor: Auditor) -> tuple[float, ...]:
    """An interval is compared as the two quantiles that leave equal tails outside it."""
    sides = () if auditor.interval is None else (-auditor.interval, auditor.interval)
    return *each_level(auditor.quantile), *(round((1 + side) / 2, 12) for side in sides)


def power_of_ten(power: float) -> str:
    return f"{10**power:.3g}" if power < 3 else f"1e{power:.0f}"


def _extended(trace: Trace, values: Floats) -> Trace:
    return reduce(Trace.then, values.tolist(), trace)
