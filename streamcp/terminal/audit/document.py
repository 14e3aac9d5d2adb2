"""An audit's result as JSON."""

import math
from dataclasses import asdict
from typing import Any

from streamcp.terminal.audit.course import AuditCourse


def of(course: AuditCourse) -> dict[str, Any]:
    roles, auditor, verdict = course.roles, course.auditor, course.verdict
    document = {
        "target": roles.label,
        "forecast": roles.forecast,
        "features": roles.features,
        "quantile": auditor.quantile,
        "lag": auditor.lag,
        "confidence_level": auditor.confidence_level,
        "n_rounds": auditor.n_rounds,
        "n_labelled": verdict.n_labelled,
        "p_value": auditor.p_value,
        "capital": auditor.capital,
        "log_capital": auditor.log_capital,
        "failed_at": course.failed_at,
        "diagnosis": verdict.diagnosis,
        "findings": [asdict(finding) | {"size": finding.size} for finding in verdict.findings],
        "standings": [standing._asdict() for standing in verdict.standings],
        "calibration": [point._asdict() for point in verdict.calibration],
    }
    if not (comparator := course.comparator):
        return document
    result = comparator.comparison()
    interval = {"lower": comparator.lower, "mean": comparator.mean, "upper": comparator.upper}
    return document | {
        "against": roles.rival,
        "loss": comparator.loss,
        "n_compared": result.n_labelled,
        **{name: value if math.isfinite(value) else None for name, value in interval.items()},
        "better": {"first": roles.forecast, "second": roles.rival}.get(result.better or ""),
    }
