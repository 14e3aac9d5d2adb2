"""Examples as the network takes them: each is a series, an origin and a later step.

Everything is measured from a centre, in a scale, and through asinh. That keeps a far value within
reach, and lets one network serve series of every size. It is monotone, so quantiles carry over.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.experts.network.filters import layout as at
from streamcp.forecasting.experts.network.filters.walk import Series, Walker

FARTHEST = 12.0  # After asinh. It is some 80,000 scales.
LARGEST_INPUT = 6.0
ABSENT = -30.0  # The merit of a candidate that a series does not have.
BLOCK = 512  # Rows that stay in the processor's cache.
N_INPUTS = at.WIDTH


@dataclass(slots=True)
class ExampleBatch:
    """Every attribute has a row for each example.

    Attributes:
        inputs: what the first layer sees. Any further inputs follow the filters' N_INPUTS.
        candidates: the filters' forecasts, with 0 for one that is absent.
        merits: greater for a candidate whose running error is nearer to the least, or ABSENT.
        floors: where the label 0 lies, for a series that has never been negative; else -inf.
        frames: the centre, the scale, and what the believed and the doubted seasons add.
    """

    inputs: np.ndarray
    candidates: np.ndarray
    merits: np.ndarray
    floors: np.ndarray
    frames: Floats

    def __len__(self) -> int:
        return len(self.floors)

    def __getitem__(self, which: Any) -> "ExampleBatch":
        return ExampleBatch(*(getattr(self, name)[which] for name in self.__slots__))

    @classmethod
    def joined(cls, parts: Sequence["ExampleBatch"]) -> "ExampleBatch":
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in cls.__slots__))

    def measure(self, values: Floats) -> np.ndarray:
        centres, scales = self.frames.T[:2]
        measured = np.arcsinh((values - centres) / scales)
        return measured.clip(-FARTHEST, FARTHEST).astype(np.float32)

    def values(self, measured: np.ndarray) -> Floats:
        """The inverse of `measure`, for a row of quantiles of each example."""
        scores = np.sinh(measured.clip(-FARTHEST, FARTHEST), dtype=np.float64)
        return self.frames[:, :1] + self.frames[:, 1:2] * scores


def dithered(labels: Floats, units: Floats | float, random: np.random.Generator) -> Floats:
    """Whole labels, each moved at random among the numbers that would be rounded to it.

    Their quantiles are smooth, and give those of the whole labels exactly when they are rounded.
    Zeros stay nearer, so that a series of nothing but zeros is safely rounded back to 0.
    """
    first, second = random.uniform(-0.5, 0.5, (2, len(labels)))
    return labels + units * np.where(labels == 0, (first + second) / 2, first)


def examples_of(
    series: Sequence[Series],
    counts: Integers,
    origins: Integers,
    targets: Integers,
    zeros: Floats,
    further: Sequence[np.ndarray] = (),
    walkers: Sequence[Walker] | None = None,
) -> ExampleBatch:
    """Each series has so many of the examples in turn, in the order of their origins.

    Args:
        origins, targets: steps of the example's series.
        zeros: the value that the label 0 would have at each target.
        further: blocks of columns, for any inputs beside the filters'.
        walkers: one for each series. By default, all share a new one.
    """
    n = len(origins)
    inputs = np.empty((n, N_INPUTS + sum(block.shape[1] for block in further)), np.float32)
    frames = np.empty((n, 4))
    walkers = walkers or [Walker(max((len(each.values) for each in series), default=0))] * len(
        series
    )
    stops = counts.cumsum().tolist()
    for each, walker, count, stop in zip(series, walkers, counts.tolist(), stops, strict=True):
        part = slice(stop - count, stop)
        walker.write(each, origins[part], targets[part], zeros[part], inputs[part], frames[part])
    if further:
        np.concatenate(further, axis=1, out=inputs[:, N_INPUTS:])
    candidates, merits = np.empty((2, n, at.N_CANDIDATES), np.float32)
    for start in range(0, n, BLOCK):
        part = slice(start, start + BLOCK)
        _transform(inputs[part], candidates[part], merits[part])
    floors = np.where(merits[:, at.ZERO] == ABSENT, -np.inf, candidates[:, at.ZERO])
    return ExampleBatch(inputs, candidates, merits, floors, frames)


def _transform(inputs: np.ndarray, candidates: np.ndarray, merits: np.ndarray) -> None:
    """Values go through asinh and sizes through a logarithm, each to a spread of about 1."""
    values = inputs[:, : at.FIRST_ERROR]
    sizes = inputs[:, at.FIRST_ERROR : at.FIRST_SEASON_TRAIT]
    np.arcsinh(values, out=values)
    np.log(4 * sizes + np.float32(0.005), out=sizes)
    sizes *= 0.6
    values *= 1.5
    is_absent = np.isnan(values[:, : at.N_CANDIDATES])
    np.copyto(inputs, 0, where=np.isnan(inputs))
    (values[:, : at.N_CANDIDATES] / 1.5).clip(-FARTHEST, FARTHEST, out=candidates)
    inputs.clip(-LARGEST_INPUT, LARGEST_INPUT, out=inputs)
    merits[:, : at.N_TRACKED] = -sizes[:, : at.N_TRACKED]
    merits[:, at.N_TRACKED :] = 0
    np.copyto(merits, ABSENT, where=is_absent)
