"""The candidate labels of one object, and all that is read from their p-values."""

import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamcp.conformal.calibration import Calibration, exact_level

Label = TypeVar("Label", bound=Hashable)


class Hypotheses(Generic[Label]):
    """Each candidate label with its score, ranked in a calibration. Later learning leaves it as is.

    >>> calibration = Calibration(range(1, 10))
    >>> pets = Hypotheses({"cat": 2.5, "dog": 8.5, "eel": 12}, calibration)
    >>> pets.p_values
    {'cat': 0.8, 'dog': 0.2, 'eel': 0.1}
    >>> pets.prediction_set(0.9), pets.most_likely, pets.confidence, pets.credibility
    (('cat', 'dog'), 'cat', 0.8, 0.8)

    Args:
        scores: the non-conformity score of each candidate label.
        calibration: the scores to rank them among: one for all labels, or one for each.
    """

    def __init__(
        self, scores: Mapping[Label, float], calibration: Calibration | Mapping[Label, Calibration]
    ) -> None:
        self.scores = {label: float(score) for label, score in scores.items()}
        # A calibration replaces its array of scores as it grows, so a shallow copy keeps the
        # present ones.
        if isinstance(calibration, Calibration):
            self._calibrations = dict.fromkeys(scores, copy.copy(calibration))
        else:
            self._calibrations = {label: copy.copy(calibration[label]) for label in scores}
        self.p_values = {
            label: self._calibrations[label].p_value(score) for label, score in self.scores.items()
        }

    def smoothed_p_values(self, draw: float) -> dict[Label, float]:
        """The p-values with ties broken by `draw`, a number drawn uniformly from [0, 1]."""
        if not 0 <= draw <= 1:
            raise ValueError(f"the draw must lie in [0, 1], not at {draw}")
        return {
            label: float(self._calibrations[label].smoothed_p_value(score, draw))
            for label, score in self.scores.items()
        }

    def prediction_set(self, confidence_level: float = 0.9) -> tuple[Label, ...]:
        """The labels whose p-value is above 1 - confidence_level: none, one or several."""
        exact_level(confidence_level)
        return tuple(
            label
            for label, score in self.scores.items()
            if score <= self._calibrations[label].threshold(confidence_level)
        )

    @property
    def most_likely(self) -> Label | None:
        """The label with the highest p-value, then the lowest score; None with no candidate."""
        return max(self.scores, key=lambda y: (self.p_values[y], -self.scores[y]), default=None)

    @property
    def credibility(self) -> float:
        """The highest p-value. If it is low, no label makes this example look like the others."""
        return max(self.p_values.values(), default=0.0)

    @property
    def confidence(self) -> float:
        """1 minus the second highest p-value: up to this level, the set has at most one label."""
        return 1 - max(sorted(self.p_values.values())[:-1], default=0.0)

    def prefers(self, first: Iterable[Label], second: Iterable[Label]) -> bool:
        """Whether the two-class answer of section 4.5 is the first group of labels."""
        groups = list(first), list(second)
        for label in (*groups[0], *groups[1]):
            if label not in self.p_values:
                raise ValueError(f"the label {label!r} is not among the candidates")
        if not all(groups) or set(groups[0]) & set(groups[1]):
            raise ValueError("each group needs a label, and no label may be in both")
        return bool(first_wins(*([self.p_values[label] for label in group] for group in groups)))

    def __repr__(self) -> str:
        return f"<Hypotheses with p-values {self.p_values}>"


def first_wins(first: ArrayLike, second: ArrayLike) -> NDArray[np.bool_]:
    """Whether the first group's highest p-value is strictly greater, along the last axis."""
    return np.max(first, axis=-1) > np.max(second, axis=-1)


def distinct_labels(labels: Iterable[Any]) -> list[Any]:
    """The labels without repeats, and with numpy's scalars as Python's."""
    return list(dict.fromkeys(map(checked_label, labels)))


def checked_label(label: Any) -> Any:
    """A label that can key a p-value: it is hashable and equal to itself."""
    label = label.item() if isinstance(label, np.generic) else label
    # pandas' NA is neither equal nor unequal to itself.
    if label is None or not isinstance(label, Hashable) or (label == label) is not True:
        raise ValueError(f"a label must be a value such as a number or a text, not {label!r}")
    return label
