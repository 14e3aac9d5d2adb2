"""A planner's changes to forecasts. The model learns from its own forecasts all the same."""
