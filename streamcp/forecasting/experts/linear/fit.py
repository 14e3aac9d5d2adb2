"""The linear expert's round: the root of a least-squares bet on a rich description Φ of the row.

Labels enter Φ standardised, like the features, so that loose bounds cost no accuracy. They are
measured from the first, so that large ones cost no precision. A row may come with an offset, which
is the effect of its keys that have no column. All that is fitted here is the label less that.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp._numerics.compiling import inlined, pasted
from streamcp._numerics.least_squares import dot, forget, rls_update
from streamcp._numerics.views import view
from streamcp.data.scaler import MAX_MAGNITUDE, standardise, track, welford
from streamcp.forecasting.experts.linear.slots import COLUMN, SLOT
from streamcp.forecasting.features import neighbours
from streamcp.forecasting.features.fourier import N_FOURIER, fourier_features
from streamcp.forecasting.features.relevance import add_to_profile, binned_effect, correlation
from streamcp.game.players import gain
from streamcp.game.roots import defensive_root_of_line
from streamcp.uncertainty import scale
from streamcp.uncertainty.scale import CENTRE, LABEL_SCALE, N_SCALE_INPUTS, OWN_FORECAST, TINY

RIDGE = 0.4
# The weights of the parts of Φ. The row itself has length about 1.
Y_WEIGHT, FOURIER_WEIGHT, LAST_ROW_WEIGHT = 2.0, 0.5, 0.25
FIRST_SLOPE = -0.6  # The first bet has its root at the mean label, a safe first forecast.
RECENT_RATE = 0.1
# When labels come more rows late than this, the fit forgets more slowly, to span many delays.
HARMLESS_DELAY = 200.0
# Both are in label scales. A term of Φ or an error is cut at the first, and a label's distance from
# the mean at the second.
MAX_SURPRISE, MAX_REACH = 4.0, 50.0

# Φ is these terms, then the Fourier features, then a pair for each column.
TERMS = ("y", "1", "neighbours", "bins", "last label", "label before last", "recent labels")
N_TERMS = len(TERMS)
Y, CONSTANT, NEIGHBOURS, BINS, LAST, BEFORE_LAST, RECENT = range(N_TERMS)
N_FIXED = N_TERMS + N_FOURIER

# `memory` is 1, or 0 to ignore which rows came last. `origin` is the first label, and `mean`,
# `last`, `before_last` and `recent` are measured from it. `squares` sums the squared deviations.
MODEL = records(
    *("low", "high", "memory", "least_relevance", "capital"),
    *("origin", "mean", "squares", "last", "before_last", "recent"),
    n_labels=np.int64,
    width=np.int64,
    n_slots=np.int64,
    weights=(np.float64, N_FIXED),
    phases=(np.float64, N_FOURIER),
    neighbours=neighbours.NEIGHBOURS,
)

# A memo is what a forecast leaves for the update that its label will bring: the inputs of its
# scale, the values of the slots, Φ, and these notes.
N_NOTES = 5
OFFSET, WIDTH, HAD_NO_LABELS, STAKE_AT_CENTRE, SLOPE = range(-N_NOTES, 0)

_MODEL_SIZE, _COLUMN_SIZE, _SLOT_SIZE = (kind.itemsize // 8 for kind in (MODEL, COLUMN, SLOT))


@inlined
def parts(state: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
    """The state is the MODEL, its COLUMNs, its SLOTs and the inverse matrix, end to end."""
    models = view(state, 0, 1, MODEL)
    width = models[0]["width"]
    n_slots = models[0]["n_slots"]
    middle = _MODEL_SIZE + width * _COLUMN_SIZE
    n = N_FIXED + terms_per_slot(models[0]) * n_slots
    columns = view(state, _MODEL_SIZE, width, COLUMN)
    inverse = view(state, middle + n_slots * _SLOT_SIZE, (n, n), np.float64)
    return models, columns, view(state, middle, n_slots, SLOT), inverse


@inlined
def terms_per_slot(model: np.void) -> int:
    """Without memory a column's last value is 0 in Φ, so the matrix has no row for it."""
    return 2 if model["memory"] else 1


@inlined
def memo_size(model: np.void) -> int:
    return N_SCALE_INPUTS + model["n_slots"] + N_FIXED + 2 * model["width"] + N_NOTES


@inlined
def scratch_size(model: np.void) -> int:
    """How many floats `predict`, `recall` and `update` need to work in."""
    return 3 * N_FIXED + 2 * model["width"] + 4 * model["n_slots"]


