"""The forecast: the root of a Newton Sceptic's bet on a rich description of the row.

Labels enter Φ standardised, like the features, so that loose bounds cost no accuracy.
"""

import math
from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats, padded
from streamcp._compiled import compiled, lean
from streamcp.data.scaler import MOMENTS, standardise, update_moments
from streamcp.game.newton import dot
from streamcp.game.roots import defensive_root_in
from streamcp.game.weights import shift_weights
from streamcp.online.parts.least_squares import LeastSquares, new_least_squares, take_in, with_terms
from streamcp.online.parts.neighbours import N_ROWS, Neighbours, consult, new_neighbours, remember
from streamcp.online.parts.relevance import PROFILE, marginal_effect, update_profiles
from streamcp.online.parts.waves import N_WAVES, draw_waves, write_waves

RIDGE = 0.4
# The weights of the parts of Φ. The row itself has length about 1.
Y_WEIGHT, WAVE_WEIGHT, LAST_ROW_WEIGHT = 2.0, 0.5, 0.25
# S starts by falling through the mean label, so the first forecasts are not wild.
FIRST_SLOPE = -0.6
RECENT_RATE = 0.1
MAX_SURPRISE = 4.0  # In label scales: one outlier after a quiet run cannot ruin the fit.
NO_SCALE = 1e-12  # Until the labels have varied, the forecast is their value and nothing is fitted.

# Φ is these terms, then the waves, then a pair for each column: its value now and in the last row.
_TERMS = ("y", "1", "neighbours", "bins", "last label", "label before last", "recent labels")
_Y, _CONSTANT, _N_TERMS = 0, 1, len(_TERMS)
_N_FIXED = _N_TERMS + N_WAVES

LABELS = np.dtype(
    [("count", np.int64)]
    + [(name, np.float64) for name in ("mean", "squares", "last", "before_last", "recent")]
)
# What was seen when a row was forecast, in the units of the label. `betting` is S, a line.
SIGHT = np.dtype(
    [(name, np.float64, 2) for name in ("betting", "roots", "scratch")]
    + [(name, np.float64) for name in ("n_labels", "forecast", "centre", "scale")]
    + [(name, np.float64) for name in ("near_deviation", "near_error", "near_distance")]
    + [(name, np.float64) for name in ("last_label", "last_distance")]
)


class Forecaster(NamedTuple):
    """All that the forecast depends on. Without `memory`, it ignores which rows came last."""

    fit: LeastSquares
    labels: np.ndarray
    moments: np.ndarray
    profiles: np.ndarray
    relevance: Floats
    row: Floats  # Room for the standardised row that is being looked at.
    last_row: Floats
    waves: Floats
    neighbours: Neighbours
    memory: bool


def new_forecaster(*, memory: bool, seed: int) -> Forecaster:
    fit = new_least_squares(1, _N_FIXED, RIDGE)
    fit.weights[0, _Y] = FIRST_SLOPE / Y_WEIGHT
    return Forecaster(
        fit,
        labels=np.zeros(1, LABELS),
        moments=np.zeros(0, MOMENTS),
        profiles=np.zeros(0, PROFILE),
        relevance=np.zeros(0),
        row=np.zeros(0),
        last_row=np.zeros(0),
        waves=draw_waves(0, seed),
        neighbours=new_neighbours(),
        memory=bool(memory),
    )


def widen_forecaster(old: Forecaster, width: int, seed: int) -> Forecaster:
    return old._replace(
        fit=with_terms(old.fit, _N_FIXED + 2 * width),
        moments=padded(old.moments, width),
        profiles=padded(old.profiles, width),
        relevance=padded(old.relevance, width),
        row=np.zeros(width),
        last_row=padded(old.last_row, width),
        waves=np.vstack([old.waves, draw_waves(width, seed)[len(old.waves) :]]),
        neighbours=old.neighbours._replace(objects=padded(old.neighbours.objects, width, N_ROWS)),
    )


def term_names(columns: list[str]) -> list[str]:
    pairs = (name for column in columns for name in (column, f"last {column}"))
    return [*_TERMS, *(f"cos{k + 1}(x)" for k in range(N_WAVES)), *pairs]


