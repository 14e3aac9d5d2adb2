"""A `ConformalForecaster` for each group of series of a static DataFrame."""
