"""All that touches river: estimators, metrics, and river's regressors as players."""

from streamcp.online.players import RiverPredictor

__all__ = ["RiverPredictor"]
