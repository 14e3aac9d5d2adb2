"""The experts that need nothing but a series' own past: two baselines, Theta and smoothing."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.local.fits import N_RECENT
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS
from streamcp.uncertainty.recalibration import COMMON_SCORES

NAMES = "naive", "recent values", "theta", "smoothing"
NAIVE, RECENT, THETA, SMOOTHING = range(len(NAMES))
# Until a series has had this many errors, it is partly taken to err by this share of its size.
YOUNG, FIRST_ERROR = 8, 0.25
N_FITTED = 2.5  # Errors are understated, as by so many parameters that were fitted to them.
MAX_FREEDOM = 6  # Of Student's distribution. Errors have heavier tails than a normal law has.
SPARSE_SHARE, ERRATIC = 0.3, 0.7  # Of labels that are 0; and a usual change, over the usual label.
_DEVIATION = 1.17  # Its scale, over the mean absolute error.

_PLACES = (LEVELS * N_RECENT - 0.5).clip(0, N_RECENT - 1.001)


def local_quantiles(fits: np.ndarray, horizons: Floats) -> Floats:
    """In the label's units, with the shape (queries, NAMES, LEVELS)."""
    h, m = np.maximum(np.round(horizons), 1), fits["m"]
    last = _usual(fits, fits["last error"]) * np.sqrt(h)
    seasonal = _usual(fits, fits["seasonal error"]) * np.sqrt((h - 1) // m + 1)
    naive = np.where(seasonal < last, fits["seasonal naive"], fits["last"])
    base, scale = base_and_scale(fits, horizons)
    error = _usual(fits, fits["error"]) * fits["factor"]
    # The models' disagreement stands for how little is known of the slope.
    doubt = (fits["drift"] - fits["level"]) / np.sqrt(fits["n_errors"] + 1)
    smoothed = np.hypot(error * np.sqrt(fits["variance"]), doubt * fits["gain"] / 2)
    centres = np.column_stack([naive, naive, base, fits["smoothing"]])
    scales = np.column_stack([np.minimum(seasonal, last), scale, scale, smoothed])

    z, freedom = COMMON_SCORES, np.minimum(fits["n_errors"] + 2, MAX_FREEDOM)[:, np.newaxis]
    shape = _DEVIATION * z * (1 + (z**2 + 1) / (4 * freedom) + z**4 / (12 * freedom**2))
    quantiles = centres[..., np.newaxis] + scales[..., np.newaxis] * shape[:, np.newaxis]
    below, above = (fits["recent"][:, _PLACES.astype(int) + k] for k in range(2))
    quantiles[:, RECENT] = below + _PLACES % 1 * (above - below)
    quantiles[~(fits["n_errors"] >= YOUNG), RECENT] = np.nan
    return quantiles.reshape(len(fits), len(NAMES), N_LEVELS)


def base_and_scale(fits: np.ndarray, horizons: Floats) -> tuple[Floats, Floats]:
    """A forecast that is seldom far off, and the size of its error."""
    base = (fits["level"] + fits["theta"] + fits["drift"] + fits["damped"]) / 4
    spread = np.sqrt(1 + (np.maximum(horizons, 1) - 1) * fits["gain"] ** 2)
    scale = _usual(fits, fits["error"]) * fits["factor"] * spread
    return base, np.hypot(scale, (fits["smoothing"] - base) / 2)


def usual_change(fits: np.ndarray) -> Floats:
    """Over a season, or over a step while the series is shorter than one."""
    return _usual(fits, fits["usual change"])


def is_sparse(fits: np.ndarray) -> np.ndarray:
    """Whether the series is often 0, and neither its last value nor its season tells when."""
    is_erratic = np.minimum(fits["last error"], fits["seasonal error"]) > ERRATIC * fits["size"]
    return is_erratic & (fits["zeros"] > SPARSE_SHARE) & (fits["n_errors"] >= YOUNG)


def has_ended(fits: np.ndarray) -> np.ndarray:
    """Whether the series has been 0 for a season, and for far longer than it ever was before."""
    return fits["run"] >= np.maximum(np.maximum(fits["m"], 12), 4 * fits["longest run"])


def _usual(fits: np.ndarray, errors: Floats) -> Floats:
    youth = np.maximum(1 - fits["n_errors"] / YOUNG, 0) ** 2
    first = FIRST_ERROR * np.where(fits["size"] > 0, fits["size"], 1.0)
    errors = errors * (1 + N_FITTED / (fits["n_errors"] + 2))
    return np.maximum(np.hypot(errors, youth * first), 1e-12 * fits["size"] + 1e-100)
