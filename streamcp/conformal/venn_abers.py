"""Inductive Venn-Abers prediction: from any score to a pair of calibrated probabilities."""

import math
import operator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np


class ProbabilityPair(NamedTuple):
    """The probability of yes, if the object itself turns out to be a no, and if a yes.

    They are far apart where few examples have a similar score.
    """

    lower: float
    upper: float

    @property
    def merged(self) -> float:
        """The one probability that regrets least in log loss, whichever of the two is right."""
        return self.upper / (1 - self.lower + self.upper)


class VennAbers:
    """Fits the labels by a rising function of the scores, with the new object as a no and as a yes.

    If the examples and the new object are exchangeable, and their scores come from a model that
    learned from none of them, then the member of the pair that belongs to the object's true label
    is perfectly calibrated: given its value p, the label is yes with probability p.

    >>> rain = VennAbers()
    >>> for score, label in [(0.1, False), (0.2, False), (0.6, True), (0.9, True)]:
    ...     rain.add(score, label)
    >>> rain.pair(0.7)
    ProbabilityPair(lower=0.5, upper=1.0)

    Args:
        capacity: how many examples are kept, the latest. A pair costs about as many steps.

    Reference: Vovk, Petej and Fedorova (2015), Large-scale probabilistic predictors with and
    without guarantees of validity.
    """

    def __init__(self, capacity: int = 1000) -> None:
        if (size := operator.index(capacity)) < 1:
            raise ValueError(f"the capacity is a whole number from 1, not {capacity!r}")
        self._scores = np.zeros(size)
        self._labels = np.zeros(size, np.bool_)
        self._n_added = 0

    def __len__(self) -> int:
        return min(self._n_added, len(self._scores))

    def add(self, score: float, label: bool) -> None:
        """Take in a calibration example. A higher score should speak for yes."""
        if label not in (False, True):
            raise ValueError(f"the label is True or False, not {label!r:.60}")
        place = self._n_added % len(self._scores)
        self._scores[place] = _checked(score)
        self._labels[place] = label
        self._n_added += 1

    def pair(self, score: float) -> ProbabilityPair:
        from scipy.optimize import isotonic_regression  # It is slow to import.

        scores = np.append(self._scores[: len(self)], _checked(score))
        _, groups, counts = np.unique(scores, return_inverse=True, return_counts=True)
        n_yes = np.bincount(groups[:-1][self._labels[: len(self)]], minlength=len(counts))
        new_group = groups[-1]
        fitted = []
        for label in (0, 1):
            n_yes[new_group] += label
            fitted.append(float(isotonic_regression(n_yes / counts, weights=counts).x[new_group]))
        return ProbabilityPair(*fitted)


def _checked(score: Any) -> float:
    if not isinstance(score, Real) or math.isnan(score):
        raise ValueError(f"a score is a number, not {score!r:.60}")
    return float(score)