@pasted
def predict(
    model: np.void,
    columns: np.ndarray,
    slots: np.ndarray,
    x: Floats,
    offset: float,
    memo: Floats,
    scratch: Floats,
    distances: np.ndarray,
) -> float:
    """Write the memo, and return the forecast. `distances` is scratch space for the neighbours."""
    phi = memo[N_SCALE_INPUTS + len(slots) :]
    mean = model["mean"]
    memory = model["memory"]
    centre = model["origin"] + mean + offset
    label_scale = _label_scale(model)
    memo[CENTRE] = centre
    memo[LABEL_SCALE] = label_scale
    memo[WIDTH] = len(columns)
    memo[HAD_NO_LABELS] = model["n_labels"] == 0
    bins, memo[scale.LAST_DISTANCE] = _describe(model, columns, slots, x, memo, scratch)
    memo[scale.LAST_LABEL] = model["origin"] + model["last"] + offset
    memo[OFFSET] = offset

    distances = distances[: model["n_labels"]]
    neighbours.measure(slots, scratch, scratch[len(slots) :], distances)
    near, memo[scale.NEAR_DEVIATION], memo[scale.NEAR_ERROR], memo[scale.NEAR_DISTANCE] = (
        neighbours.consult(model["neighbours"], distances, mean)
    )
    phi[NEIGHBOURS], phi[BINS] = _cut((near - mean) / label_scale), _cut(bins / label_scale)
    phi[LAST] = _cut(memory * (model["last"] - mean) / label_scale)
    phi[BEFORE_LAST] = _cut(memory * (model["before_last"] - mean) / label_scale)
    phi[RECENT] = _cut(memory * (model["recent"] - mean) / label_scale)

    # S(y) = stake + slope (y - centre), with both in the label's units.
    stake = memo[STAKE_AT_CENTRE] = _fitted(model, columns, phi) * label_scale
    slope = memo[SLOPE] = model["weights"][Y] * Y_WEIGHT
    low = model["low"] if model["low"] > -math.inf else centre - MAX_REACH * label_scale
    high = model["high"] if model["high"] < math.inf else centre + MAX_REACH * label_scale
    forecast = memo[OWN_FORECAST] = defensive_root_of_line(centre, stake, slope, low, high)
    phi[Y] = Y_WEIGHT * _cut((forecast - centre) / label_scale)
    return forecast


@pasted
def recall(
    model: np.void,
    columns: np.ndarray,
    slots: np.ndarray,
    x: Floats,
    forecast: float,
    centre: float,
    near: float,
    bins: float,
    memo: Floats,
    scratch: Floats,
) -> None:
    """Write again, by today's scalers, the memo of a forecast that was made without memory.

    `near` and `bins` are those terms of Φ as they were, in the label's units. Looked up now, they
    would tell of labels that the forecast could not know.
    """
    phi = memo[N_SCALE_INPUTS + len(slots) :]
    label_scale = _label_scale(model)
    memo[OWN_FORECAST] = forecast
    memo[CENTRE] = centre
    memo[LABEL_SCALE] = label_scale
    memo[WIDTH] = len(columns)
    memo[OFFSET] = 0.0
    _describe(model, columns, slots, x, memo, scratch)
    phi[Y] = Y_WEIGHT * _cut((forecast - centre) / label_scale)
    phi[NEIGHBOURS], phi[BINS] = _cut(near / label_scale), _cut(bins / label_scale)


@pasted
def update(
    model: np.void,
    columns: np.ndarray,
    slots: np.ndarray,
    inverse: Floats,
    x: Floats,
    offset: float,
    memo: Floats,
    label: float,
    weight: float,
    issued: float,
    delay: float,
    scratch: Floats,
) -> tuple[float, float]:
    """End the round, with the offset that the row has today.

    Returns the error of the `issued` forecast, with a wild label cut back, and the error that is
    left after the fit.
    """
    unled_forecast = memo[OWN_FORECAST]
    half_width = (model["high"] - model["low"]) / 2
    stake = memo[STAKE_AT_CENTRE] + memo[SLOPE] * (unled_forecast - memo[CENTRE])
    model["capital"] += gain(stake / half_width, 0.0, (label - unled_forecast) / half_width)

    if model["n_labels"] == 0:
        if weight == 0:
            return 0.0, 0.0
        model["origin"] = label
    y = _within_reach(model, label - model["origin"] - offset)
    # A guess that was made before any label tells nothing of the errors to come.
    expected = model["mean"] if memo[HAD_NO_LABELS] else issued - model["origin"] - offset
    residual = _finite(y - expected)
    left = 0.0
    if weight > 0:
        _add_label(model, y)
        if memo[LABEL_SCALE] > TINY:
            # Measured by today's scale: a label unlike the few before it is not a huge error.
            label_scale = _label_scale(model)
            size = N_FIXED + 2 * int(memo[WIDTH])
            phi = scratch[2 * len(inverse) :]
            first = len(memo) - N_NOTES - size
            for k in range(N_FIXED + 2 * len(columns)):  # Columns may have appeared since.
                phi[k] = memo[first + k] if k < size else 0.0
            for k in range(N_TERMS):
                phi[k] *= 1.0 if k == CONSTANT else memo[LABEL_SCALE] / label_scale
            target = _cut((y - (unled_forecast - model["origin"] - memo[OFFSET])) / label_scale)
            error = target - _fitted(model, columns, phi)
            variance = _fit(model, columns, slots, inverse, phi, error, weight, delay, scratch)
            left = error * label_scale / (weight * variance)
        _add_row(model, columns, slots, x, y, abs(residual))
    return residual, left


