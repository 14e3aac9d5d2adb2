"""Quantiles a day ahead, beside LightGBM, a quantile forest and a seasonal naive forecast."""
