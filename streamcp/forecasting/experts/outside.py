"""Asking the experts that are not ours, and adapting those that take one row at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import read_cells
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.forecasting.expert import Context, Expert, Forecast
from streamcp.forecasting.panel.queries import PanelExpert, Queries
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.recalibration import at_common_levels


class WrappedRegressor(ABC):
    """A row expert that may keep rounds of its own, and so must know when none is being opened."""

    @abstractmethod
    def predict(self, context: Context) -> tuple[float, None]: ...

    @abstractmethod
    def peek(self, context: Context) -> float:
        """The forecast, with no round opened."""

    @abstractmethod
    def update(self, context: Context, memo: None, label: float) -> None: ...


class RowByRow:
    """An `Expert`, which takes one row at a time, as an expert of the panel."""

    def __init__(self, name: str, expert: Expert) -> None:
        self.name = name
        self.expert = expert

    def forecast(self, queries: Queries) -> tuple[Floats, np.ndarray]:
        quantiles = np.full((len(queries), N_LEVELS), np.nan)
        memos = np.full(len(queries), None, object)
        for i, context in enumerate(_contexts(queries)):
            levels, values, memos[i] = ask_for_row(
                self.name, self.expert, context, queries.is_issued
            )
            if levels:
                quantiles[i] = at_common_levels(levels, values[np.newaxis])
        return quantiles, memos

    def learn(self, queries: Queries, memos: np.ndarray | None, labels: Floats) -> None:
        for i, (context, label) in enumerate(zip(_contexts(queries), labels.tolist(), strict=True)):
            self.expert.update(context, None if memos is None else memos[i], label)


def is_row_expert(expert: Any) -> bool:
    return all(callable(getattr(expert, name, None)) for name in ("predict", "update"))


def is_panel_expert(expert: Any) -> bool:
    """An object that has the methods of both kinds must say that it takes batches."""
    takes_batches = getattr(expert, "takes_batches", not is_row_expert(expert))
    return bool(takes_batches) and callable(getattr(expert, "forecast", None))


def as_panel_expert(name: str, expert: Any) -> PanelExpert:
    return expert if is_panel_expert(expert) else RowByRow(name, expert)


def ask_for_row(
    name: str, expert: Expert, context: Context, opening: bool
) -> tuple[list[float], Floats, Any]:
    """The levels of the expert's quantiles, which are none if it sits out; values; and a memo."""
    forecast: Forecast
    if not opening and isinstance(expert, WrappedRegressor):
        forecast = expert.peek(context)
        memo = None
    else:
        forecast, memo = expert.predict(context)
    quantiles: Any = forecast if isinstance(forecast, Mapping) else {0.5: forecast}
    try:
        levels = list(map(float, quantiles))
        values = np.array([*quantiles.values()], np.float64)
        if values.ndim == 1 and (len(levels) == 1 or all(0 < level < 1 for level in levels)):
            return levels if np.isfinite(values).all() else [], values, memo
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"the expert {name!r} must give a number, quantiles by their levels or None, "
        f"not {forecast!r:.60}"
    )


def ask_for_batch(
    name: str, expert: PanelExpert, queries: Queries
) -> tuple[Floats, np.ndarray | None]:
    """The expert's quantiles in rising order, with NaN where it sits out, and its memos."""
    answer = expert.forecast(queries)
    n = len(queries)
    try:
        forecasts, memos = answer if isinstance(answer, tuple) else (answer, None)
        quantiles = np.array(forecasts, np.float64)
        if quantiles.shape == (n,):
            quantiles = np.repeat(quantiles[:, np.newaxis], N_LEVELS, axis=1)
        if quantiles.shape == (n, N_LEVELS) and (memos is None or len(memos) == n):
            quantiles[~np.isfinite(quantiles).all(axis=1)] = np.nan
            # The memos of an empty batch may have any shape, which must not become their column's.
            return np.sort(quantiles), None if memos is None or not n else np.array(memos)
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"the expert {name!r} must give, for each of the {n:,} queries, a number or {N_LEVELS} "
        f"quantiles, and any memo, not {answer!r:.60}"
    )


def _contexts(queries: Queries) -> list[Context]:
    """Those that the rows came with or, for rows that came in columns, ones that are made now."""
    rows = queries.rows
    contexts = [context_of(rows, i, queries.roles) for i in range(len(rows))]
    for context, features in zip(contexts, queries.features, strict=True):
        context.packed = features.tobytes()
    return contexts


def context_of(rows: Table, i: int, roles: Roles) -> Context:
    if rows.rows is not None and rows.rows[i] is not None:
        return rows.rows[i]
    row = rows.row(i, roles)
    id = None if rows.ids is None else rows.ids[i]
    return Context(row, read_cells(row, roles.group_by), id, {})
