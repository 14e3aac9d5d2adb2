"""Algorithm 1: each candidate label joins the examples, and all of them are scored anew."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamcp._numerics.arrays import Floats, as_objects
from streamcp.conformal import scores
from streamcp.conformal.calibration import Calibration
from streamcp.conformal.hypotheses import Hypotheses, Label, checked_label, distinct_labels
from streamcp.conformal.inductive import InductiveConformal
from streamcp.conformal.ties import with_ties
from streamcp.kernels import Kernel

MeasureFunction = Callable[[Floats, NDArray[Any]], ArrayLike]

RELATIVE_ROUNDING = 1e-12


@runtime_checkable
class Measure(Protocol):
    """A non-conformity measure that keeps what it needs of the examples, so as not to refit.

    It must treat all examples alike: reordering them only reorders their scores.
    """

    def add(self, x: Floats, label: Any) -> None:
        """Take in an example."""

    def scores(self, x: Floats, labels: Sequence[Any]) -> ArrayLike:
        """For each label, the scores of the n examples and then of (x, label). Changes nothing."""


class TransductiveConformal(Generic[Label]):
    """Conformal prediction over a finite list of labels, with no split, one example at a time.

    If the examples and the new one are exchangeable and its label is among the candidates, the set
    at a level holds that label with at least that probability. Scores that agree to 12 digits tie.

    >>> from streamcp.conformal import NearestNeighbours
    >>> predictor = TransductiveConformal(NearestNeighbours(), ["low", "high"])
    >>> for x, label in [(0, "low"), (1, "low"), (8, "high"), (9, "high")]:
    ...     predictor.learn([x], label)
    >>> predictor.hypotheses([2]).p_values
    {'low': 0.4, 'high': 0.2}

    Args:
        measure: a `Measure`, which is copied; or the paper's A, a function from a matrix of
            objects and their labels to their scores, which is called once for each candidate.
        labels: the candidates.
    """

    def __init__(self, measure: Measure | MeasureFunction, labels: Iterable[Label]) -> None:
        self.measure = _as_measure(measure)
        self.labels: list[Label] = distinct_labels(labels)
        if not self.labels:
            raise ValueError("transductive prediction needs at least one candidate label")
        self.n_examples = 0
        self._width: int | None = None

    def learn(self, x: ArrayLike, label: Label) -> None:
        """Take in an example. Its label need not be a candidate, and does not become one."""
        vector = self._vector(x)
        self.measure.add(vector, checked_label(label))
        self.n_examples += 1
        self._width = len(vector)

    def hypotheses(self, x: ArrayLike) -> Hypotheses[Label]:
        """The p-value of each candidate label for the object x, and the sets that follow."""
        rows = np.asarray(self.measure.scores(self._vector(x), self.labels), np.float64)
        shape = (len(self.labels), self.n_examples + 1)
        if rows.shape != shape:
            raise ValueError(
                f"the measure must score every example for every label, in shape {shape}, "
                f"not {rows.shape}"
            )
        rows = with_ties(rows, RELATIVE_ROUNDING * np.abs(rows[:, -1:]))
        by_label = dict(zip(self.labels, rows, strict=True))
        return Hypotheses(
            {label: row[-1] for label, row in by_label.items()},
            {label: Calibration(row[:-1]) for label, row in by_label.items()},
        )

    def _vector(self, x: ArrayLike) -> Floats:
        objects = as_objects(x, self._width)
        if len(objects) != 1:
            raise ValueError(f"expected one object, not {len(objects)}")
        return objects[0]


class Refit:
    """Algorithm 1 to the letter: keeps the examples, and calls A on them for each candidate."""

    def __init__(self, function: MeasureFunction) -> None:
        self.function = function
        self._objects: list[Floats] = []
        self._labels: list[Any] = []

    def add(self, x: Floats, label: Any) -> None:
        self._objects.append(x)
        self._labels.append(label)

    def scores(self, x: Floats, labels: Sequence[Any]) -> Floats:
        objects = np.array([*self._objects, x])
        return np.array([self.function(objects, np.array([*self._labels, y])) for y in labels])


def _as_measure(measure: Any) -> Measure:
    if _comes_from_a_game(measure):
        raise ValueError(
            "the K29 score depends on the order of the examples, so it is not a non-conformity "
            "measure for transductive prediction (section 3.3): use InductiveConformal"
        )
    if not isinstance(measure, type):
        if isinstance(measure, Measure):
            return copy.deepcopy(measure)
        if callable(measure):
            return Refit(measure)
    raise TypeError(
        f"a measure is NearestNeighbours(), RidgeResiduals(), another Measure, or a function of "
        f"objects and labels, not {measure!r}"
    )


def _comes_from_a_game(measure: Any) -> bool:
    named = scores.SCORES | scores.ONE_SIDED
    if isinstance(measure, str):
        return measure.casefold() in ("k29", *named)
    is_score = any(measure is score for score in named.values())
    is_sceptic = hasattr(measure, "announce")
    return is_score or is_sceptic or isinstance(measure, Kernel | InductiveConformal)
