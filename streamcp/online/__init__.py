"""All that touches river: estimators, the alarm, metrics, and river's regressors as players.

A name is imported when it is first used, so that the modules which need no river load without it.
"""

from typing import TYPE_CHECKING

from streamcp._late import late_names

if TYPE_CHECKING:
    from streamcp.forecasting import Outcome, PendingRound
    from streamcp.online.adaptive import AdaptiveConformalRegressor
    from streamcp.online.adaptive_classifier import AdaptiveConformalClassifier
    from streamcp.online.alarm import ExchangeabilityAlarm
    from streamcp.online.anomalies import ConformalAnomalyDetector
    from streamcp.online.backtesting import backtest
    from streamcp.online.batches import Labelled
    from streamcp.online.charts import calibration_plot, fan_chart
    from streamcp.online.classifier import InductiveConformalClassifier
    from streamcp.online.cross_validation import cross_validate, score
    from streamcp.online.defensive import DefensiveRegressor
    from streamcp.online.forecaster import ConformalForecaster
    from streamcp.online.inductive import InductiveConformalRegressor
    from streamcp.online.metrics import Coverage, IntervalScore, PinballLoss, SetSize, Width
    from streamcp.online.outlook import Outlook
    from streamcp.online.players import RiverPredictor
    from streamcp.online.predictions import Predictions
    from streamcp.online.through import predict_interval
    from streamcp.online.validation import progressive_interval_score
    from streamcp.online.venn_abers import VennAbersClassifier
    from streamcp.uncertainty import Prediction

__all__ = [
    "AdaptiveConformalClassifier",
    "AdaptiveConformalRegressor",
    "ConformalAnomalyDetector",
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
    "SetSize",
    "VennAbersClassifier",
    "Width",
    "backtest",
    "calibration_plot",
    "cross_validate",
    "fan_chart",
    "predict_interval",
    "progressive_interval_score",
    "score",
]

__getattr__, __dir__ = late_names(
    globals(),
    {
        "AdaptiveConformalClassifier": "online.adaptive_classifier",
        "AdaptiveConformalRegressor": "online.adaptive",
        "ConformalAnomalyDetector": "online.anomalies",
        "ConformalForecaster": "online.forecaster",
        "Coverage": "online.metrics",
        "DefensiveRegressor": "online.defensive",
        "ExchangeabilityAlarm": "online.alarm",
        "InductiveConformalClassifier": "online.classifier",
        "InductiveConformalRegressor": "online.inductive",
        "IntervalScore": "online.metrics",
        "Labelled": "online.batches",
        "Outcome": "forecasting",
        "Outlook": "online.outlook",
        "PendingRound": "forecasting",
        "PinballLoss": "online.metrics",
        "Prediction": "uncertainty",
        "Predictions": "online.predictions",
        "RiverPredictor": "online.players",
        "SetSize": "online.metrics",
        "VennAbersClassifier": "online.venn_abers",
        "Width": "online.metrics",
        "backtest": "online.backtesting",
        "calibration_plot": "online.charts",
        "cross_validate": "online.cross_validation",
        "fan_chart": "online.charts",
        "predict_interval": "online.through",
        "progressive_interval_score": "online.validation",
        "score": "online.cross_validation",
    },
)
