"""All that an audit remembers, as flat arrays that do not grow with the number of rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, flat, records
from streamcp._numerics.least_squares import new_inverse
from streamcp.audit.capital import new_games
from streamcp.audit.roster import FIRST_FEATURE, N_MIXED, RosterEntry, phi
from streamcp.audit.tallies import BIN, N_BINS
from streamcp.data.scaler import SCALER

# The fields from `n_known` on describe only the labels that are older than the lag, since only
# those were known when the present forecast was made.
PROGRESS = records(
    *("n_rounds", "log_capital", "log_peak"),
    *("n_known", "n_inside", "mean_size", "last_error", "recent_errors"),
)
QUEUED_FORECAST, QUEUED_LABEL, QUEUED_SIGNALS = range(3)


class Books(NamedTuple):
    """All the state of an audit, as flat arrays.

    Compiled code views `progress`, `scalers` and each row of `tallies` as records.

    Attributes:
        memory: each Sceptic's weights and least squares.
        log_capitals, log_peaks: by game and Sceptic, as multiples of its share.
        games: the capital of each game.
        queue: by game, its latest round, from which nobody may learn until its label is due.
    """

    progress: Floats
    memory: Floats
    log_capitals: Floats
    log_peaks: Floats
    games: Floats
    queue: Floats
    scalers: Floats
    tallies: Floats

    @property
    def now(self) -> np.void:
        return self.progress.view(PROGRESS)[0]

    def bins(self, signal: int) -> np.ndarray:
        return self.tallies[signal].view(BIN)

    def take_over(self, earlier: "Books") -> None:
        """Copy in the state of earlier books, which had fewer features."""
        for new, old in zip(self, earlier, strict=True):
            new[tuple(map(slice, old.shape))] = old


def new_books(sceptics: Sequence[RosterEntry], n_features: int, lag: int) -> Books:
    n_signals, memories = FIRST_FEATURE + n_features, []
    for sceptic in sceptics:
        n_terms = len(phi(sceptic.kernel).terms)
        memories += [np.zeros(n_terms), new_inverse(n_terms, sceptic.ridge)]
    return Books(
        progress=flat(np.zeros(1, PROGRESS)),
        memory=flat(*memories),
        log_capitals=np.zeros((lag + 1, len(sceptics))),
        log_peaks=np.zeros((lag + 1, len(sceptics))),
        games=new_games(lag + 1),
        queue=np.full((lag + 1, QUEUED_SIGNALS + max(n_signals, FIRST_FEATURE + N_MIXED)), np.nan),
        scalers=flat(np.zeros(n_signals, SCALER)),
        tallies=flat(np.zeros((n_signals, N_BINS + 1), BIN)).reshape(n_signals, -1),
    )
