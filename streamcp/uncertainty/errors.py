"""What a point forecast's errors are like: their scale for each row, and their shape."""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, flat, padded, records
from streamcp._numerics.compiling import compiled, inlined, pasted
from streamcp._numerics.least_squares import new_inverse, with_terms
from streamcp._numerics.views import view
from streamcp._numerics.window import replace_score, sort_few
from streamcp.data.bounds import LabelRange
from streamcp.uncertainty import scale
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS
from streamcp.uncertainty.scale import ERRORS, LABEL_SCALE, N_FIXED, N_SCALE_INPUTS, RIDGE, TINY
from streamcp.uncertainty.tails import ends

MIN_SCORES, MAX_SCORES = 1000, 100_000
SCORES_PAST_AN_END = 10
MAX_ERROR = 1e300
# The alarm's resolution is the first times the root mean square error. For nearly perfect forecasts
# it is no less than the second times the label scale.
RESOLUTION, MIN_RESOLUTION = 0.6, 0.03
# Past these delays, the memories of the scale and of the window grow, to span ten delays or more.
SCALE_DELAY, WINDOW_DELAY = 20.0, 100.0
# Its multiples pick which scores to keep, since they never fall into step with a season.
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2

# A round's memo is the usual error, the two scales and the label scale, then its scale features.
N_NOTES = 4
USUAL, BELOW, ABOVE, LABEL_SCALE_THEN = range(N_NOTES)
# The rows of the window: for each side, the scores in rising order and as a ring.
_ORDERED, _RING = 0, 2

RECORD = records(*("resolution", "thinning"), n_scores=np.int64, n_terms=np.int64, errors=ERRORS)
_RECORD_SIZE = RECORD.itemsize // 8


