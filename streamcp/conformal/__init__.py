"""From non-conformity scores to p-values and prediction sets."""

from streamcp.conformal.calibration import Calibration
from streamcp.conformal.inductive import InductiveConformal
from streamcp.conformal.sets import PredictionSet

__all__ = ["Calibration", "InductiveConformal", "PredictionSet"]
