"""The network: two layers, and a head that turns their outputs into rising quantiles.

The median is a softmax-weighted mean of the candidates, plus a correction. So it extrapolates as
they do. The other quantiles lie positive steps away from it, times a spread. The loss is the mean
pinball loss over the levels, with a quantile below the floor counted as on it when the label is.
"""

from typing import NamedTuple, Self

import numpy as np

from streamcp.forecasting.experts.network.examples import ABSENT, N_INPUTS, ExampleBatch
from streamcp.forecasting.experts.network.filters.layout import N_CANDIDATES
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS
from streamcp.uncertainty.knots import MEDIAN
from streamcp.uncertainty.recalibration import COMMON_SCORES

N_UNITS = 128
# The outputs: a logit for each candidate, these four, and a step between each two levels.
TRUST, SPREAD, SCALED_SHIFT, SHIFT = range(N_CANDIDATES, N_CANDIDATES + 4)
STEPS = slice(SHIFT + 1, SHIFT + N_LEVELS)
N_OUTPUTS = STEPS.stop
SHIFT_SIZE = 0.3
LOG_SPREADS = -12.0, 3.0
BLOCK = 192  # Rows that stay in the processor's cache.

_LEVELS = LEVELS.astype(np.float32)
_gaps, _levels = np.ogrid[: N_LEVELS - 1, :N_LEVELS]
_signs = ((_gaps >= MEDIAN) & (_gaps < _levels)) * 1.0 - ((_gaps < MEDIAN) & (_gaps >= _levels))
# From steps to each level's distance from the median. Steps of 1 give a normal law.
_LADDER = (0.3 * np.diff(COMMON_SCORES)[:, np.newaxis] * _signs).astype(np.float32)


class Layers(NamedTuple):
    """Views of one vector of weights. The last column of `first` goes straight to the median."""

    second: np.ndarray
    last: np.ndarray
    first_bias: np.ndarray
    second_bias: np.ndarray
    last_bias: np.ndarray
    first: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> Self:
        """With a row of weights for each of several networks, each view has that axis first."""
        members = weights.shape[:-1]
        views = []
        start = 0
        for n_rows, n_columns in _SHAPES:
            stop = start + n_rows * n_columns
            views.append(weights[..., start:stop].reshape(*members, n_rows, n_columns))
            start = stop
        return cls._make([*views, weights[..., start:].reshape(*members, -1, N_UNITS + 1)])


_SHAPES = (N_UNITS, N_UNITS), (N_UNITS, N_OUTPUTS), (1, N_UNITS + 1), (1, N_UNITS), (1, N_OUTPUTS)


def n_weights(n_inputs: int) -> int:
    return sum(int(np.prod(shape)) for shape in _SHAPES) + n_inputs * (N_UNITS + 1)


def random_weights(random: np.random.Generator) -> np.ndarray:
    weights = np.zeros(n_weights(N_INPUTS), np.float32)
    layers = Layers.of(weights)
    for matrix, size in ((layers.first[:, :-1], 0.7), (layers.second, 0.7), (layers.last, 0.05)):
        matrix[:] = random.normal(0, size / np.sqrt(len(matrix)), matrix.shape)
    return weights


def widened(weights: np.ndarray, n_inputs: int) -> np.ndarray:
    """A copy for more inputs, which have no effect yet."""
    n_more = n_weights(n_inputs) - weights.shape[-1]
    return np.append(weights, np.zeros((*weights.shape[:-1], n_more), weights.dtype), axis=-1)


