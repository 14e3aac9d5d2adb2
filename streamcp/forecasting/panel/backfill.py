"""Rows that come after newer ones, and what must then be fitted again."""

import numpy as np

from streamcp.data.features import objects
from streamcp.data.table import Table
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.settings import PanelSettings

OLDER_SHARE = 0.1  # A table that adds this share to the history's past has the network fitted anew.


def is_backfill(memory: Memory, rows: Table) -> bool:
    """Whether these new rows add much to the past, as an older year does after a newer one."""
    if len(rows) < 2 or not len(memory.histories):
        return False
    lasts = memory.histories.lasts(memory.histories.codes(objects(rows.keys)))
    n_older = (memory.axis.times_of(rows) < lasts[rows.codes]).sum()
    return bool(n_older > OLDER_SHARE * memory.histories.lengths.sum())


def fit_network_anew(mixer: Mixer, memory: Memory, settings: PanelSettings) -> None:
    """With the effects, from the whole history, as if that had come at once."""
    old = mixer.stack.network
    mixer.stack.network = network = Network(settings.seed)
    network.seasons.given = settings.seasons
    network.reach = old.reach
    memory.fit_effects()
    network.note(memory, np.zeros(0, np.int64))
    mixer.stack.tune(memory)