@inlined
def parts(state: Floats) -> tuple[np.ndarray, Floats, Floats, Floats]:
    """The state is the RECORD, the scale's weights and inverse matrix, and the window."""
    record = view(state, 0, 1, RECORD)
    n = record[0]["n_terms"]
    weights = view(state, _RECORD_SIZE, (3, n), np.float64)
    inverse = view(state, _RECORD_SIZE + 3 * n, (n, n), np.float64)
    start = _RECORD_SIZE + (3 + n) * n
    return record, weights, inverse, view(state, start, (4, (len(state) - start) // 4), np.float64)


def window_capacity(rate: float) -> int:
    """Enough scores for ten to lie beyond an end, at this miss rate."""
    return min(max(math.ceil(SCORES_PAST_AN_END / rate), MIN_SCORES), MAX_SCORES)


class ErrorModel:
    """The latest errors of each side, as scores in units of the scale that was expected for them.

    Attributes:
        state: for `predict` and `update`.
    """

    def __init__(self, bounds: LabelRange, rate: float) -> None:
        record = np.zeros(1, RECORD)
        window = np.full((4, window_capacity(rate)), np.inf)
        record["errors"]["low"], record["errors"]["high"] = bounds
        self._hold(record, np.zeros((3, N_FIXED)), new_inverse(N_FIXED, RIDGE), window)

    @property
    def resolution(self) -> float:
        return resolution(self.state)

    def widen(self, width: int) -> None:
        """Make room for this many columns of the row."""
        (record, weights, inverse, window) = parts(self.state)
        n = N_FIXED + width
        self._hold(record.copy(), padded(weights, 3, n), with_terms(inverse, n, RIDGE), window)

    def quantiles(self, memo: Floats, forecast: float) -> Floats:
        """At LEVELS. With no score yet, they spread evenly over the bounds, if those are finite."""
        quantiles = np.empty(N_LEVELS)
        _quantiles(self.state, forecast, memo.item(BELOW), memo.item(ABOVE), quantiles)
        return quantiles

    def ordered(self) -> Floats:
        """A copy of the scores below and above, in rising order."""
        record, _, _, window = parts(self.state)
        return window[:_RING, : record["n_scores"].item()].copy()

    @staticmethod
    def scales(memo: Floats) -> tuple[float, float]:
        return memo.item(BELOW), memo.item(ABOVE)

    def to_fields(self) -> Written:
        record, weights, inverse, window = parts(self.state)
        return {
            "record": record_fields(record),
            "weights": weights,
            "inverse": inverse,
            "capacity": window.shape[1],
            "scores": window[_RING:, : record["n_scores"].item()],
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = cls.__new__(cls)
        record = fields.records("record", RECORD, 1)
        capacity = max(fields.count("capacity", MAX_SCORES), MIN_SCORES)
        ring = fields.array("scores", 2, min(record["n_scores"].item(), capacity))
        window = np.full((4, capacity), np.inf)
        window[:, : ring.shape[1]] = np.vstack([np.sort(ring), ring])
        n = max(fields.array("weights", 3, None).shape[1], N_FIXED)
        weights = fields.array("weights", 3, n)
        inverse = fields.array("inverse", n, n)
        model._hold(record, weights, inverse, window)
        return model

    def _hold(self, record: np.ndarray, weights: Floats, inverse: Floats, window: Floats) -> None:
        record["n_terms"] = len(inverse)
        self.state, self.memo_size = flat(record, weights, inverse, window), N_NOTES + len(inverse)


@inlined
def resolution(state: Floats) -> float:
    """As a model learns, the size of its errors shifts by less than this."""
    return state[0]


@inlined
def alarm_score(state: Floats, forecast: float, label: float) -> tuple[float, float]:
    """The size of the error, and the resolution at which to rank it."""
    return min(abs(label - forecast), MAX_ERROR), resolution(state)


@pasted
def predict(
    state: Floats,
    inputs: Floats,
    forecast: float,
    rate: float,
    debts: tuple[float, float],
    memo: Floats,
) -> tuple[float, float]:
    """Write the memo, and return the interval's ends."""
    records, weights, inverse, window = parts(state)
    errors = records[0]["errors"]
    n = records[0]["n_scores"]
    if len(memo) != N_NOTES + len(inverse) or len(inputs) < N_SCALE_INPUTS + len(inverse) - N_FIXED:
        raise ValueError("the expert is not as wide as the model of its errors")
    scales = predict_scales(errors, weights, inputs, forecast, memo)
    below = window[_ORDERED, :n]
    above = window[_ORDERED + 1, :n]
    return ends(forecast, below, above, scales, debts, rate, (errors["low"], errors["high"]))


@pasted
def predict_scales(
    errors: np.void, weights: Floats, inputs: Floats, forecast: float, memo: Floats
) -> tuple[float, float]:
    """Write the memo, and return the scales below and above the forecast."""
    features = memo[N_NOTES:]
    memo[USUAL] = scale.usual_error(errors)
    memo[LABEL_SCALE_THEN] = inputs[LABEL_SCALE]
    scale.write_scale_features(errors, inputs, forecast, features)
    memo[BELOW], memo[ABOVE] = scales = scale.scales(weights, features, memo[USUAL])
    return scales


@pasted
def update(state: Floats, memo: Floats, residual: float, weight: float, delay: float) -> None:
    """`add_error` from the flat state. The memo may come from a file."""
    records, weights, inverse, window = parts(state)
    if not N_NOTES <= len(memo) <= N_NOTES + len(inverse):
        raise ValueError("the round is not this model's")
    scratch = np.empty(2 * len(inverse))
    add_error(records[0], weights, inverse, window, memo, residual, weight, delay, scratch)


@pasted
def add_error(
    record: np.void,
    weights: Floats,
    inverse: Floats,
    window: Floats,
    memo: Floats,
    residual: float,
    weight: float,
    delay: float,
    scratch: Floats,
) -> None:
    """Take in an error. Labels tend to be `delay` rows late. `scratch` has 2 floats a feature."""
    pace = SCALE_DELAY / max(delay, SCALE_DELAY)
    errors = record["errors"]
    usual = memo[USUAL]
    scales = (memo[BELOW], memo[ABOVE])
    if usual > TINY and weight > 0:
        features = scratch[: len(inverse)]
        gain = scratch[len(inverse) :]
        for j in range(len(inverse)):  # Columns may have appeared since the forecast.
            features[j] = memo[N_NOTES + j] if N_NOTES + j < len(memo) else 0.0
        scale.fit_scales(weights, inverse, features, usual, residual, weight, pace, gain)
    if weight > 0:
        scale.add_error(errors, abs(residual), pace)
    if not usual > TINY:  # The round had no error to go by, so measure it by today's.
        scales = scale.usual_error(errors), scale.usual_error(errors)

    record["thinning"] = (record["thinning"] + GOLDEN_RATIO) % 1
    if record["thinning"] * delay < WINDOW_DELAY:
        n = record["n_scores"]
        slot = record["n_scores"] % window.shape[1]
        for side in range(2):
            score = (2 * side - 1) * residual / scales[side]
            replace_score(window[_ORDERED + side, : n + 1], window[_RING + side, slot], score)
            window[_RING + side, slot] = score
        record["n_scores"] = n + 1
    least = MIN_RESOLUTION * memo[LABEL_SCALE_THEN]
    record["resolution"] = max(RESOLUTION * math.sqrt(errors["square"]), least)


@pasted
def write_quantiles(
    record: np.void, window: Floats, forecast: float, below: float, above: float, quantiles: Floats
) -> None:
    """The k-th of m scores stands at the level k / (m + 1), and past the last the tail decays."""
    low = record["errors"]["low"]
    high = record["errors"]["high"]
    m = min(record["n_scores"], window.shape[1])
    for i in range(N_LEVELS):
        quantiles[i] = low + LEVELS[i] * (high - low) if high - low < np.inf else forecast
    for i in range(N_LEVELS if m else 0):
        side = 1 if LEVELS[i] >= 0.5 else 0
        ordered = window[_ORDERED + side]
        position = max(LEVELS[i], 1 - LEVELS[i]) * (m + 1)
        k = min(max(int(position), 1), m)
        if k < m:
            score = ordered[k - 1] + (position - k) * (ordered[k] - ordered[k - 1])
        else:
            score = ordered[m - 1] - math.log(m + 1 - position) / 2
        quantiles[i] = min(max(forecast + score * (above if side else -below), low), high)
    sort_few(quantiles)


@compiled
def _quantiles(
    state: Floats, forecast: float, below: float, above: float, quantiles: Floats
) -> None:
    records, _, _, window = parts(state)
    write_quantiles(records[0], window, forecast, below, above, quantiles)
