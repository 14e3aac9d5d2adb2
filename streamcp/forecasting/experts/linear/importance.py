"""How much each column matters to the linear expert."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import source_of
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear import fit
from streamcp.forecasting.experts.linear.expert import LinearExpert
from streamcp.forecasting.experts.linear.row_keys import RowKeys
from streamcp.forecasting.features.neighbours import N_ROWS, STEPS

N_PROBES = 100
PAST_LABELS = "past labels"


def feature_shares(expert: LinearExpert, keys: RowKeys) -> dict[Hashable, float]:
    """The share of each of the user's features in the variance of the forecast."""
    columns, of_labels = _variances(expert)
    variances = np.append(columns, keys.sparse.variances())
    total = variances.sum() + of_labels or 1.0
    shares: dict[Hashable, float] = defaultdict(float, {PAST_LABELS: of_labels / total})
    for key, variance in zip([*keys.encoder.columns, *keys.sparse.places], variances, strict=True):
        shares[source_of(key)] += float(variance / total)
    return shares


def linear_importances(expert: LinearExpert) -> tuple[Floats, float]:
    """The shares of the columns, and of the last labels, in the variance of the forecast."""
    variances, of_labels = _variances(expert)
    total = variances.sum() + of_labels or 1.0
    return variances / total, float(of_labels / total)


def _variances(expert: LinearExpert) -> tuple[Floats, float]:
    """A column in a slot is shuffled among rows of the neighbours' ring, which finds a curve."""
    (model,), columns, slots, _ = fit.parts(expert.state)
    n_rows = min(model["n_labels"], N_ROWS)
    variances = np.zeros(len(columns))
    if n_rows < 2:
        return variances, 0.0
    scaler = columns["scaler"]
    label_variance = model["squares"] / model["n_labels"]
    variances[:] = 4 * label_variance * (columns["relevance"] * columns["weights"][:, 0]) ** 2

    generator = np.random.default_rng(0)
    z = np.zeros((min(n_rows, N_PROBES), len(columns)))
    z[:, slots["column"]] = slots["values"][:, generator.permutation(n_rows)[: len(z)]].T / STEPS
    X = scaler["mean"] + z * np.sqrt(scaler["squares"] / np.maximum(scaler["count"], 1))
    # Shuffled to begin with, since a row that is in the ring would find itself there.
    X, others = generator.permuted(X, axis=0), generator.permuted(X, axis=0)
    forecasts = _forecasts(expert, X)
    for j in slots["column"]:
        changed = X.copy()
        changed[:, j] = others[:, j]
        variances[j] = np.mean((_forecasts(expert, changed) - forecasts) ** 2) / 2

    lags = [k for k, name in enumerate(fit.TERMS) if "label" in name]
    of_labels = model["memory"] * label_variance * model["weights"][lags].sum() ** 2
    return variances, float(of_labels)


def _forecasts(expert: LinearExpert, X: Floats) -> Floats:
    return np.array([expert.predict(Context({}, {}, None, {}, x.tobytes()))[0] for x in X])
