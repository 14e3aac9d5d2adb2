"""All that touches river: estimators, the alarm, metrics, and river's regressors as players."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamcp.forecasting import Outcome, PendingRound
from streamcp.online.adaptive import AdaptiveConformalRegressor
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.backtesting import backtest
from streamcp.online.charts import calibration_plot, fan_chart
from streamcp.online.classifier import InductiveConformalClassifier
from streamcp.online.cross_validation import cross_validate, score
from streamcp.online.defensive import DefensiveRegressor
from streamcp.online.inductive import InductiveConformalRegressor
from streamcp.online.outlook import Outlook
from streamcp.online.players import RiverPredictor
from streamcp.online.predictions import Predictions
from streamcp.online.row_batches import Labelled
from streamcp.online.venn_abers import VennAbersClassifier
from streamcp.uncertainty import Prediction

if TYPE_CHECKING:
    from streamcp.online.forecaster import ConformalForecaster
    from streamcp.online.metrics import Coverage, IntervalScore, PinballLoss, Width
    from streamcp.online.validation import progressive_interval_score

__all__ = [
    "AdaptiveConformalRegressor",
    "ConformalForecaster",
    "Coverage",
    "DefensiveRegressor",
    "ExchangeabilityAlarm",
    "InductiveConformalClassifier",
    "InductiveConformalRegressor",
    "IntervalScore",
    "Labelled",
    "Outcome",
    "Outlook",
    "PendingRound",
    "PinballLoss",
    "Prediction",
    "Predictions",
    "RiverPredictor",
    "VennAbersClassifier",
    "Width",
    "backtest",
    "calibration_plot",
    "cross_validate",
    "fan_chart",
    "progressive_interval_score",
    "score",
]

_LATE = {"ConformalForecaster": "forecaster", "progressive_interval_score": "validation"}


def __getattr__(name: str) -> Any:
    """Load on demand what needs river's metrics, since they import scipy.stats, which is slow."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _LATE.get(name, "metrics")
    return getattr(import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
