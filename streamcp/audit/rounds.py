"""The audit's round: the Sceptics look, bet and are paid, and then learn the labels that are due.

A stake depends on the forecasts, the features and the time of this round's rows, on earlier ones,
and on the labels that are more than `lag` rounds old. On nothing else, which is what makes the
p-value valid. All the stakes of a round come out of one capital, so its rows may share any shock.
"""

import math
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.audit.books import LABEL, LOWER, PROGRESS, SIGNALS, UPPER, Books
from streamcp.audit.capital import average_with, pooled, risk_for
from streamcp.audit.dependence import BETS, DEPENDENCE, add_bet, learn_dependence, round_gain
from streamcp.audit.roster import FORECAST, LAST_ERROR, MIX, PAIRS, SURPRISE, Maps
from streamcp.audit.sceptics import edge_of, in_play, learn, look, stake_of
from streamcp.audit.signals import observe, standardise_all, track_all
from streamcp.audit.tallies import BIN, sketch, tally, write_bin
from streamcp.game.tickets import Ticket, error, exposure, ticket_for

SIZE_MEMORY, ERROR_MEMORY = 32, 16
# This is the ratio of the standard deviation to the mean absolute error, for normal errors.
DEVIATIONS_PER_SIZE = math.sqrt(math.pi / 2)
IMPOSSIBLE = 1e-6  # A label to which the forecast leaves a smaller chance is called impossible.
TIME = SIGNALS  # Rows come with their ends and their label as in the queue, and then their time.


class Terms(NamedTuple):
    """The bounds, and the level of the quantile or of the interval, which is NaN for a mean."""

    low: float
    high: float
    level: float
    is_interval: bool
    is_dated: bool


@compiled
def play(
    books: Books,
    seats: np.ndarray,
    maps: Maps,
    is_category: np.ndarray,
    terms: Terms,
    sizes: Integers,
    rows: Floats,
    objects: Floats,
) -> Floats:
    """The logarithm of the capital after each of these rounds, which have so many rows each."""
    now = books.progress.view(PROGRESS)[0]
    n_games = len(books.sizes)
    features = np.zeros(seats[-1]["term"] + seats[-1]["n_terms"])
    values = np.zeros(len(books.tallies))
    log_capital = np.empty(len(sizes))
    flat_bets = np.zeros(4 * len(seats))
    counted = np.zeros(1, BIN)[0]
    stop = 0
    bets = flat_bets.view(BETS)
    playing = np.zeros(0, np.int64)
    for t in range(len(sizes)):
        game = int(now["n_rounds"]) % n_games
        start = stop
        stop = stop + sizes[t]
        now["n_rounds"] += 1
        books.sizes[game] = sizes[t]
        for i in range(start, stop):
            _observe(now, is_category, terms, rows[i], objects[i], values)
            track_all(books.scalers, is_category, values)

        flat_bets[:] = 0.0
        n_labels = 0.0
        errors = 0.0
        for i in range(start, stop):
            entry = books.queue[int(now["n_rows"]) % len(books.queue)]
            now["n_rows"] += 1
            for j in range(SIGNALS):
                entry[j] = rows[i, j]
            _observe(now, is_category, terms, rows[i], objects[i], values)
            standardise_all(books.scalers, is_category, values, entry[SIGNALS:])
            if _is_complete(entry):
                ticket = _ticket(entry, terms)
                playing = look(seats, maps, entry[SIGNALS:], features)
                _bet(books, seats, playing, terms, game, entry, features, values, bets)
                write_bin(counted, values[FORECAST], rows[i, TIME], ticket)
                _count(books, ticket, values, counted)
                n_labels = n_labels + 1
                errors = errors + error(ticket, 0.0)
        if n_labels:
            _settle(books, seats, game, bets)
            _count_round(now, n_labels, errors)
        log_capital[t] = now["log_capital"]

        n_due = int(books.sizes[(game + 1) % n_games])
        flat_bets[:] = 0.0
        n_labels = 0.0
        errors = 0.0
        for _ in range(n_due):
            due = books.queue[int(now["n_dequeued"]) % len(books.queue)]
            now["n_dequeued"] += 1
            if _is_complete(due):
                if n_games > 1 or n_due > 1:
                    playing = look(seats, maps, due[SIGNALS:], features)
                errors += _learn(books, seats, playing, terms, due, features, bets)
                n_labels += 1
        if n_labels:
            _learn_round(books, errors / n_labels, bets)
    return log_capital


@inlined
def _observe(
    now: np.void, is_category: np.ndarray, terms: Terms, row: Floats, x: Floats, values: Floats
) -> None:
    forecast = row[UPPER] - row[LOWER] if terms.is_interval else row[UPPER]
    is_mean = math.isnan(terms.level)
    observe(now, is_category, is_mean, terms.is_dated, forecast, row[TIME], x, values)


@inlined
def _bet(
    books: Books,
    seats: np.ndarray,
    playing: Integers,
    terms: Terms,
    game: int,
    entry: Floats,
    features: Floats,
    values: Floats,
    bets: np.ndarray,
) -> None:
    """Add one row to each Sceptic's bets, at the stake that it would take on that row alone."""
    now = books.progress.view(PROGRESS)[0]
    ticket = _ticket(entry, terms)
    usual_error = _usual_error(now, ticket, terms)
    risk = risk_for(len(books.sizes) - 1)
    log_capitals = books.log_capitals[game]
    richest_pair = -math.inf
    for s in playing:
        seat = seats[s]
        if now["n_known"] or seat["signal"] == SURPRISE:  # Only that one has nothing to learn.
            edge = edge_of(seat, books.memory, features)
            stake = stake_of(seat, edge, ticket, usual_error, risk, now["n_rounds"])
            add_bet(bets[s], stake * error(ticket, stake), exposure(ticket, stake))
            if seat["signal"] == MIX:
                values[MIX] = edge
            elif seat["signal"] == PAIRS and log_capitals[s] > richest_pair:
                values[PAIRS] = edge
                richest_pair = log_capitals[s]