@pasted
def predict_packed(state: Floats, packed: bytes, offset: float, memo: Floats) -> float:
    """`predict` from the flat state and the bytes of a row, which are the quickest to pass."""
    models, columns, slots, _ = parts(state)
    model = models[0]
    x = np.frombuffer(packed, np.float64)
    if len(x) != len(columns) or len(memo) != memo_size(model):
        raise ValueError("the row is not as wide as the expert")
    scratch = np.empty(scratch_size(model))
    distances = np.empty(neighbours.N_ROWS, np.float32)
    return predict(model, columns, slots, x, offset, memo, scratch, distances)


@pasted
def update_packed(
    state: Floats,
    packed: bytes,
    offset: float,
    memo: Floats,
    label: float,
    weight: float,
    issued: float,
    delay: float,
) -> tuple[float, float]:
    """`update` from the flat state and the bytes of a row. The memo may come from a file."""
    models, columns, slots, inverse = parts(state)
    model = models[0]
    x = np.frombuffer(packed, np.float64)
    width = memo[WIDTH] if len(memo) >= N_NOTES else np.inf
    widest = (len(memo) - N_SCALE_INPUTS - N_FIXED - N_NOTES) / 2
    if len(x) != len(columns) or not (0 <= width <= widest and width <= len(columns)):
        raise ValueError("the round is not this expert's")
    scratch = np.empty(scratch_size(model))
    return update(
        model, columns, slots, inverse, x, offset, memo, label, weight, issued, delay, scratch
    )


@inlined
def _describe(
    model: np.void, columns: np.ndarray, slots: np.ndarray, x: Floats, memo: Floats, scratch: Floats
) -> tuple[float, float]:
    """Write the slots' values, and the terms of Φ that come from the row and the one before it.

    Returns the effect of the row's bins, and its distance from the last row. `scratch` is left
    with the slots' weighted values, followed by their weights.
    """
    n_slots = len(slots)
    memory = model["memory"]
    bins = 0.0
    squares = 0.0
    phi = memo[N_SCALE_INPUTS + n_slots :]
    z = scratch[2 * n_slots :]
    phi[Y] = 0.0
    phi[CONSTANT] = 1.0
    for j in range(len(columns)):
        column = columns[j]
        z[j] = standardise(column["scaler"], x[j])
        relevance = column["relevance"]
        now = relevance * z[j]
        last = relevance * column["last"]
        phi[N_FIXED + 2 * j] = now
        phi[N_FIXED + 2 * j + 1] = memory * LAST_ROW_WEIGHT * last
        bins += relevance * relevance * binned_effect(column["profile"], z[j])
        squares += (now - last) * (now - last)
    for s in range(n_slots):
        j = slots[s]["column"]
        memo[N_SCALE_INPUTS + s] = z[j]
        relevance = columns[j]["relevance"]
        scratch[s] = relevance * z[j]
        scratch[n_slots + s] = relevance
    fourier_features(model["phases"], slots, scratch, FOURIER_WEIGHT, phi[N_TERMS:])
    return bins, math.sqrt(squares)


@inlined
def _fitted(model: np.void, columns: np.ndarray, phi: Floats) -> float:
    """Weights · Φ."""
    total = dot(model["weights"], phi[:N_FIXED])
    for j in range(len(columns)):
        weights = columns[j]["weights"]
        total += weights[0] * phi[N_FIXED + 2 * j]
        total += weights[1] * phi[N_FIXED + 2 * j + 1]
    return total


