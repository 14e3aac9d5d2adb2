"""The fields of an audit or a comparison that was saved or pickled before rows had times."""

import math
from typing import Any

import numpy as np

from streamcp._fields import Fields, Written
from streamcp.audit import roster
from streamcp.audit.books import LOWER, SIGNALS, Books
from streamcp.audit.clock import Clock
from streamcp.audit.tallies import BIN, N_BINS
from streamcp.data.scaler import SCALER

# What those files had: Sceptics and signals before the features', and numbers in a bin.
_N_STANDING, _N_SIGNALS, _N_PROGRESS, _BIN_SIZE = 15, 6, 8, 9


def is_untimed(fields: Fields) -> bool:
    try:
        fields["reckoning"]
    except ValueError:
        return True
    return False


def untimed_fields(n_rounds: float, log_capital: float = 0.0, log_peak: float = 0.0) -> Fields:
    """Those that the old files lack."""
    clock = Clock("rows" if n_rounds else None).written()
    return Fields(clock | {"log_capital": float(log_capital), "log_peak": float(log_peak)})


def upgraded_books(fields: Fields, blank: Books) -> Written:
    """The old arrays, copied into the blank books. The Sceptics on cycles stay out."""
    books = blank
    n_games = len(blank.sizes)
    seats = roster.seats(roster.STANDING)
    n_seats = len(seats) - _N_STANDING
    n_signals = roster.FIRST_FEATURE - _N_SIGNALS
    n_remembered = (seats["n_terms"] * (seats["n_terms"] + 1))[_N_STANDING:].sum()
    per_scaler = SCALER.itemsize // 8

    def fill(name: str, target: Any, at: int, n_new: int) -> None:
        """Copy the old array, leaving room along its last axis."""
        old = fields.array(name, *target.shape[:-1], target.shape[-1] - n_new)
        target[..., :at], target[..., at + n_new :] = old[..., :at], old[..., at:]

    fill("progress", books.progress, _N_PROGRESS, len(books.progress) - _N_PROGRESS)
    fill("memory", books.memory, seats[_N_STANDING]["memory"], n_remembered)
    fill("log_capitals", books.log_capitals, _N_STANDING, n_seats)
    fill("log_peaks", books.log_peaks, _N_STANDING, n_seats)
    fill("games", books.games, 0, 0)
    fill("queue", books.queue[:, LOWER + 1 :], SIGNALS - 1 + _N_SIGNALS, n_signals)
    fill("scalers", books.scalers, _N_SIGNALS * per_scaler, n_signals * per_scaler)
    books.queue[:, LOWER] = -math.inf

    now = books.now
    n_rounds = books.now["n_rounds"]
    now["n_rows"], now["n_dequeued"] = n_rounds, max(n_rounds - n_games + 1, 0)
    books.sizes[:] = np.arange(n_games) < n_rounds

    old = fields.array("tallies", len(books.tallies) - n_signals, (N_BINS + 1) * _BIN_SIZE)
    kept = np.r_[:_N_SIGNALS, roster.FIRST_FEATURE : len(books.tallies)]
    numbers = books.tallies.reshape(len(books.tallies), N_BINS + 1, -1)
    numbers[kept, :, :_BIN_SIZE] = old.reshape(len(old), N_BINS + 1, _BIN_SIZE)
    bins = books.tallies.view(BIN)
    bins["start"], bins["end"] = bins["n"] > 0, n_rounds * (bins["n"] > 0)
    rounds = bins[roster.ROUND]
    rounds["start"], rounds["end"] = rounds["low"], rounds["high"]
    books.sketch.view(BIN)[: N_BINS + 1] = bins[roster.FORECAST]
    now["n_settled"] = now["sum_m"] = now["sum_mm"] = rounds["n"].sum()
    now["ignores_cycles"] = True
    return books._asdict()
