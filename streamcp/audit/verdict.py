"""The result of an audit."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw

from streamcp._numerics.arrays import Floats
from streamcp.audit.calibration import CalibrationPoint
from streamcp.audit.capital import capital_from
from streamcp.audit.findings import Finding, ScepticStanding


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """The course of an audit over some rounds, and where it stood after them. Print it.

    Attributes:
        log_capital: after each round, the natural logarithm of the Sceptics' capital.
        p_value: after each round. It never rises. If the forecasts are honest, the chance that
            it ever falls to α is at most α, so it may be watched and acted on at any time.
        n_labelled: the rounds so far that had both a forecast and a label.
        diagnosis: the findings in plain words.
        findings: where the forecasts were wrong, the winner's first. None unless they failed.
        standings: the Sceptics, from the one that added most to the capital.
        calibration: the calibration curve.
    """

    log_capital: Floats
    p_value: Floats
    n_labelled: int
    diagnosis: str
    findings: tuple[Finding, ...]
    standings: tuple[ScepticStanding, ...]
    calibration: tuple[CalibrationPoint, ...]

    @property
    def capital(self) -> Floats:
        """After each round, from a start of 1. It shows at most 1e300."""
        return capital_from(self.log_capital)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The capital and the p-value after each round, as a frame of pandas, polars or pyarrow."""
        columns = {"capital": self.capital, "p_value": self.p_value}
        return nw.from_dict(columns, backend=backend).to_native()

    def __str__(self) -> str:
        return self.diagnosis

    def __repr__(self) -> str:
        return f"<Verdict: {self.diagnosis.splitlines()[0]}>"
