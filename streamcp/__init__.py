"""Defensive forecasting and conformal prediction of a bounded quantity on streams.

Import from the packages: `kernels`, `data`, `game`, `conformal`, `online`, `experiments`, `files`.
"""

__version__ = "0.4.0"
