"""Arithmetic that knows nothing of forecasting: compiling, arrays, least squares, sorted scores."""
