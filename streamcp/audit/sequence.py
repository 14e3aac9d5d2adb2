"""A confidence sequence for the mean of the expected differences μ_n, from Sceptics' capitals.

A Sceptic buys λ tickets on each difference δ at a guessed price γ. As 1 + u ≤ exp(u), the product
of (1 + λ (δ - γ)) exp(-λ (μ - γ)) is a supermartingale, and it depends on the μ_n only through
their sum. Sums that would have made a mixture of such Sceptics rich are ruled out, on each side.

Choe and Ramdas (2024) bound each factor by one in (δ - γ)², over the range of all rounds. Keeping
the logarithm, and each round's own range, is what makes this sequence narrower.

The δ of a round is the sum over its rows, so they may depend on each other in any way.

With a lag there are lag + 1 interleaved games. By Hölder's inequality, a mixture of their geometric
means is at most the geometric mean of their mixtures. Each game gives a p-value, and e times their
geometric mean is one too (Vovk and Wang 2020), as is lag + 1 times it.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, records
from streamcp._numerics.compiling import compiled, inlined
from streamcp.audit.capital import PROMPT_RISK
from streamcp.audit.losses import Rule, difference, extremes, usual_range

# Stakes are measured in tickets for each unit of the difference in loss. The stake at the power 0
# is the largest that the widest range of differences allows. The shares have heavy tails, since
# close forecasters call for large stakes and long records for small ones.
_POWERS = np.arange(-20, 24)
STAKES = PROMPT_RISK * 2.0**_POWERS
_SHARES = 1 / (1 + ((_POWERS + 1.5) / 3) ** 2) ** 1.25
LOG_SHARES = np.log(_SHARES / _SHARES.sum())
N_STAKES = len(STAKES)
NEGLIGIBLE, OUTGROWN = 1e-6, 1e4
N_NEWTON_STEPS = 3

# There is one side for the difference δ and one for -δ. For each stake λ, a side's `earned` is the
# sum of γ + log(1 + λ (δ - γ)) / λ, where γ is the price, and its `least` is the sum of the least δ
# possible. The known rounds are those older than the lag, whose mean differences a bet may use.
SUMS = records(
    *("n_rounds", "n_labelled", "total", "n_known", "known_total", "unit", "n_guesses"),
    least=(np.float64, 2),
    earned=(np.float64, (2, N_STAKES)),
)


@compiled
def extend(
    state: Floats,
    queue: Floats,
    rule: Rule,
    significance: float,
    is_timed: bool,
    sizes: Integers,
    firsts: Floats,
    seconds: Floats,
    labels: Floats,
) -> Floats:
    """The lower end, the mean difference and the upper end after each round of so many rows."""
    sums = state.view(SUMS)[0]
    n_games = len(queue)
    threshold = math.log(2 / significance * min(n_games, math.e))
    # Nothing bounds the number of rows that a time may have.
    widest = math.inf if is_timed else usual_range(rule)
    course = np.empty((3, len(sizes)))
    stop = 0
    for t in range(len(sizes)):
        game = int(sums["n_rounds"]) % n_games
        start = stop
        stop = stop + sizes[t]
        sums["n_rounds"] += 1
        if not math.isnan(queue[game]):
            sums["n_known"] += 1
            sums["known_total"] += queue[game]
        rows = slice(start, stop)
        queue[game] = _add(sums, rule, widest, firsts[rows], seconds[rows], labels[rows])
        course[0, t], course[1, t], course[2, t] = _interval(sums, n_games, threshold)
    return course


@inlined
def _add(
    sums: np.void, rule: Rule, widest: float, firsts: Floats, seconds: Floats, labels: Floats
) -> float:
    """Bet on one round, and return the mean difference of its rows, or NaN if none is whole."""
    n = 0
    delta = 0.0
    least = 0.0
    most = 0.0
    differ = False
    for i in range(len(labels)):
        gap = size = 0.0
        for k in range(firsts.shape[1]):
            gap += abs(firsts[i, k] - seconds[i, k])
            size += max(abs(firsts[i, k]), abs(seconds[i, k]))
        if not math.isnan(gap + labels[i]):
            low, high = extremes(rule, firsts[i], seconds[i])
            n = n + 1
            least = least + low
            most = most + high
            differ |= gap > NEGLIGIBLE * size
            delta += difference(rule, firsts[i], seconds[i], labels[i])
    if not n:
        return math.nan
    if differ and most - least > max(OUTGROWN * sums["unit"], 1e-290):
        _start_afresh(sums, widest, most - least)
    guess = min(max(n * sums["known_total"] / max(sums["n_known"], 1.0), least), most)
    _bet(sums["earned"][0], sums["unit"], least, guess - least, max(delta - least, 0.0))
    _bet(sums["earned"][1], sums["unit"], -most, most - guess, max(most - delta, 0.0))
    sums["least"][0] += least
    sums["least"][1] -= most
    sums["n_labelled"] += n
    sums["total"] += delta
    return delta / n


@inlined
def _start_afresh(sums: np.void, widest: float, round_range: float) -> None:
    """Choose what stakes are measured against. Earlier rounds then count at their extremes.

    It is the largest difference possible, if that says anything. Otherwise it is guessed from this
    round, and half of the significance is kept back for a better guess.
    """
    if round_range > NEGLIGIBLE * widest:
        sums["unit"] = widest / 2
    else:
        sums["unit"] = 2 * round_range
        sums["n_guesses"] += 1
    for k in range(N_STAKES):
        sums["earned"][0, k], sums["earned"][1, k] = sums["least"][0], sums["least"][1]


@inlined
def _bet(earned: Floats, unit: float, least: float, guess: float, delta: float) -> None:
    """Add one round to what each stake has earned.

    `guess` and `delta` are measured from the least difference possible. A stake that could not
    afford the guess as its price buys at a lower one.
    """
    for k in range(N_STAKES):
        earned[k] += least
        if unit:
            per_ticket = unit / STAKES[k]
            price = min(guess, PROMPT_RISK * per_ticket)
            earned[k] += price + math.log1p((delta - price) / per_ticket) * per_ticket


@inlined
def _interval(sums: np.void, n_games: int, threshold: float) -> tuple[float, float, float]:
    n = sums["n_labelled"]
    if not n:
        return -math.inf, math.nan, math.inf
    lower = sums["least"][0]
    upper = -sums["least"][1]
    if sums["unit"]:
        unit = sums["unit"] * n_games
        threshold = threshold + sums["n_guesses"] * math.log(2)
        lower = max(lower, _least_sum(sums["earned"][0], unit, threshold))
        upper = min(upper, -_least_sum(sums["earned"][1], unit, threshold))
    return min(lower, sums["total"]) / n, sums["total"] / n, max(upper, sums["total"]) / n


@inlined
def _least_sum(earned: Floats, unit: float, threshold: float) -> float:
    """The M at which Σ share · exp(λ (earned - M)) falls to exp(threshold).

    The logarithm of that is convex. Newton's steps start where one Sceptic alone reaches it, and
    never pass the root, so stopping early only errs on the safe side.
    """
    least = -math.inf
    for k in range(N_STAKES):
        least = max(least, earned[k] + (LOG_SHARES[k] - threshold) * unit / STAKES[k])
    for _ in range(N_NEWTON_STEPS):
        capital = slope = 0.0
        for k in range(N_STAKES):
            exponent = LOG_SHARES[k] - threshold + (earned[k] - least) / unit * STAKES[k]
            if exponent > -12:
                part = math.exp(min(exponent, 0.0))
                capital = capital + part
                slope = slope + part * STAKES[k]
        if capital > 1:
            least += math.log(capital) * capital / slope * unit
    return least
