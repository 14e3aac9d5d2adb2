"""How a panel on steps judges a label, which may answer a forecast from each of many origins."""

import numpy as np

from streamcp.data.table import Table
from streamcp.forecasting.panel import joining
from streamcp.forecasting.panel.issued import RECORD, Issued
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.scores.keeper import ScoreKeeper
from streamcp.forecasting.panel.totals.ranks import Ranks, ranks_in


def judge_steps(
    mixer: Mixer,
    memory: Memory,
    keeper: ScoreKeeper,
    ranks: Ranks,
    rows: Table,
    random: np.random.Generator,
) -> Judged:
    """Judge every forecast of these rows, from whichever origin it was made."""
    forecasts = keeper.forecasts
    latest = None
    for issued, which in joining.by_address(rows, memory.axis.times_of(rows), forecasts):
        answered = rows[which]
        found = issued.records
        quantiles, stretches = mixer.judge(issued, answered, memory.roles)
        mixer.weigh_issued(issued, answered.labels, np.ones(len(which)))
        new_ranks = ranks_in(quantiles, stretches, random)
        origins = memory.axis.positions(found["origin"])
        horizons = np.rint(found["horizon"]).astype(np.int64)
        ranks.add(memory.codes(answered), origins, horizons, new_ranks, len(memory.histories))
        forecasts.n_closed += len(which)
        forecasts.scorebook.enter(issued, answered.labels, answered.times, None, tally=True)
        if forecasts.scorebook.is_overdue:
            keeper.record(memory, mixer.stack.network)
        latest = np.zeros(len(rows), RECORD) if latest is None else latest
        latest.put(which, found)  # A later forecast of a row takes the place of an earlier one.
    if latest is None:
        return Judged.none()
    positions = np.flatnonzero(latest["is_counted"])
    issued = Issued(latest.take(positions))
    rang = keeper.settle(issued, rows[positions], memory, mixer)
    return Judged(issued, positions, np.ones(len(positions), np.bool_), rang)
