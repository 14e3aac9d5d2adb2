"""The linear expert and the model of its errors on many rows, with a short memo for each.

A short memo holds only what the past had to say when the forecast was made. When the label comes,
the rest of the round's memo is worked out again from the row.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled
from streamcp.forecasting.experts.linear import fit
from streamcp.forecasting.experts.linear.expert import LinearExpert
from streamcp.forecasting.features.neighbours import N_ROWS
from streamcp.uncertainty import errors, scale
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.errors import ErrorModel
from streamcp.uncertainty.scale import FIRST_FROM_PAST, N_SCALE_INPUTS, TINY

# A short memo is these, in the label's units, and then the scale's features that tell of the past.
_N_NAMED = 7
FORECAST, CENTRE, NEIGHBOURS, BINS, USUAL_ERROR, SCALE_BELOW, SCALE_ABOVE = range(_N_NAMED)
_N_FROM_PAST = scale.N_FIXED - FIRST_FROM_PAST
SHORT_MEMO = _N_NAMED + _N_FROM_PAST


def predict_many(
    expert: LinearExpert, error_model: ErrorModel, X: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    X = _checked_rows(expert, error_model, X)
    models, columns, slots, _ = fit.parts(expert.state)
    records, weights, _, window = errors.parts(error_model.state)
    quantiles = np.empty((len(X), N_LEVELS))
    memos = np.empty((len(X), SHORT_MEMO))
    _predict_rows(
        *(models, columns, slots, records, weights, window, X, quantiles, memos),
        *(np.empty(expert.memo_size), np.empty(error_model.memo_size)),
        *(np.empty(fit.scratch_size(models[0])), np.empty(N_ROWS, np.float32)),
    )
    return memos[:, FORECAST].copy(), quantiles, memos


def update_many(
    expert: LinearExpert,
    error_model: ErrorModel,
    X: ArrayLike,
    memos: ArrayLike,
    labels: ArrayLike,
    weights: ArrayLike,
    delay: float,
) -> None:
    X = _checked_rows(expert, error_model, X)
    memos, labels, weights = (np.array(a, np.float64, order="C") for a in (memos, labels, weights))
    if memos.shape != (len(X), SHORT_MEMO) or not labels.shape == weights.shape == (len(X),):
        raise ValueError(f"each row needs a memo of {SHORT_MEMO} floats, a label and a weight")
    if not (np.isfinite(labels) & np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("labels must be finite, and weights finite and not negative")
    if not 0 <= delay < math.inf:
        raise ValueError(f"the delay must be finite and not negative, not {delay}")
    parts = fit.parts(expert.state)
    _update_rows(
        *(*parts, *errors.parts(error_model.state), X, memos, labels, weights, float(delay)),
        *(np.zeros(expert.memo_size), np.empty(error_model.memo_size)),
        np.empty(fit.scratch_size(parts[0][0])),
    )
    if expert.lacks_slots:
        expert.reassign_slots(int(np.count_nonzero(weights)))


def _checked_rows(expert: LinearExpert, error_model: ErrorModel, X: ArrayLike) -> Floats:
    """The loops check no index, and another layout of X would have them compiled again."""
    X = np.require(X, np.float64, ["C", "A", "W", "E"])
    if expert.has_memory:
        raise ValueError("only an expert without memory takes many rows at once")
    if X.ndim != 2 or X.shape[1] != expert.width:
        raise ValueError(f"the rows must have {expert.width} columns, not the shape {X.shape}")
    if error_model.memo_size != errors.N_NOTES + scale.N_FIXED + expert.n_slots:
        raise ValueError("the expert is not as wide as the model of its errors")
    return X


@compiled
def _predict_rows(
    models: np.ndarray,
    columns: np.ndarray,
    slots: np.ndarray,
    records: np.ndarray,
    scale_weights: Floats,
    window: Floats,
    X: Floats,
    quantiles: Floats,
    short_memos: Floats,
    memo: Floats,
    error_memo: Floats,
    scratch: Floats,
    distances: np.ndarray,
) -> None:
    model = models[0]
    record = records[0]
    phi = N_SCALE_INPUTS + len(slots)
    for i in range(len(X)):
        forecast = fit.predict(model, columns, slots, X[i], 0.0, memo, scratch, distances)
        below, above = errors.predict_scales(
            record["errors"], scale_weights, memo, forecast, error_memo
        )
        errors.write_quantiles(record, window, forecast, below, above, quantiles[i])
        short = short_memos[i]
        label_scale = memo[scale.LABEL_SCALE]
        short[FORECAST] = forecast
        short[CENTRE] = memo[scale.CENTRE]
        short[NEIGHBOURS] = memo[phi + fit.NEIGHBOURS] * label_scale
        short[BINS] = memo[phi + fit.BINS] * label_scale
        short[USUAL_ERROR] = error_memo[errors.USUAL]
        short[SCALE_BELOW] = below
        short[SCALE_ABOVE] = above
        for k in range(_N_FROM_PAST):
            short[_N_NAMED + k] = error_memo[errors.N_NOTES + FIRST_FROM_PAST + k]


@compiled
def _update_rows(
    models: np.ndarray,
    columns: np.ndarray,
    slots: np.ndarray,
    inverse: Floats,
    records: np.ndarray,
    scale_weights: Floats,
    scale_inverse: Floats,
    window: Floats,
    X: Floats,
    short_memos: Floats,
    labels: Floats,
    weights: Floats,
    delay: float,
    memo: Floats,
    error_memo: Floats,
    scratch: Floats,
) -> None:
    model = models[0]
    record = records[0]
    features = error_memo[errors.N_NOTES :]
    for i in range(len(X)):
        x = X[i]
        short = short_memos[i]
        weight = weights[i]
        # Until there has been an error, the usual one is TINY, and a forecast is a mere guess.
        is_sound = min(short[USUAL_ERROR], min(short[SCALE_BELOW], short[SCALE_ABOVE])) > TINY
        for k in range(SHORT_MEMO):
            is_sound &= abs(short[k]) < errors.MAX_ERROR
        if is_sound:
            forecast = short[FORECAST]
            centre = short[CENTRE]
            near = short[NEIGHBOURS]
            bins = short[BINS]
            fit.recall(model, columns, slots, x, forecast, centre, near, bins, memo, scratch)
            scale.write_scale_features(record["errors"], memo, forecast, features)
            for k in range(_N_FROM_PAST):
                features[FIRST_FROM_PAST + k] = scale.cut(short[_N_NAMED + k])
            error_memo[errors.USUAL] = short[USUAL_ERROR]
            error_memo[errors.BELOW] = short[SCALE_BELOW]
            error_memo[errors.ABOVE] = short[SCALE_ABOVE]
        else:
            memo[scale.LABEL_SCALE] = error_memo[errors.USUAL] = TINY
        memo[fit.HAD_NO_LABELS] = not is_sound
        error_memo[errors.LABEL_SCALE_THEN] = memo[scale.LABEL_SCALE]
        residual, _ = fit.update(
            model,
            columns,
            slots,
            inverse,
            x,
            0.0,
            memo,
            labels[i],
            weight,
            short[FORECAST],
            delay,
            scratch,
        )
        errors.add_error(
            record,
            scale_weights,
            scale_inverse,
            window,
            error_memo,
            residual,
            weight,
            delay,
            scratch,
        )
