"""The audit's round: the Sceptics look, bet and are paid, and then learn the label that is due.

A stake depends on this round's forecast and features, on earlier ones, and on the labels that are
more than `lag` rounds old. On nothing else, which is what makes the p-value valid.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined
from streamcp.audit.books import PROGRESS, QUEUED_FORECAST, QUEUED_LABEL, QUEUED_SIGNALS, Books
from streamcp.audit.capital import average_with, pooled, risk_for
from streamcp.audit.roster import (
    FIRST_FEATURE,
    FORECAST,
    LAST_ERROR,
    MIX,
    PAIRS,
    RECENT_ERRORS,
    ROUND,
    Maps,
)
from streamcp.audit.sceptics import edge_of, in_play, is_playing, learn, look, stake_of
from streamcp.audit.tallies import BIN, tally
from streamcp.audit.tickets import Ticket, error, ticket_for
from streamcp.data.scaler import SCALER, standardise, track

SIZE_MEMORY, ERROR_MEMORY = 32, 16
# This is the ratio of the standard deviation to the mean absolute error, for normal errors.
DEVIATIONS_PER_SIZE = math.sqrt(math.pi / 2)

Terms = tuple[float, float, float]  # The bounds, and the quantile's level or NaN.


@compiled
def play(
    books: Books,
    seats: np.ndarray,
    maps: Maps,
    is_category: np.ndarray,
    terms: Terms,
    forecasts: Floats,
    labels: Floats,
    objects: Floats,
) -> Floats:
    """The logarithm of the capital after each of these rounds."""
    now, n_games = books.progress.view(PROGRESS)[0], len(books.queue)
    features = np.zeros(seats[-1]["term"] + seats[-1]["n_terms"])
    values, log_capital = np.zeros(len(books.tallies)), np.empty(len(labels))
    for i in range(len(labels)):
        game = int(now["n_rounds"]) % n_games
        now["n_rounds"] += 1
        entry = books.queue[game]
        entry[QUEUED_FORECAST], entry[QUEUED_LABEL] = forecasts[i], labels[i]
        _observe(books, is_category, forecasts[i], objects[i], values, entry[QUEUED_SIGNALS:])
        if _is_complete(entry):
            look(seats, maps, entry[QUEUED_SIGNALS:], features)
            _settle(books, seats, terms, game, features, values)
        log_capital[i] = now["log_capital"]

        due = books.queue[(game + 1) % n_games]
        if _is_complete(due):
            if n_games > 1:
                look(seats, maps, due[QUEUED_SIGNALS:], features)
            _learn(books, seats, terms, due, features)
    return log_capital


@inlined
def _observe(
    books: Books,
    is_category: np.ndarray,
    forecast: float,
    x: Floats,
    values: Floats,
    signals: Floats,
) -> None:
    """Write the signals as the diagnosis names them, and standardised as the Sceptics see them."""
    now, scalers = books.progress.view(PROGRESS)[0], books.scalers.view(SCALER)
    values[FORECAST], values[ROUND] = forecast, now["n_rounds"]
    values[LAST_ERROR], values[RECENT_ERRORS] = now["last_error"], now["recent_errors"]
    values[MIX] = values[PAIRS] = 0.0 if len(x) else math.nan
    for j in range(len(x)):
        values[FIRST_FEATURE + j] = math.nan if is_category[j] and x[j] != 1 else x[j]
    for j in range(len(values)):
        signals[j] = values[j]
        if not (math.isnan(values[j]) or (j >= FIRST_FEATURE and is_category[j - FIRST_FEATURE])):
            track(scalers[j], values[j])
            signals[j] = standardise(scalers[j], values[j])


@inlined
def _settle(
    books: Books, seats: np.ndarray, terms: Terms, game: int, features: Floats, values: Floats
) -> None:
    now, entry = books.progress.view(PROGRESS)[0], books.queue[game]
    if now["n_known"]:
        ticket, risk = _ticket(entry, terms), risk_for(len(books.queue) - 1)
        usual_error, own = _usual_error(now, ticket, terms), books.log_capitals[game]
        richest_pair = -math.inf
        for s, seat in enumerate(seats):
            if is_playing(seat, entry[QUEUED_SIGNALS:]):
                edge = edge_of(seat, books.memory, features)
                stake = stake_of(seat, edge, ticket, usual_error, risk)
                stake *= in_play(seat, own[s], now["n_rounds"])
                if seat["signal"] == MIX:
                    values[MIX] = edge
                elif seat["signal"] == PAIRS and own[s] > richest_pair:
                    values[PAIRS], richest_pair = edge, own[s]
                own[s] += math.log1p(stake * error(ticket, stake))
                books.log_peaks[game, s] = max(books.log_peaks[game, s], own[s])
        now["log_capital"] = average_with(books.games, game, pooled(seats, own))
        now["log_peak"] = max(now["log_peak"], now["log_capital"])
    for j in range(len(values)):
        if not math.isnan(values[j]):
            value = np.sign(values[j]) if LAST_ERROR <= j <= PAIRS else values[j]
            tally(books.tallies[j].view(BIN), value, values[FORECAST], _ticket(entry, terms))


@inlined
def _learn(books: Books, seats: np.ndarray, terms: Terms, due: Floats, features: Floats) -> None:
    now, ticket, (low, high, level) = books.progress.view(PROGRESS)[0], _ticket(due, terms), terms
    now["n_known"] += 1
    now["n_inside"] += math.isnan(level) and low < due[QUEUED_LABEL] < high
    size = abs(error(ticket, 0.0)) / math.sqrt(ticket.variance)
    now["mean_size"] += (size - now["mean_size"]) / min(now["n_known"], SIZE_MEMORY)
    usual_error, risk = _usual_error(now, ticket, terms), risk_for(len(books.queue) - 1)
    now["last_error"] = error(ticket, 0.0) / usual_error
    now["recent_errors"] += (now["last_error"] - now["recent_errors"]) / ERROR_MEMORY
    for seat in seats:
        if is_playing(seat, due[QUEUED_SIGNALS:]):
            learn(seat, books.memory, features, ticket, usual_error, risk)


@inlined
def _usual_error(now: np.void, ticket: Ticket, terms: Terms) -> float:
    """The standard deviation to expect of a ticket's error.

    As long as every ticket has paid all or nothing, it follows from the price alone.
    """
    low, high, level = terms
    width = high - low if math.isnan(level) else 1.0
    size = DEVIATIONS_PER_SIZE * now["mean_size"] if now["n_inside"] else width
    return max(size, 1e-30 * width, 1e-290) * math.sqrt(ticket.variance)


@inlined
def _ticket(entry: Floats, terms: Terms) -> Ticket:
    return ticket_for(entry[QUEUED_FORECAST], entry[QUEUED_LABEL], terms[0], terms[1], terms[2])


@inlined
def _is_complete(entry: Floats) -> bool:
    return not (math.isnan(entry[QUEUED_FORECAST]) or math.isnan(entry[QUEUED_LABEL]))
