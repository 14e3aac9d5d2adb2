"""How errors go together, across horizons and across series, as a copula.

It is fitted to normal scores of past errors. Each is split in two: a share of what all series had
in common at its origin and horizon, and the series' own rest. Either part has its own correlation
across horizons. Across series, the rests are drawn as a random mix of past ones, so series go
together as they have done, in any pattern, and no matrix of series by series is ever made.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from streamcp._numerics.arrays import Floats, Integers
from streamcp.uncertainty.shocks import Shock
from streamcp.uncertainty.volatility import with_volatility

MAX_FACTORS, MAX_FACTOR_CELLS = 256, 32_768  # The second is for all horizons together.
PRIOR_PATHS, PRIOR_CELLS = 2.0, 10.0
BLOCK = 1 << 22  # Paths are drawn about this many numbers at a time.


class Copula:
    """For the series of the scores, whose shape is (origins, series, horizons), with NaN for none.

    Args:
        is_sure: which scores are those of the forecasts themselves, and not of a stand-in.
        volatilities: each series', as `with_volatility` takes them.
    """

    def __init__(self, scores: np.ndarray, is_sure: np.ndarray, volatilities: Floats) -> None:
        self._volatilities = volatilities
        reach = scores.shape[2]
        is_known = ~np.isnan(scores)
        with np.errstate(all="ignore"):
            common = np.nansum(scores, axis=1) / is_known.sum(axis=1)
            prior = (
                PRIOR_CELLS * np.nan_to_num(np.nansum(common**2) / np.isfinite(common).sum()) + 1e-9
            )
        shared = np.where(is_known, common[:, np.newaxis], 0).astype(np.float32)
        self._loadings = (np.nansum(scores * shared, (0, 2)) + prior) / (
            (shared**2).sum((0, 2)) + prior
        )
        rests = scores - self._loadings[:, np.newaxis].astype(np.float32) * shared

        # With no past to go by, errors are taken to be half those of a random walk.
        steps = np.arange(1, reach + 1)
        walk = (
            np.sqrt(np.minimum.outer(steps, steps) / np.maximum.outer(steps, steps)) + np.eye(reach)
        ) / 2
        self._shock = Shock(common[np.isfinite(common)])
        self._common = _root(_products(common, prior / PRIOR_CELLS * walk))
        size = np.nansum(rests**2) / is_known.sum() if is_known.any() else 1.0
        rest = _products(rests.reshape(-1, reach), size * walk + 1e-12 * np.eye(reach))
        rest = _root(_products(np.where(is_sure, rests, np.nan).reshape(-1, reach), rest))
        self._rest = rest / np.linalg.norm(rest, axis=1, keepdims=True)

        origins, horizons = np.nonzero(np.isfinite(common))
        n_factors = min(MAX_FACTORS, MAX_FACTOR_CELLS // reach)
        chosen = np.random.default_rng(0).permutation(len(origins))[:n_factors]
        factors = np.nan_to_num(rests[origins[chosen], :, horizons[chosen]].T)
        self._factors = factors / np.float32(np.sqrt(max(len(chosen), 1)))
        # What a series' past does not show of its rest is its own noise.
        is_seen = is_known[origins[chosen], :, horizons[chosen]]
        self._noises = np.sqrt(size * (1 - is_seen.sum(axis=0) / max(len(chosen), 1)) + 1e-12)

    def levels(
        self, series: Integers, horizons: Integers, n_paths: int, seed: int
    ) -> Iterator[tuple[Integers, Floats]]:
        """Positions among the rows, with uniform draws for each, a lot at a time.

        A row's draws depend on the seed, and not on which other rows are asked for.
        """
        random = np.random.default_rng([seed, 0])
        # One more horizon, which goes with no other, gives each series' path its mood.
        mood = len(self._rest)
        rest = block_diag(self._rest, 1).astype(np.float32)
        common = block_diag(self._common, np.linalg.norm(self._common, axis=1).mean())
        shape = len(rest), n_paths
        sizes = np.linalg.norm(common, axis=1)
        shocks = self._shock.of(common @ random.standard_normal(shape) / sizes[:, np.newaxis])
        mixes = rest @ random.standard_normal((self._factors.shape[1], *shape), np.float32)
        variances = (self._factors**2).sum(axis=1) + self._noises**2
        width = max(BLOCK // math.prod(shape), 1)
        for block in np.unique(series // width).tolist():
            part = slice(block * width, (block + 1) * width)
            rests = np.tensordot(self._factors[part], mixes, 1)
            if self._noises[part].max() > 1e-5:
                random = np.random.default_rng([seed, 1, block])
                noise = rest @ random.standard_normal(rests.shape, np.float32)
                rests += self._noises[part, np.newaxis, np.newaxis] * noise
            rows = np.flatnonzero(series // width == block)
            distinct, which = np.unique(series[rows], return_inverse=True)
            s = np.append(series[rows], distinct)
            h = np.append(horizons[rows] - 1, np.full(len(distinct), mood))
            shares = self._loadings[s] * sizes[h]
            spreads = np.sqrt(variances[s] + shares**2)
            sums = rests[s - part.start, h] + shares[:, np.newaxis] * shocks[h]
            levels = self._shock.levels(sums / spreads[:, np.newaxis], shares / spreads)
            levels, moods = np.split(levels, [len(rows)])
            yield rows, with_volatility(levels, moods[which], self._volatilities[series[rows]])


def _products(paths: np.ndarray, prior: Floats) -> Floats:
    """The mean product of each two horizons. Scores are not centred, since a bias is shared too."""
    is_known = (~np.isnan(paths)).astype(np.float32)
    paths = np.nan_to_num(paths)
    return (paths.T @ paths + PRIOR_PATHS * prior) / (is_known.T @ is_known + PRIOR_PATHS)


def _root(covariance: Floats) -> Floats:
    """The symmetric one, of the nearest matrix that has a root."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 1e-12 * values[-1])) @ vectors.T
