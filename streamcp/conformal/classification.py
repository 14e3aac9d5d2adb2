"""The survey's inductive classification: 1 minus the probability that a model gives the class."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from streamcp.conformal.calibration import Calibration
from streamcp.conformal.hypotheses import Hypotheses, checked_label, distinct_labels

Probabilities = Mapping[Any, float] | Iterable[float]

_ROUNDING = 1e-6  # Probabilities in single precision can pass 1 by about this much.


class ProbabilityConformal:
    """Ranks 1 - P(class) among the scores of the calibration examples.

    If those examples and a test example are exchangeable, the model learned from none of them, and
    the test class is a candidate, the set at a level holds it with at least that probability. The
    candidates are the classes that were declared, calibrated on, or given a probability. A class
    that the model leaves out has probability 0.

    >>> rain = ProbabilityConformal([{"wet": 0.75, "dry": 0.25}] * 9, ["wet"] * 8 + ["dry"])
    >>> rain.hypotheses({"wet": 0.9, "dry": 0.1}).p_values
    {'wet': 1.0, 'dry': 0.1}

    Args:
        probabilities: for each calibration example, a mapping from class to probability; or a row
            of probabilities in the order of `classes`, which are 0, 1, ... if not given.
        labels: the class of each calibration example.
        classes: classes to keep as candidates, whether or not they come up.
        by_class: rank each class among its own examples only. The guarantee then holds within each
            class, and a class with too few examples is in every set.
        capacity: keep only this many scores, the latest; with `by_class`, for each class.
    """

    def __init__(
        self,
        probabilities: Iterable[Probabilities] = (),
        labels: Iterable[Hashable] = (),
        *,
        classes: Iterable[Hashable] = (),
        by_class: bool = False,
        capacity: int | None = None,
    ) -> None:
        self.by_class = by_class
        self.capacity = capacity
        self._declared = distinct_labels(classes)
        self._pooled = Calibration(capacity=capacity)
        self._calibrations: dict[Hashable, Calibration] = {}
        for label in self._declared:
            self.admit(label)
        rows = list(probabilities)
        labels = list(labels)
        if len(rows) != len(labels):
            raise ValueError(
                f"there are {len(rows)} rows of probabilities but {len(labels)} labels"
            )
        for row, label in zip(rows, labels, strict=True):
            self.add(row, label)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The classes that are candidates for every object, in the order of their arrival."""
        return tuple(self._calibrations)

    def admit(self, label: Hashable) -> None:
        """Keep this class as a candidate from now on."""
        label = checked_label(label)
        self._calibrations[label] = self._calibration_of(label)

    def add(self, probabilities: Probabilities, label: Hashable) -> None:
        """Take in one more calibration example."""
        label = checked_label(label)
        by_class = self._read(probabilities)
        if not isinstance(probabilities, Mapping) and not self._declared and label not in by_class:
            raise ValueError(f"no column is that of the class {label!r}: name them with `classes`")
        self.admit(label)
        self._calibrations[label].add(1 - by_class.get(label, 0.0))

    def hypotheses(self, probabilities: Probabilities) -> Hypotheses[Any]:
        """The p-value of each class, given the model's probabilities for an object."""
        by_class = dict.fromkeys(self._calibrations, 0.0) | self._read(probabilities)
        scores = {label: 1 - probability for label, probability in by_class.items()}
        return Hypotheses(scores, {label: self._calibration_of(label) for label in scores})

    def _calibration_of(self, label: Hashable) -> Calibration:
        if label in self._calibrations:
            return self._calibrations[label]
        return Calibration(capacity=self.capacity) if self.by_class else self._pooled

    def _read(self, probabilities: Probabilities) -> dict[Hashable, float]:
        if isinstance(probabilities, Mapping):
            return checked_probabilities(probabilities)
        row = list(probabilities)
        classes = self._declared or range(len(row))
        if len(row) != len(classes):
            raise ValueError(f"there are {len(classes)} classes but {len(row)} probabilities")
        return checked_probabilities(dict(zip(classes, row, strict=True)))


def checked_probabilities(probabilities: Mapping[Any, float]) -> dict[Hashable, float]:
    for label, probability in probabilities.items():
        if not -_ROUNDING <= probability <= 1 + _ROUNDING:
            raise ValueError(
                f"the probability of {label!r} must lie in [0, 1], not at {probability}"
            )
    return {checked_label(label): float(p) for label, p in probabilities.items()}
