"""The prior: the weights that synthetic series taught, which ship in the package as plain arrays.

Beside them lies what the filters made of one fixed series at the time. A test compares that with
what they make of it now, since weights mean nothing to other filters.
"""

import zlib
from functools import cache
from pathlib import Path

import numpy as np

from streamcp.forecasting.experts.network.examples import examples_of
from streamcp.forecasting.experts.network.filters.walk import Series

PATH = Path(__file__).with_name("prior.npz")
N_MEMBERS = 2  # Networks that were trained apart err in different ways, so their mean is better.


@cache
def prior_weights() -> np.ndarray:
    """A row for each member, in the precision in which they are tuned."""
    with np.load(PATH) as arrays:
        weights = arrays["weights"].astype(np.float32)
    weights.flags.writeable = False
    return weights


@cache
def exact_prior_weights() -> np.ndarray:
    """Forecasts use double precision, in which the other rows of a batch hardly touch a result."""
    return prior_weights().astype(np.float64)


@cache
def prior_name() -> str:
    """It tells this prior from any other, so that weights tuned from another are not used."""
    return f"{zlib.crc32(prior_weights().tobytes()):08x}"


def write(weights: np.ndarray, path: Path) -> None:
    np.savez(path, weights=weights.astype(np.float16), specimen=specimen())


def specimen() -> np.ndarray:
    """The inputs for a series with three seasons, a trend, a shift, zeros, a gap and an outlier."""
    steps = np.arange(900)
    waves = np.sin(np.outer(steps, 2 * np.pi / np.array([7, 30, 365.25]))) @ [3, 2, 4]
    values = np.maximum(4 + waves + np.sin(steps**2) + steps / 200 + 5 * (steps > 700), 0)
    values[300:320] = np.nan
    values[500] = 1000
    series = Series(values, np.zeros(900), np.array([7, 30, 365.25]), 0.0, 0.0)
    origins = np.array([0, 4, 20, 100, 320, 500, 703, 899])
    targets = origins + np.array([1, 2, 9, 25, 3, 7, 1, 300])
    return examples_of([series], np.array([8]), origins, targets, np.zeros(8)).inputs
