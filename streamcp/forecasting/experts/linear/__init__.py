"""The linear expert: `fit` has its arithmetic, and `slots` picks the columns to fit jointly."""

from streamcp.forecasting.experts.linear.expert import LinearExpert

__all__ = ["LinearExpert"]