@inlined
def _fit(
    model: np.void,
    columns: np.ndarray,
    slots: np.ndarray,
    inverse: Floats,
    phi: Floats,
    error: float,
    weight: float,
    delay: float,
    scratch: Floats,
) -> float:
    """A least-squares step, in which a column without a slot is independent of all the others.

    Returns the variance of the error, where that of the noise is 1 over the weight.
    """
    # The loops over the terms of columns without a slot are skipped if there are none.
    noise = 1 / weight
    n_terms = 2 * len(columns) if len(columns) > len(slots) else 0
    for term in range(n_terms):
        column = columns[term // 2]
        if not column["has_slot"]:
            noise += column["variances"][term % 2] * phi[N_FIXED + term] * phi[N_FIXED + term]
    features = scratch[: len(inverse)]
    gains = scratch[len(inverse) :]
    per_slot = terms_per_slot(model)
    # This equals N_FIXED, but a loop of constant length would be unrolled and get no SIMD.
    n_fixed = len(inverse) - per_slot * len(slots)
    for k in range(n_fixed):
        features[k] = phi[k]
    for s in range(len(slots)):
        term = N_FIXED + 2 * slots[s]["column"]
        row = N_FIXED + per_slot * s
        features[row] = phi[term]
        if per_slot == 2:
            features[row + 1] = phi[term + 1]
    variance = rls_update(inverse, features, noise, gains)
    pace = HARMLESS_DELAY / max(delay, HARMLESS_DELAY)
    growth = forget(inverse, RIDGE, pace, N_FIXED + 2 * len(slots))

    for k in range(n_fixed):
        model["weights"][k] += error * gains[k]
    for s in range(len(slots)):
        weights = columns[slots[s]["column"]]["weights"]
        row = N_FIXED + per_slot * s
        weights[0] += error * gains[row]
        if per_slot == 2:
            weights[1] += error * gains[row + 1]
    for term in range(n_terms):
        column = columns[term // 2]
        k = term % 2
        if not column["has_slot"]:
            variances = column["variances"]
            spread = variances[k] * phi[N_FIXED + term]
            column["weights"][k] += error * spread / variance
            variances[k] = min((variances[k] - spread * spread / variance) * growth, 1 / RIDGE)
    return variance


@inlined
def _add_row(
    model: np.void, columns: np.ndarray, slots: np.ndarray, x: Floats, y: float, error: float
) -> None:
    """Update the scalers and the relevances, a vector of length 1. Keep the row as a neighbour."""
    squares = 0.0
    for j in range(len(x)):
        column = columns[j]
        profile = columns[j]["profile"]
        track(column["scaler"], x[j])
        column["last"] = standardise(column["scaler"], x[j])
        add_to_profile(profile, column["last"], y)
        column["relevance"] = (
            correlation(profile) + model["least_relevance"] + 1 / math.sqrt(profile["n_rows"])
        )
        squares += column["relevance"] * column["relevance"]
    length = math.sqrt(squares)
    for j in range(len(x)):
        columns[j]["relevance"] /= length
    neighbours.remember_label(model["neighbours"], model["n_labels"] - 1, y, error)
    for s in range(len(slots)):
        last = columns[slots[s]["column"]]["last"]
        neighbours.remember_value(slots[s], model["n_labels"] - 1, last)


@inlined
def _add_label(model: np.void, y: float) -> None:
    n, model["mean"], model["squares"] = welford(
        float(model["n_labels"]), model["mean"], model["squares"], y
    )
    model["n_labels"] += 1
    model["recent"] += (y - model["recent"]) * max(RECENT_RATE, 1 / n)
    model["before_last"] = model["last"] if n > 1 else y
    model["last"] = y


@inlined
def _label_scale(model: np.void) -> float:
    """Twice the labels' deviation, and more while a few may lie close together by chance."""
    n = max(model["n_labels"], 1)
    return max((2 + 8 / n) * math.sqrt(model["squares"] / n), TINY)


@inlined
def _within_reach(model: np.void, y: float) -> float:
    """One wild label must not swamp the others. A real jump is taken in over some rows."""
    reach = MAX_REACH * _label_scale(model) if model["squares"] > 0 else np.inf
    return _finite(min(max(y, model["mean"] - reach), model["mean"] + reach))


@inlined
def _finite(value: float) -> float:
    return min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE)


@inlined
def _cut(value: float) -> float:
    return min(max(value, -MAX_SURPRISE), MAX_SURPRISE)