@lean
def look(forecaster: Forecaster, x: Floats, phi: Floats, sight: np.void) -> None:
    """Fill in the sight, the forecaster's `row`, and Φ at the forecast as far as x reaches."""
    z = forecaster.row[: len(x)]
    standardise(forecaster.moments, x, 1.0, z)
    centre, scale = forecaster.labels[0]["mean"], _scale(forecaster.labels[0])
    sight["centre"], sight["scale"] = centre, scale
    sight["n_labels"] = forecaster.labels[0]["count"]
    _describe(forecaster, z, phi, sight)

    weights = forecaster.fit.weights[0]
    betting = sight["betting"]
    betting[1] = weights[_Y] * Y_WEIGHT
    betting[0] = dot(weights, phi) * scale - betting[1] * centre
    forecast = sight["forecast"] = defensive_root_in(betting, sight["roots"], sight["scratch"])
    phi[_Y] = Y_WEIGHT * _tame((forecast - centre) / scale)


@compiled
def learn_label(
    forecaster: Forecaster, x: Floats, phi: Floats, sight: np.void, label: float, error: float
) -> None:
    """End the round that `look` began. `error` is stored for later rows near this one."""
    weights, labels = forecaster.fit.weights[0], forecaster.labels[0]
    _add_label(labels, label)
    if sight["scale"] > NO_SCALE:
        # Measured by today's scale: a label unlike the few before it is not a huge error.
        scale = _scale(labels)
        for k in range(_N_TERMS):
            phi[k] *= 1.0 if k == _CONSTANT else sight["scale"] / scale
        residual = _tame((label - sight["forecast"]) / scale)
        shift_weights(weights, take_in(forecaster.fit, phi), residual - dot(weights, phi))

    update_moments(forecaster.moments, x)
    z = forecaster.last_row[: len(x)]
    standardise(forecaster.moments, x, 1.0, z)
    update_profiles(forecaster.profiles, z, label, forecaster.relevance)
    remember(forecaster.neighbours, labels["count"] - 1, z, label, error)


@lean
def _describe(forecaster: Forecaster, z: Floats, phi: Floats, sight: np.void) -> None:
    """Write the terms of Φ that do not depend on y."""
    labels, relevance = forecaster.labels[0], forecaster.relevance
    centre, scale = sight["centre"], sight["scale"]
    near_label, sight["near_deviation"], sight["near_error"], sight["near_distance"] = consult(
        forecaster.neighbours, labels["count"], z, relevance, centre
    )
    memory = 1.0 if forecaster.memory else 0.0
    offsets = (
        near_label - centre,
        marginal_effect(forecaster.profiles, relevance, z),
        memory * (labels["last"] - centre),
        memory * (labels["before_last"] - centre),
        memory * (labels["recent"] - centre),
    )
    phi[_Y], phi[_CONSTANT] = 0.0, 1.0
    for k in range(len(offsets)):
        phi[2 + k] = _tame(offsets[k] / scale)
    write_waves(forecaster.waves, z, relevance, WAVE_WEIGHT, phi[_N_TERMS:_N_FIXED])

    pairs, squares = phi[_N_FIXED:], 0.0
    for j in range(len(z)):
        now, last = relevance[j] * z[j], relevance[j] * forecaster.last_row[j]
        pairs[2 * j], pairs[2 * j + 1] = now, memory * LAST_ROW_WEIGHT * last
        squares += (now - last) * (now - last)
    sight["last_label"], sight["last_distance"] = labels["last"], math.sqrt(squares)


@lean
def _add_label(labels: np.void, label: float) -> None:
    labels["count"] += 1
    step = label - labels["mean"]
    labels["mean"] += step / labels["count"]
    labels["squares"] += step * (label - labels["mean"])
    labels["recent"] += (label - labels["recent"]) * max(RECENT_RATE, 1 / labels["count"])
    labels["before_last"] = labels["last"] if labels["count"] > 1 else label
    labels["last"] = label


@lean
def _scale(labels: np.void) -> float:
    """Twice the labels' deviation, and more while a few may lie close together by chance."""
    n = max(labels["count"], 1)
    return (2 + 8 / n) * math.sqrt(labels["squares"] / n) + NO_SCALE


@lean
def _tame(value: float) -> float:
    return min(max(value, -MAX_SURPRISE), MAX_SURPRISE)
