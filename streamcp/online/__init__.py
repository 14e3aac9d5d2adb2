"""All that touches river: estimators, the alarm, metrics, and river's regressors as players."""

from streamcp.forecasting import Outcome, PendingRound
from streamcp.online.adaptive import AdaptiveConformalRegressor
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.classifier import InductiveConformalClassifier
from streamcp.online.defensive import DefensiveRegressor
from streamcp.online.inductive import InductiveConformalRegressor
from streamcp.online.metrics import Coverage, IntervalScore, Width
from streamcp.online.players import RiverPredictor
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
    "Outcome",
    "PendingRound",
    "Prediction",
    "RiverPredictor",
    "Width",
    "progressive_interval_score",
]
