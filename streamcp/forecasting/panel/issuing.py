"""From rows to their forecasts, in blocks that bound the memory."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.table import Table
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.queries import queries_for
from streamcp.forecasting.panel.rehearsal import BLOCK
from streamcp.uncertainty.knots import KnotPredictions


def issue(
    mixer: Mixer,
    memory: Memory,
    rows: Table,
    starts: Floats | None = None,
    *,
    is_issued: bool,
    is_needed: bool = True,
) -> Issued:
    """Forecast rows that have been admitted. It changes nothing."""
    parts = []
    for part in _whole_series(rows) if memory.axis.is_on_steps else [slice(None)]:
        block = rows if part == slice(None) else rows[part]
        origins = None
        if starts is not None:
            lasts = memory.histories.lasts(memory.codes(block))
            origins = np.where(np.isnan(lasts), starts[part], lasts)
        queries = queries_for(block, memory, origins)
        queries.is_issued = is_issued
        queries.is_needed = is_needed
        if queries.numbers.size:
            memory.kept.warn_of_far(queries.numbers, memory.roles.forecasts)
        parts.append(issued := mixer.issue(queries))
        if not memory.axis.is_on_steps:
            issued.rows = rows.unnamed()
            issued.records["is_counted"] = ~(memory.histories.lasts(queries.codes) > queries.times)
    if len(parts) == 1:
        return parts[0]
    predictions = [part.predictions for part in parts]
    joined = Issued.joined(parts)
    parts.clear()  # So the records are not held twice while the predictions are.
    joined.predictions = KnotPredictions.joined(predictions)
    return joined


def _whole_series(rows: Table) -> list[slice]:
    """Blocks of about BLOCK rows. A row sees the features before it, so no series is cut in two."""
    if len(rows) <= BLOCK:
        return [slice(None)]
    firsts = np.flatnonzero(rows.is_first)
    starts = firsts[np.unique(firsts // BLOCK, return_index=True)[1]].tolist()
    return list(map(slice, starts, [*starts[1:], len(rows)]))
