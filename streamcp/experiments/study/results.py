"""What a study finds. Labels and stages are in the user's units."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamcp.data.dataframe import new_frame
from streamcp.experiments.study.tasks import Task

CONFIDENCE_LEVELS = (0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Estimate:
    """A mean of `n` values, with its standard error. Either is None if the values are too few."""

    mean: float | None
    standard_error: float | None
    n: int

    @classmethod
    def of(cls, values: ArrayLike) -> "Estimate":
        """The estimate from those of the values that are not NaN."""
        array = np.asarray(values, np.float64)
        known = array[~np.isnan(array)]
        n = len(known)
        error = float(known.std(ddof=1) / np.sqrt(n)) if n > 1 else None
        return cls(float(known.mean()) if n else None, error, n)


@dataclass(frozen=True)
class Subject:
    """Figure 1: a test example's label, the p-value of each stage, and its set at each level."""

    label: float
    p_values: list[float]
    sets: list[list[float]]


@dataclass(frozen=True)
class KernelResult:
    """K29 with one kernel, over the splits.

    Attributes:
        accuracy: by task, over the splits in which the task had a test example.
        coverage: at each of the study's levels.
        set_size: the number of stages in a set, at each level.
        rootless: the share of test objects for which S had no root.
        influence: the weight of each feature in S, the largest in size first. A positive one
            raises the forecast. It is empty for a kernel with no small explicit feature map.
        subject: a typical test example: the one with the median score in the first split.
    """

    kernel: str
    accuracy: dict[str, Estimate]
    coverage: list[Estimate]
    set_size: list[Estimate]
    rootless: float
    influence: dict[str, Estimate]
    subject: Subject

    def __repr__(self) -> str:
        return f"<KernelResult of {self.kernel}>"


@dataclass(frozen=True, kw_only=True)
class Study:
    """Table 1 and what goes with it.

    Attributes:
        baseline: by task, the leave-one-out accuracy of linear regression with feature selection.
        majority: by task, the accuracy of always answering the group with more examples.
    """

    n_train: int
    n_calibration: int
    n_test: int
    n_splits: int
    shrink: bool
    seed: int
    stages: list[float]
    tasks: list[Task]
    confidence_levels: tuple[float, ...] = CONFIDENCE_LEVELS
    baseline: dict[str, Estimate]
    majority: dict[str, float]
    kernels: list[KernelResult]
    score: str = "stake"

    def to_frame(self, library: str | None = None) -> Any:
        """A row for each estimate of accuracy, coverage and set size. `library` is as for a game.

        The `method` is a kernel, "baseline" or "majority". An accuracy has a `task`, and the other
        two a `confidence_level`.
        """
        names = ("method", "measure", "task", "confidence_level", "mean", "standard_error", "n")
        rows = [(*about, each.mean, each.standard_error, each.n) for *about, each in self._rows()]
        columns = map(list, zip(*rows, strict=True))
        return new_frame(dict(zip(names, columns, strict=True)), library)

    def _rows(self) -> Iterator[tuple[str, str, str | None, float | None, Any]]:
        for task, accuracy in self.baseline.items():
            yield "baseline", "accuracy", task, None, accuracy
            yield (
                "majority",
                "accuracy",
                task,
                None,
                Estimate(self.majority[task], None, accuracy.n),
            )
        for result in self.kernels:
            for task, accuracy in result.accuracy.items():
                yield result.kernel, "accuracy", task, None, accuracy
            for measure, estimates in ("coverage", result.coverage), ("set_size", result.set_size):
                for level, estimate in zip(self.confidence_levels, estimates, strict=True):
                    yield result.kernel, measure, None, level, estimate

    def __repr__(self) -> str:
        return (
            f"<Study of {', '.join(result.kernel for result in self.kernels)}: "
            f"{len(self.tasks)} task{'s' * (len(self.tasks) != 1)}, "
            f"{self.n_splits:,} split{'s' * (self.n_splits > 1)}, score {self.score}>"
        )