class Pass:
    """A batch on its way through the network, with what its gradient needs.

    Args:
        weights: those of one network or, if no gradient is wanted, a row for each of several.
        kept: in training, a factor for each unit of the first layer, which is 0 to drop it.
    """

    def __init__(
        self, weights: np.ndarray, examples: ExampleBatch, kept: np.ndarray | None = None
    ) -> None:
        self._kept = kept
        self._layers = layers = Layers.of(weights)
        self._examples = examples
        self._weights = weights
        sums = examples.inputs[:, : layers.first.shape[-2]] @ layers.first
        sums += layers.first_bias
        self._first = np.maximum(sums[..., :-1], 0)
        if kept is not None:
            self._first *= kept
        self._second = self._first @ layers.second
        self._second += layers.second_bias
        np.maximum(self._second, 0, out=self._second)
        self._units = self._first + self._second
        self._outputs = outputs = self._units @ layers.last
        outputs += layers.last_bias

        shares = examples.merits * (1 + outputs[..., TRUST, np.newaxis])
        shares += outputs[..., :N_CANDIDATES]
        np.copyto(shares, -np.inf, where=examples.merits == ABSENT)
        shares -= shares.max(axis=-1, keepdims=True)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        shares /= shares.sum(axis=-1, keepdims=True)
        self._shares = shares
        self._mean = np.einsum("...k,...k->...", shares, examples.candidates)
        self._spread = np.exp(outputs[..., SPREAD].clip(*LOG_SPREADS))
        self._roots = np.sqrt(outputs[..., STEPS] ** 2 + 1)
        self._steps = outputs[..., STEPS] + self._roots
        self._offsets = self._steps @ _LADDER + outputs[..., SCALED_SHIFT, np.newaxis]
        centres = self._mean + SHIFT_SIZE * (outputs[..., SHIFT] + sums[..., -1])
        self.quantiles = centres[..., np.newaxis] + self._spread[..., np.newaxis] * self._offsets

    def gradient(self, labels: np.ndarray, emphases: np.ndarray | float = 1.0) -> np.ndarray:
        """Of the mean of `losses` times the examples' emphases, with respect to the weights."""
        examples = self._examples
        quantiles = self.quantiles
        by_quantile = (quantiles > labels[:, np.newaxis]) - _LEVELS
        by_quantile[_is_censored(quantiles, labels, examples.floors)] = 0
        by_quantile *= np.reshape(emphases, (-1, 1)) / by_quantile.size
        by_centre = by_quantile.sum(axis=1)
        by_offset = by_quantile * self._spread[:, np.newaxis]

        by_output = np.empty_like(self._outputs)
        by_spread = np.einsum("il,il->i", by_offset, self._offsets)
        self._write_by_output(by_centre, by_spread, by_output)
        by_output[:, STEPS] = by_offset @ _LADDER.T * (self._steps / self._roots)
        by_second, by_sum = self._backward(self._layers, by_output)

        gradient = np.empty_like(self._weights)
        into = Layers.of(gradient)
        np.matmul(self._units.T, by_output, out=into.last)
        by_output.sum(axis=0, out=into.last_bias[0])
        np.matmul(self._first.T, by_second, out=into.second)
        by_second.sum(axis=0, out=into.second_bias[0])
        np.matmul(examples.inputs[:, : len(self._layers.first)].T, by_sum, out=into.first)
        by_sum.sum(axis=0, out=into.first_bias[0])
        return gradient

    def slopes(self, layers: Layers, n_inputs: int) -> np.ndarray:
        """Of each example's median, with respect to so many of the last inputs.

        Args:
            layers: its own, in the precision that the slopes are to have.
        """
        by_output = np.empty((*self._mean.shape, STEPS.start), layers.last.dtype)
        by_spread = self._spread * self._offsets[..., MEDIAN]
        self._write_by_output(np.ones_like(self._mean), by_spread, by_output)
        by_sum = self._backward(layers, by_output)[1]
        return by_sum @ layers.first[..., -n_inputs:, :].swapaxes(-1, -2)

    def _write_by_output(
        self, by_centre: np.ndarray, by_spread: np.ndarray, by_output: np.ndarray
    ) -> None:
        """From the derivatives by the centre and the spread, write those by all but the steps."""
        by_centre = by_centre.astype(by_output.dtype, copy=False)
        means = self._mean.astype(by_output.dtype, copy=False)
        by_logit = self._examples.candidates - means[..., np.newaxis]
        by_logit *= self._shares.astype(by_output.dtype, copy=False)
        by_logit *= by_centre[..., np.newaxis]
        by_output[..., :N_CANDIDATES] = by_logit
        by_output[..., TRUST] = np.einsum("...k,...k->...", by_logit, self._examples.merits)
        logs = self._outputs[..., SPREAD]
        by_output[..., SPREAD] = by_spread * (logs == logs.clip(*LOG_SPREADS))
        by_output[..., SCALED_SHIFT] = by_centre * self._spread
        by_output[..., SHIFT] = SHIFT_SIZE * by_centre

    def _backward(self, layers: Layers, by_output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the derivatives by the first outputs, those by the sums of the two layers."""
        by_unit = by_output @ layers.last[..., : by_output.shape[-1]].swapaxes(-1, -2)
        by_second = by_unit * (self._second > 0)
        by_unit += by_second @ layers.second.swapaxes(-1, -2)
        if self._kept is not None:
            by_unit *= self._kept
        by_sum = np.empty((*by_unit.shape[:-1], N_UNITS + 1), by_unit.dtype)
        np.multiply(by_unit, self._first > 0, out=by_sum[..., :-1])
        by_sum[..., -1] = by_output[..., SHIFT]
        return by_second, by_sum


def mean_quantiles(
    members: np.ndarray, examples: ExampleBatch, slopes: np.ndarray | None = None
) -> np.ndarray:
    """Of networks that each have a row of weights, in the precision of those.

    They are at LEVELS, and measured as the examples are.

    Args:
        slopes: an array to fill with those of the medians, with a column for each last input.
    """
    found = np.empty((len(examples), N_LEVELS), members.dtype)
    rough = Layers.of(members if slopes is None else members.astype(slopes.dtype))
    for start in range(0, len(examples), BLOCK):
        part = slice(start, start + BLOCK)
        passed = Pass(members, examples[part])
        passed.quantiles.sum(axis=0, out=found[part])
        if slopes is not None:
            slopes[part] = passed.slopes(rough, slopes.shape[1]).mean(axis=0)
    return found / len(members)


def losses(quantiles: np.ndarray, labels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Each example's mean pinball loss."""
    errors = labels[:, np.newaxis] - quantiles
    errors[_is_censored(quantiles, labels, floors)] = 0
    return (errors * (_LEVELS - (errors < 0))).mean(axis=1)


def _is_censored(quantiles: np.ndarray, labels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    is_on_floor = np.abs(labels - floors) < 1e-4
    return (quantiles < labels[:, np.newaxis]) & is_on_floor[:, np.newaxis]
