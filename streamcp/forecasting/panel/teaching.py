"""How the regression on features and lags learns from the forecasts that it has made."""

from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import widened
from streamcp.data.table import Table
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.queries import Queries, queries_for
from streamcp.forecasting.panel.units import Units


def teach_outside(mixer: Mixer, memory: Memory, issued: Issued, rows: Table) -> None:
    """They go before all else, since only another's code may raise."""
    learners = {k: e for k, e in enumerate(mixer.outside.values(), 1) if hasattr(e, "learn")}
    if learners:
        queries = _as_then(mixer, memory, issued, rows)
        for position, expert in learners.items():
            expert.learn(queries, issued.columns.get(f"memos {position}"), rows.labels)


def teach(mixer: Mixer, memory: Memory, issued: Issued, rows: Table) -> None:
    """Weigh the experts, add the rows to the histories, and let our own experts learn from them."""
    regression = mixer.stack.regression
    network = mixer.stack.network
    assert regression
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    mixer.weigh_issued(issued, rows.labels, weights)
    is_new = issued.columns["lesson"]["is_new"]
    origins = issued.records["origin"].copy()
    if is_new.any():
        now = memory.origins(memory.axis.times_of(rows), memory.codes(rows))
        origins[is_new] = now[is_new]
        _weigh_from_their_past(mixer, memory, rows[is_new & ~np.isnan(now)])
    if memory.note(rows):
        regression.widen(memory.encoder.columns)
    then = mixer.units_of(issued)
    queries = queries_for(rows, memory, origins, then)
    queries.codes, places = memory.observe(rows)

    # While a series is young, one label can change its size out of recognition. A forecast
    # from before such a change is made again in today's units, to be learned from.
    memos = issued.columns.get("memos 0", np.full((len(rows), 1), np.nan, np.float32))
    units = memory.units(queries.codes, rows)
    is_stale = is_new | (units.span >= 2 * then.span) | (2 * units.span <= then.span)
    if is_stale.any():
        low, span = np.where(is_stale, [units.low, units.span], [then.low, then.span])
        queries.units = Units(then.bounds, low, span)
        memos = np.where(is_stale[:, np.newaxis], np.nan, memos)
    labels = rows.labels
    if not (is_kept := places >= 0).all():
        queries = queries[is_kept]
        memos = memos[is_kept]
        labels = labels[is_kept]
    if len(labels):
        regression.learn(queries, memos, labels, places[is_kept], mixer.delay)
        network.note_horizons(queries.horizons)
        network.note(memory, queries.codes)
        mixer.stack.tune(memory)


def _as_then(mixer: Mixer, memory: Memory, issued: Issued, rows: Table) -> Queries:
    return queries_for(rows, memory, issued.records["origin"].copy(), mixer.units_of(issued))


def _weigh_from_their_past(mixer: Mixer, memory: Memory, rows: Table) -> None:
    """Weigh our own experts on rows whose series were new at their forecast, but are not now."""
    if len(rows):
        queries = queries_for(replace(rows, rows=None), memory)
        ours, scales, _ = mixer.stack.forecast(queries)
        experts = widened(ours, (len(ours), len(mixer.names), ours.shape[2]))
        within = mixer.within_bounds(experts)
        mixer.weigh(within, queries.horizons, scales, rows.labels, queries.weights)
