"""A pretrained model of the Chronos family, as one more expert."""

import os
import warnings
from importlib.util import find_spec
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._progress import with_progress
from streamcp.forecasting.experts.checkpoint import INSTALL, Checkpoint
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.summaries import LABEL, N_LEADING, STABILISED, TIME
from streamcp.forecasting.panel.units import stabilised, unstabilised
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.recalibration import at_common_levels

CONTEXT, CONTEXT_WITH_FEATURES = 1024, 512  # In steps. Each feature costs as much as the labels.
MAX_HORIZON, MIN_LABELS, BATCH = 1000, 3, 32
MAX_VALUE = 1e30  # The model works in single floats.


class Pretrained:
    """Chronos-3, Chronos-2 or Chronos-Bolt. The first two also get the numeric features.

    The weights are loaded, and downloaded if need be, when it is first used. From then on it keeps
    to that revision of them. Only its name and revision are saved. No code that comes with a model
    is ever run.

    Args:
        name: on Hugging Face, such as "amazon/chronos-2", or a folder.
    """

    def __init__(self, name: str | os.PathLike[str]) -> None:
        if find_spec("chronos") is None:
            raise ImportError(INSTALL)
        place = os.path.abspath(name) if os.path.isdir(name) else os.fspath(name)
        self._checkpoint = Checkpoint(place)

    @property
    def name(self) -> str:
        return self._checkpoint.name

    @property
    def revision(self) -> str | None:
        """The hub's commit that it runs; None before its first use, and for a folder."""
        return self._checkpoint.revision

    def __repr__(self) -> str:
        return f"Pretrained({self.name!r})"

    def prepare(self) -> None:
        """Load the weights now, or raise a ValueError that says why they cannot be had."""
        self._checkpoint.pipeline()

    def forecast(self, queries: Queries) -> Floats:
        """It runs once for each series and origin, and sits out a series with hardly any past."""
        quantiles = np.full((len(queries), N_LEVELS), np.nan)
        (starts, stops) = queries.stretches()
        steps = np.maximum(np.round(queries.horizons), 1)
        asked = np.flatnonzero((stops - starts >= MIN_LABELS) & (steps <= MAX_HORIZON))
        if not (queries.is_needed and len(asked)):
            return quantiles
        pipeline = self._checkpoint.pipeline()
        asked = asked[stops[asked].argsort(kind="stable")]
        paths = np.split(asked, np.flatnonzero(np.diff(stops[asked])) + 1)
        paths.sort(key=lambda rows: stops[rows[0]] - starts[rows[0]])  # A batch is padded.
        batches = [paths[k : k + BATCH] for k in range(0, len(paths), BATCH)]
        for batch in with_progress(
            batches, self.name, len(batches), None if batches[1:] else False
        ):
            reach = int(max(steps[rows].max() for rows in batch))
            inputs = [
                _inputs(
                    queries, rows, starts[rows[0]], stops[rows[0]], reach, _takes_features(pipeline)
                )
                for rows in batch
            ]
            for rows, found in zip(batch, _predict(pipeline, inputs, reach), strict=True):
                at_steps = found[:, steps[rows].astype(int) - 1].T
                quantiles[rows] = at_common_levels(pipeline.quantiles, at_steps)
        return queries.with_holidays(quantiles)

    def to_fields(self) -> Written:
        return {"name": self.name, "revision": self.revision}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """It needs no extra, so that a state can be read anywhere."""
        expert = cls.__new__(cls)
        expert._checkpoint = Checkpoint(fields.get("name", str), fields.optional("revision", str))
        return expert


def _inputs(
    queries: Queries, rows: Integers, start: int, stop: int, reach: int, takes_features: bool
) -> dict[str, Any]:
    """The past of these rows' series on an even grid, with NaN for a gap."""
    histories = queries.histories
    roles = queries.roles
    names = [None if is_text else name for name, is_text in queries.memory.kept.slots]
    used = [
        k for k, name in enumerate(names) if takes_features and name not in (None, *roles.forecasts)
    ]
    length = CONTEXT_WITH_FEATURES if used else CONTEXT
    past = histories.table[max(start, stop - length) : stop]
    codes = np.full(len(past), queries.codes[rows[0]])
    last = np.full(len(past), past[-1, TIME])
    ages = np.round(histories.horizons(codes, past[:, TIME], last)).astype(np.int64)
    past = past[ages < length]
    ages = ages[ages < length]
    grid = np.full((ages.max() + 1, past.shape[1]), np.nan)
    grid[-1 - ages] = past
    values = grid[:, STABILISED]
    labels = grid[:, LABEL]
    is_exact = values == stabilised(labels, histories.bounds)
    inputs: dict[str, Any] = {
        "target": _single(np.where(is_exact, labels, unstabilised(values, histories.bounds)))
    }
    if used:
        future = np.full((reach, len(names)), np.nan)
        steps = np.maximum(np.round(queries.horizons[rows]), 1).astype(int)
        future[steps - 1] = queries.numbers[rows]
        inputs["past_covariates"] = {f"x{k}": _single(grid[:, N_LEADING + k]) for k in used}
        known = [k for k in used if names[k] not in roles.past]
        inputs["future_covariates"] = {f"x{k}": _single(future[:, k]) for k in known}
    return inputs


def _single(values: Floats) -> np.ndarray:
    return values.clip(-MAX_VALUE, MAX_VALUE).astype(np.float32)


def _takes_features(pipeline: Any) -> bool:
    from chronos import ChronosBoltPipeline

    return not isinstance(pipeline, ChronosBoltPipeline)


def _predict(pipeline: Any, inputs: list[dict[str, Any]], reach: int) -> list[Floats]:
    """For each input, its quantiles with the shape (levels, steps)."""
    import torch

    with warnings.catch_warnings(action="ignore"):  # It advises against long horizons.
        if _takes_features(pipeline):
            # A batch may hold a later origin of the same series, so its inputs must not share.
            found = pipeline.predict(inputs, prediction_length=reach, cross_learning=False)
        else:
            targets = [torch.tensor(each["target"]) for each in inputs]
            found = pipeline.predict(targets, prediction_length=reach)
    return [quantiles.double().numpy().reshape(-1, reach) for quantiles in found]
