"""The series in the order in which they need a look."""

from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.terminal.watch.events import are_missed
from streamcp.terminal.watch.scene import ReplayScene

N_LATELY, MAX_LATELY = 100, 100_000  # The labels that count: for each series, and in all.


class Standings(NamedTuple):
    """How the series have fared of late. The counts are by code.

    Attributes:
        order: the codes. Series with an alarm come first, the latest at the top, and then those
            whose misses are the most standard deviations above what the level allows.
    """

    order: Integers
    n_labels: Integers
    n_missed: Integers
    has_alarm: np.ndarray


def standings_of(scene: ReplayScene) -> Standings:
    n_series = scene.n_series
    lately = scene.labels.latest(scene.n_moves, min(N_LATELY * n_series, MAX_LATELY))
    codes = lately["code"].astype(np.int64)
    is_counted = lately["is_counted"].copy()
    n_labels = np.bincount(codes[is_counted], minlength=n_series)
    n_missed = np.bincount(codes[is_counted & are_missed(lately)], minlength=n_series)
    excess = (n_missed - (1 - scene.subject.level) * n_labels) / np.sqrt(np.maximum(n_labels, 1))
    rang = np.flatnonzero(lately["alarm"])
    last_alarms = np.full(n_series, -1)
    np.maximum.at(last_alarms, codes[rang], rang)
    return Standings(np.lexsort((-excess, -last_alarms)), n_labels, n_missed, last_alarms >= 0)
