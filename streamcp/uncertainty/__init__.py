"""From a forecast and its past errors to quantiles and intervals. It knows nothing of river."""

from streamcp.uncertainty.prediction import Prediction

__all__ = ["Prediction"]
