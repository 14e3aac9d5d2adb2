"""An audit's result as JSON."""

import math
from dataclasses import asdict
from typing import Any

from streamcp.terminal.audit.course import AuditCourse
from streamcp.terminal.audit.hearing import Hearing
from streamcp.terminal.audit.roles import AuditedColumns


def of(hearing: Hearing) -> dict[str, Any]:
    """With several horizons, whatever belongs to one of them is that of the worst."""
    roles = hearing.roles
    worst = hearing.worst
    document = {
        "target": roles.label,
        "forecast": _names(roles.forecasts),
        "features": roles.features,
        "time": _names(list(roles.timing.time)),
        "quantile": worst.auditor.quantile,
        "interval": worst.auditor.interval,
        "confidence_level": hearing.confidence_level,
        **_of_course(worst, roles),
        "n_labelled": hearing.n_labelled,
        "p_value": hearing.p_value,
        "diagnosis": hearing.diagnosis,
        "assumptions": hearing.assumptions,
    }
    if worst.horizon is not None:
        document["horizons"] = [_of_course(course, roles) for course in hearing.courses]
    return document


def better(course: AuditCourse, roles: AuditedColumns) -> str | None:
    assert course.comparator
    names = {"first": roles.forecast_name, "second": roles.rival_name}
    return names.get(course.comparator.comparison().better or "")


def _of_course(course: AuditCourse, roles: AuditedColumns) -> dict[str, Any]:
    auditor = course.auditor
    verdict = course.verdict
    horizon = course.horizon
    points = zip(verdict.calibration, verdict.standard_errors, strict=True)
    document = {
        "horizon": int(horizon) if isinstance(horizon, float) and horizon % 1 == 0 else horizon,
        "lag": auditor.lag,
        "n_rounds": auditor.n_rounds,
        "n_labelled": verdict.n_labelled,
        "p_value": auditor.p_value,
        "capital": auditor.capital,
        "log_capital": auditor.log_capital,
        "failed_at": course.failed_at,
        "failed_on": course.failed_on,
        "diagnosis": verdict.diagnosis,
        "shape": verdict.shape,
        "findings": [asdict(finding) | {"size": finding.size} for finding in verdict.findings],
        "standings": [standing._asdict() for standing in verdict.standings],
        "calibration": [_finite(point._asdict() | {"standard_error": e}) for point, e in points],
    }
    if not (comparator := course.comparator):
        return document
    return document | {
        "against": _names(roles.rivals),
        "loss": comparator.loss,
        "n_compared": comparator.comparison().n_labelled,
        **_finite({"lower": comparator.lower, "mean": comparator.mean, "upper": comparator.upper}),
        "better": better(course, roles),
    }


def _names(columns: list[str]) -> str | list[str] | None:
    return columns[0] if len(columns) == 1 else columns or None


def _finite(numbers: dict[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in numbers.items()}
