"""Polynomials on [-1, 1], lowest power first: their values, their roots, and Predictor's choice."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined


@compiled
def evaluate(coefficients: Floats, y: float) -> float:
    value = 0.0
    for k in range(len(coefficients) - 1, -1, -1):
        value = value * y + coefficients[k]
    return value


@compiled
def evaluate_rows(coefficients: Floats, labels: Floats) -> Floats:
    """Each row's polynomial at that row's labels."""
    values = np.empty(labels.shape)
    for i in range(labels.shape[0]):
        for j in range(labels.shape[1]):
            values[i, j] = evaluate(coefficients[i], labels[i, j])
    return values


@compiled
def choose_root(roots: Floats, between: Floats, count: int) -> float:
    """The downward crossing nearest to 0, else the root nearest to 0, else the sign of S.

    `roots` starts with `count` roots in rising order, and `between[i]` is S half way from root
    i - 1 to root i, with -1 and 1 standing in at the ends.
    """
    sign = 1.0 if between[0] > 0 else -1.0 if between[0] < 0 else 0.0
    best = sign
    best_rank = np.inf
    for i in range(count):
        downward = between[i] >= 0 >= between[i + 1] and between[i] > between[i + 1]
        rank = abs(roots[i]) + (0.0 if downward else 2.0)
        if rank < best_rank:
            best = roots[i]
            best_rank = rank
    return best + 0.0  # Adding 0 turns -0.0 into 0.0.


@compiled
def defensive_root(coefficients: Floats) -> float:
    """The forecast that denies any profit to a Sceptic who bets this polynomial."""
    roots_and_scratch = np.empty((2, len(coefficients)))
    return defensive_root_in(coefficients, roots_and_scratch[0], roots_and_scratch[1])


@inlined
def defensive_root_in(coefficients: Floats, roots: Floats, scratch: Floats) -> float:
    """`defensive_root` for loops, which lend it two arrays of the size of `coefficients`."""
    count = find_roots(coefficients, roots, scratch)
    left = -1.0
    for i in range(count + 1):
        right = roots[i] if i < count else 1.0
        scratch[i] = evaluate(coefficients, (left + right) / 2)
        left = right
    return choose_root(roots, scratch, count)


@inlined
def defensive_root_of_line(at: float, stake: float, slope: float, low: float, high: float) -> float:
    """`defensive_root` of S(y) = stake + slope (y - at), on any range and at any precision."""
    root = at - stake / slope if stake else at
    if low <= root <= high:
        return root
    return high if stake + slope * (min(max(at, low), high) - at) > 0 else low


@compiled
def defensive_roots(coefficients: Floats) -> Floats:
    """`defensive_root` of each row."""
    forecasts = np.empty(len(coefficients))
    for i in range(len(coefficients)):
        forecasts[i] = defensive_root(coefficients[i])
    return forecasts


@compiled
def find_roots(coefficients: Floats, roots: Floats, derivative: Floats) -> int:
    """Write the roots in [-1, 1] in rising order and return their number. A constant has none.

    A polynomial is monotone between the roots of its derivative, so working down from the
    highest derivative brackets every root. `derivative` is scratch space.
    """
    degree = len(coefficients) - 1
    while degree > 0 and coefficients[degree] == 0:
        degree -= 1
    # If the linear term outweighs the rest of the slope, the derivative has no root to look for.
    rest_of_slope = 0.0
    for k in range(2, degree + 1):
        rest_of_slope += k * abs(coefficients[k])
    is_monotone = degree > 0 and abs(coefficients[1]) > 1.001 * rest_of_slope
    count = 0
    for order in range(0 if is_monotone else degree - 1, -1, -1):
        for k in range(degree - order + 1):
            derivative[k] = coefficients[k + order]
            for factor in range(k + 1, k + order + 1):
                derivative[k] *= factor
        count = _roots_between(derivative[: degree - order + 1], roots, count)
    return count


@inlined
def _roots_between(coefficients: Floats, knots: Floats, n_knots: int) -> int:
    """Replace the knots, between which the polynomial is monotone, with its roots."""
    count = 0
    rounding = 0.0
    for coefficient in coefficients:
        rounding += 1e-15 * abs(coefficient)
    left = -1.0
    at_left = evaluate(coefficients, -1.0)
    for i in range(n_knots + 1):
        right = knots[i] if i < n_knots else 1.0
        at_right = evaluate(coefficients, right)
        if i < n_knots and abs(at_right) <= rounding:
            at_right = 0.0  # It touches zero, and no change of sign would show that.
        if at_right == 0 or (at_left == 0 and i == 0):
            root = right if at_right == 0 else left
            if count == 0 or root > knots[count - 1]:
                knots[count] = root
                count += 1
        elif at_left < 0 < at_right or at_right < 0 < at_left:
            knots[count] = _solve(coefficients, left, right, at_left, at_right)
            count += 1
        left = right
        at_left = at_right
    return count


@inlined
def _solve(coefficients: Floats, low: float, high: float, at_low: float, at_high: float) -> float:
    """Newton's method from the chord's root, with bisection when a step leaves the bracket.

    The loop has one way out. With more, numba cannot drop its counting of references to the
    arrays, here or in any caller, and a search for roots takes a fifth longer.
    """
    y = min(low + (high - low) * (at_low / (at_low - at_high)), high)
    n_steps_left = 200
    while n_steps_left:
        n_steps_left -= 1
        value = 0.0
        slope = 0.0
        for k in range(len(coefficients) - 1, -1, -1):
            value, slope = value * y + coefficients[k], slope * y + value
        if (value < 0) == (at_low < 0):
            low = y
        else:
            high = y
        step = value / slope
        if value == 0:
            n_steps_left = 0
        elif abs(step) < 1e-13 or high - low < 1e-16:
            y = min(max(y - step, low), high)
            n_steps_left = 0
        else:
            y = y - step if low < y - step < high else (low + high) / 2
    return y
