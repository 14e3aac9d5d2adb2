"""All that touches river: estimators, the alarm, metrics, and river's regressors as players."""

from streamcp.forecasting import Outcome, PendingRound
from streamcp.online.adaptive import AdaptiveConformalRegressor
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.backtesting import backtest
from streamcp.online.batches import Labelled
from streamcp.online.charts import calibration_plot, fan_chart
from streamcp.online.classifier import InductiveConformalClassifier
from streamcp.online.defensive import DefensiveRegressor
from streamcp.online.inductive import InductiveConformalRegressor
from streamcp.online.metrics import Coverage, IntervalScore, PinballLoss, Width
from streamcp.online.players import RiverPredictor
from streamcp.online.predictions import Predictions
from streamcp.online.validation import progressive_interval_score
from streamcp.uncertainty import Prediction

__all__ = [
    "AdaptiveConformalRegressor",
    "Coverage",
    "DefensiveRegressor",
    "ExchangeabilityAlarm",
    "InductiveConformalClassifier",
    "InductiveConformalRegressor",
    "IntervalScore",
    "Labelled",
    "Outcome",
    "PendingRound",
    "PinballLoss",
    "Prediction",
    "Predictions",
    "RiverPredictor",
    "Width",
    "backtest",
    "calibration_plot",
    "fan_chart",
    "progressive_interval_score",
]
