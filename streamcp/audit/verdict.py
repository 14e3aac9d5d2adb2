"""The result of an audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.audit.calibration import CalibrationPoint, calibration
from streamcp.audit.capital import capital_from
from streamcp.audit.findings import Direction, Evidence, Finding
from streamcp.audit.shapes import of_one_stretch, shape
from streamcp.audit.standings import ScepticStanding, standings
from streamcp.audit.wording import Extent, diagnosis


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """The course of an audit over some rounds, and where it stood after them. Print it.

    Attributes:
        log_capital: after each round, the natural logarithm of the Sceptics' capital.
        p_value: after each round. It never rises. If the forecasts are honest, the chance that
            it ever falls to α is at most α, so it may be watched and acted on at any time.
        n_labelled: the rows so far that had both a forecast and a label.
        diagnosis: the findings in plain words.
        findings: where the forecasts were wrong: the winner's first, and last one for each further
            level that is off. None unless they failed.
        standings: the Sceptics, from the one that added most to the capital.
        calibration: the calibration curve.
        standard_errors: that of each of its points, for error bars.
        shape: whether an interval or a set of quantiles is too narrow, too wide, too low or too
            high on the whole. It is empty if no level is off on the whole.
        times: that of each round, if the rows have times.
    """

    log_capital: Floats
    p_value: Floats
    n_labelled: int
    diagnosis: str
    findings: tuple[Finding, ...]
    standings: tuple[ScepticStanding, ...]
    calibration: tuple[CalibrationPoint, ...]
    standard_errors: tuple[float, ...] = ()
    shape: tuple[Direction, ...] = ()
    times: np.ndarray | None = None

    @property
    def capital(self) -> Floats:
        """After each round, from a start of 1. It shows at most 1e300."""
        return capital_from(self.log_capital)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The capital and the p-value after each round, as a frame of pandas, polars or pyarrow."""
        return course_frame(self.times, backend, capital=self.capital, p_value=self.p_value)

    def __str__(self) -> str:
        return self.diagnosis

    def __repr__(self) -> str:
        return f"<Verdict: {self.diagnosis.splitlines()[0]}>"


def course_frame(times: np.ndarray | None, backend: Any, **columns: np.ndarray) -> Any:
    timed = columns if times is None else {"time": times} | columns
    return nw.from_dict(timed, backend=backend).to_native()


def describe(
    evidence: Sequence[Evidence], p_value: float, failed_at: float | None
) -> dict[str, Any]:
    """The fields of a verdict that say where the audit stands.

    Args:
        failed_at: the capital at which the forecasts fail, if it was reached.
    """
    findings: list[Finding] = []
    biases: list[Finding] = []
    if failed_at:
        winner = max(evidence, key=lambda each: each.ranking[0].log_peak)
        findings = list(winner.findings(failed_at))
        by_time = sorted(evidence, key=lambda each: -each.on_the_time.log_peak)
        found = {each.claim: bias for each in by_time if (bias := each.bias(failed_at))}
        # A short stretch that won little of the money must not lead the diagnosis.
        has_won = by_time[0].on_the_time.log_peak >= min(winner.ranking[0].log_peak, log(failed_at))
        biases = of_one_stretch([b for b in found.values() if has_won or b.start is None])
        findings += [bias for bias in biases if bias is not found.get(winner.claim)]

    _, books, _, _, clock = max(evidence, key=lambda each: each.books.now["sum_m"])
    whole = books.whole
    faults = shape(evidence, biases)
    extent = Extent(int(whole["n"]), int(books.now["n_settled"]), len(books.sizes) - 1)
    if clock.is_timed and extent.n_rows:
        extent = extent._replace(span=(clock.named(whole["start"]), clock.named(whole["end"])))
    points, errors = calibration([e.claim for e in evidence], [e.books for e in evidence])
    return {
        "n_labelled": extent.n_rows,
        "diagnosis": diagnosis(
            findings, p_value, extent, biases, faults, has_several_claims=len(evidence) > 1
        ),
        "findings": tuple(findings),
        "standings": standings(each.ranking for each in evidence),
        "calibration": points,
        "standard_errors": errors,
        "shape": faults,
    }
