"""All that the Sceptics of one claim remember, as flat arrays that do not grow with the rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamcp._fields import Fields
from streamcp._numerics.arrays import Floats, Integers, flat, records
from streamcp._numerics.least_squares import new_inverse
from streamcp.audit.capital import new_games
from streamcp.audit.dependence import DEPENDENCE
from streamcp.audit.roster import FIRST_FEATURE, N_MIXED, ROUND, RosterEntry, phi
from streamcp.audit.tallies import BIN, N_BINS, N_CENTROIDS, filled, joined
from streamcp.data.scaler import SCALER

PROGRESS = records(
    *("n_rounds", "log_capital", "log_peak"),
    # These describe only the labels that are older than the lag, since only those were known when
    # the present forecast was made.
    *("n_known", "n_inside", "mean_size", "last_error", "recent_errors"),
    *("n_rows", "n_dequeued", "ignores_cycles"),
    # Sums over the rounds that had labels, each with m rows whose errors add up to e.
    *("n_settled", "sum_m", "sum_mm", "sum_e", "sum_me", "sum_ee"),
)
# A row of the queue has its ends, its label and its signals. Only an interval has a lower end.
LOWER, UPPER, LABEL, SIGNALS = range(4)


class Books(NamedTuple):
    """Compiled code views `progress`, `scalers`, `dependence` and the bins as records.

    Attributes:
        memory: each Sceptic's weights and least squares.
        log_capitals, log_peaks: by game and Sceptic, as multiples of its share.
        games: the capital of each game.
        sizes: by game, the number of rows in its latest round.
        queue: a ring of the latest rows, from which nobody may learn until their labels are due.
        tallies: by signal, the bins of all rows.
        winnings: by signal, those bins as they were when one of its Sceptics was at its richest.
        fortunes: by signal, the logarithm of that Sceptic's capital then.
        sketch: the centroids of the forecasts, for the calibration curve.
    """

    progress: Floats
    memory: Floats
    log_capitals: Floats
    log_peaks: Floats
    games: Floats
    sizes: Floats
    queue: Floats
    scalers: Floats
    dependence: Floats
    tallies: Floats
    winnings: Floats
    fortunes: Floats
    sketch: Floats

    @property
    def now(self) -> np.void:
        return self.progress.view(PROGRESS)[0]

    @property
    def whole(self) -> np.void:
        """All the rows that had a forecast and a label, as one bin."""
        return joined(self.bins(ROUND))

    def bins(self, signal: int) -> np.ndarray:
        return filled(self.tallies[signal].view(BIN))

    def winning_bins(self, signal: int) -> np.ndarray:
        return filled(self.winnings[signal].view(BIN))

    def widened(self, sceptics: Sequence[RosterEntry], n_features: int) -> "Books":
        """The same books, with blank pages for further features."""
        wider = new_books(sceptics, n_features, len(self.sizes) - 1, len(self.queue))
        for new, old in zip(wider, self, strict=True):
            new[tuple(map(slice, old.shape))] = old
        return wider

    def with_room_for(self, sizes: Integers) -> "Books":
        """The same books, with a queue that is long enough for rounds of these sizes."""
        waiting = np.arange(int(self.now["n_dequeued"]), int(self.now["n_rows"]))
        widest = max(sizes.max(), self.sizes.max())
        length = int(min(len(self.sizes) * widest, len(waiting) + sizes.sum()))
        if length <= len(self.queue):
            return self
        queue = np.full((length, self.queue.shape[1]), np.nan)
        queue[waiting % length] = self.queue[waiting % len(self.queue)]
        return self._replace(queue=queue)


def new_books(
    sceptics: Sequence[RosterEntry], n_features: int, lag: int, n_queued: int = 0
) -> Books:
    n_signals = FIRST_FEATURE + n_features
    memories = []
    for sceptic in sceptics:
        n_terms = len(phi(sceptic.kernel).terms)
        memories += [np.zeros(n_terms), new_inverse(n_terms, sceptic.ridge)]
    tallies = flat(np.zeros((n_signals, N_BINS + 1), BIN)).reshape(n_signals, -1)
    n_columns = SIGNALS + max(n_signals, FIRST_FEATURE + N_MIXED)
    return Books(
        progress=flat(np.zeros(1, PROGRESS)),
        memory=flat(*memories),
        log_capitals=np.zeros((lag + 1, len(sceptics))),
        log_peaks=np.zeros((lag + 1, len(sceptics))),
        games=new_games(lag + 1),
        sizes=np.zeros(lag + 1),
        queue=np.full((max(n_queued, lag + 1), n_columns), np.nan),
        scalers=flat(np.zeros(n_signals, SCALER)),
        dependence=flat(np.zeros(len(sceptics), DEPENDENCE)),
        tallies=tallies,
        winnings=tallies.copy(),
        fortunes=np.full(n_signals, -np.inf),
        sketch=flat(np.zeros(N_CENTROIDS + 1, BIN)),
    )


def read_books(fields: Fields, blank: Books) -> Books:
    """Saved books, which must have the shapes of these blank ones, but for the queue's length."""
    shapes: dict[str, tuple[int | None, ...]] = {
        name: array.shape for name, array in blank._asdict().items()
    }
    shapes["queue"] = None, blank.queue.shape[1]
    books = Books(*(fields.array(name, *shape) for name, shape in shapes.items()))
    counts = np.append(books.sizes, books.now["n_rows"] - books.now["n_dequeued"])
    if len(books.queue) < len(blank.queue) or not 0 <= counts.min() <= counts.max() <= len(
        books.queue
    ):
        raise ValueError("the field 'queue' does not hold the rows that wait")
    return books