@inlined
def _count(books: Books, ticket: Ticket, values: Floats, counted: np.void) -> None:
    now = books.progress.view(PROGRESS)[0]
    now["sum_m"] += 1
    values[SURPRISE] += _surprise(ticket) * now["n_rounds"]
    for j in range(len(values)):
        if not math.isnan(values[j]):
            value = np.sign(values[j]) if LAST_ERROR <= j <= PAIRS else values[j]
            tally(books.tallies[j], value, counted)
    if not math.isnan(values[FORECAST]):
        sketch(books.sketch, counted, now["sum_m"])


@inlined
def _count_round(now: np.void, n_labels: float, errors: float) -> None:
    now["n_settled"] += 1
    now["sum_mm"] += n_labels**2
    now["sum_e"] += errors
    now["sum_me"] += n_labels * errors
    now["sum_ee"] += errors**2


@inlined
def _settle(books: Books, seats: np.ndarray, game: int, bets: np.ndarray) -> None:
    """Pay the Sceptics. For one who has never been richer, keep the rows that made it so."""
    now = books.progress.view(PROGRESS)[0]
    log_capitals = books.log_capitals[game]
    dependence = books.dependence.view(DEPENDENCE)
    risk = risk_for(len(books.sizes) - 1)
    for s, seat in enumerate(seats):
        if bets[s]["n"]:
            share = in_play(seat, log_capitals[s], now["n_rows"])
            log_capitals[s] += math.log1p(share * round_gain(bets[s], dependence[s], risk))
            books.log_peaks[game, s] = max(books.log_peaks[game, s], log_capitals[s])
            signal = seat["signal"]
            fortune = seat["log_share"] + log_capitals[s]
            if fortune > books.fortunes[signal]:
                books.fortunes[signal] = fortune
                for k in range(books.tallies.shape[1]):
                    books.winnings[signal, k] = books.tallies[signal, k]
    if now["n_known"]:
        now["log_capital"] = average_with(books.games, game, pooled(seats, log_capitals))
        now["log_peak"] = max(now["log_peak"], now["log_capital"])


@inlined
def _learn(
    books: Books,
    seats: np.ndarray,
    playing: Integers,
    terms: Terms,
    due: Floats,
    features: Floats,
    bets: np.ndarray,
) -> float:
    """Teach the Sceptics one row, and return its error in usual errors."""
    now = books.progress.view(PROGRESS)[0]
    ticket = _ticket(due, terms)
    now["n_known"] += 1
    now["n_inside"] += math.isnan(terms.level) and terms.low < due[LABEL] < terms.high
    size = abs(error(ticket, 0.0)) / math.sqrt(ticket.variance)
    now["mean_size"] += (size - now["mean_size"]) / min(now["n_known"], SIZE_MEMORY)
    usual_error = _usual_error(now, ticket, terms)
    risk = risk_for(len(books.sizes) - 1)
    for s in playing:
        edge = edge_of(seats[s], books.memory, features)
        stake = stake_of(seats[s], edge, ticket, usual_error, risk, now["n_rounds"])
        add_bet(bets[s], stake * error(ticket, stake), 0.0)
        learn(seats[s], books.memory, features, ticket, usual_error, edge, stake)
    return error(ticket, 0.0) / usual_error


@inlined
def _learn_round(books: Books, mean_error: float, bets: np.ndarray) -> None:
    now = books.progress.view(PROGRESS)[0]
    dependence = books.dependence.view(DEPENDENCE)
    now["last_error"] = mean_error
    now["recent_errors"] += (mean_error - now["recent_errors"]) / ERROR_MEMORY
    for s in range(len(bets)):
        learn_dependence(dependence[s], bets[s])


@inlined
def _usual_error(now: np.void, ticket: Ticket, terms: Terms) -> float:
    """The standard deviation to expect of a ticket's error.

    As long as every ticket has paid all or nothing, it follows from the price alone.
    """
    width = terms.high - terms.low if math.isnan(terms.level) else 1.0
    size = DEVIATIONS_PER_SIZE * now["mean_size"] if now["n_inside"] else width
    return max(size, 1e-30 * width, 1e-290) * math.sqrt(ticket.variance)


@inlined
def _ticket(entry: Floats, terms: Terms) -> Ticket:
    return ticket_for(entry[LOWER], entry[UPPER], entry[LABEL], terms.low, terms.high, terms.level)


@inlined
def _is_complete(entry: Floats) -> bool:
    return not (math.isnan(entry[LOWER]) or math.isnan(entry[UPPER]) or math.isnan(entry[LABEL]))


@inlined
def _surprise(ticket: Ticket) -> float:
    """1 or -1 if the label of a mean was impossibly high or low, by Markov's bound; else NaN."""
    excess = ticket.paid - ticket.price
    if ticket.fall < IMPOSSIBLE * excess:
        return 1.0
    return -1.0 if ticket.rise < -IMPOSSIBLE * excess else math.nan
