"""Sums of forecasts, from paths whose errors go together as past ones did."""
