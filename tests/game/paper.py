"""Algorithms 2 and 3 of the paper, line by line and slowly. It shares no code with the library."""

from itertools import pairwise

LABELS = [step / 40 for step in range(-40, 41)]


def betting(K, past, x):
    """S_n(y) = Σ_j K((x_j, ŷ_j), (x_n, y)) (y_j - ŷ_j)."""
    past = list(past)
    return lambda y: sum(K(x_j, f_j, x, y) * (y_j - f_j) for x_j, f_j, y_j in past)


def star_betting(K, past, x):
    S = betting(K, past, x)
    return lambda y: S(y) - K(x, y, x, y) * y


def forecast(S):
    """The downward crossing nearest to 0, else the root nearest to 0, else the sign of S."""
    points = [(y, S(y)) for y in LABELS]
    signed = [(y, stake) for y, stake in points if stake]
    if not signed:
        return 0.0
    downward, others = [], [y for y, stake in points if not stake]
    for (low, before), (high, after) in pairwise(signed):
        if (before > 0) != (after > 0):
            (downward if before > 0 else others).append(bisect(S, low, high))
    # Beyond the ends S counts as 0, so a root on an end is downward if S falls from it or to it.
    if not points[0][1] and signed[0][1] < 0:
        downward.append(-1.0)
    if not points[-1][1] and signed[-1][1] > 0:
        downward.append(1.0)
    return min(downward or others or [1.0 if signed[0][1] > 0 else -1.0], key=abs)


def bisect(S, low, high):
    falls = S(low) > 0
    for _ in range(45):
        middle = (low + high) / 2
        stake = S(middle)
        if stake == 0:
            break
        low, high = (middle, high) if (stake > 0) == falls else (low, middle)
    return middle


def algorithm_2(K, examples, betting=betting):
    """The (object, forecast, label) of each round, and the capital after each."""
    past, capitals, capital = [], [], 1.0
    for x, y in examples:
        S = betting(K, past, x)
        f = forecast(S)
        capital += S(f) * (y - f)
        past.append((x, f, y))
        capitals.append(capital)
    return past, capitals


def algorithm_3(A, calibration, x, labels):
    """The p-value of each label for the object x, under the non-conformity measure A(x, y)."""
    alphas = [A(x_i, y_i) for x_i, y_i in calibration]
    p_values = []
    for y in labels:
        new = A(x, y)
        p_values.append(sum(alpha >= new for alpha in [*alphas, new]) / (len(alphas) + 1))
    return p_values
