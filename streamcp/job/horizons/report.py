"""How a job's issued forecasts have fared, as plain data, which JSON can hold."""

from collections.abc import Hashable

from streamcp.job.horizons.job import HorizonJob
from streamcp.job.report import ALL_ROWS, Findings
from streamcp.job.scores import scores_of, total


def report(job: HorizonJob, confidence_level: float) -> Findings:
    """The baseline is the seasonal naive forecast. The series that are covered least come first."""
    panel, keys = job.panel, job.panel.histories.series
    weights = panel.weights_by_horizon(horizons := sorted(job.by_horizon))  # type: ignore[type-var, arg-type]
    series = {
        series_name(key): scores_of(job.by_series.get(code, total([])))
        for code, key in enumerate(keys)
    }
    return {
        "confidence_level": float(confidence_level),
        **scores_of(total(job.by_horizon.values())),
        "n_open": len(panel.due),
        "n_expired": panel.n_expired,
        "n_skipped": job.n_skipped,
        "horizons": [
            {"horizon": h} | scores_of(job.by_horizon[h]) | {"expert_weights": weights[h]}  # type: ignore[index]
            for h in horizons
        ],
        "series": dict(
            sorted(series.items(), key=lambda item: item[1]["coverage"] or item[1]["n_labels"] == 0)
        ),
        "expert_weights": panel.expert_weights(),
        "unusual": panel.memory.gate.unusual.as_json(),
    }


def series_name(key: Hashable) -> str:
    return (
        ALL_ROWS
        if key is None
        else ", ".join(map(str, key))
        if isinstance(key, tuple)
        else str(key)
    )
