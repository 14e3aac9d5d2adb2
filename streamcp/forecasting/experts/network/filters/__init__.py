"""Recursive filters, which go once through a series and propose forecasts from every origin.

Each filter proposes a candidate, which is a point forecast, and keeps the running error of its own
candidates for the next step. `walk` drives them all, and writes the examples that the network sees.
"""
