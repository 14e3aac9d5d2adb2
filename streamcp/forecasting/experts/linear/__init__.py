"""The linear expert: `fit` has its arithmetic, and `slots` picks the columns that get the most."""

from streamcp.forecasting.experts.linear.expert import LinearExpert

__all__ = ["LinearExpert"]
