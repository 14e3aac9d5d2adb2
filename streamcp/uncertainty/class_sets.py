"""Sets of classes whose coverage holds on any stream, by the accounts that intervals have.

A class's score is 1 less its chance, and the set holds each class whose score is at most one of the
latest labels' scores. The debt moves that one up, as `tails` moves the end of an interval.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.conformal.classification import checked_probabilities
from streamcp.uncertainty.accounts import Account
from streamcp.uncertainty.confusion import Confusion
from streamcp.uncertainty.errors import window_capacity
from streamcp.uncertainty.recent_scores import RecentScores
from streamcp.uncertainty.tails import LAST_SCORE_DEBT, are_too_few, end_rank, tail_miss_rate


class IssuedSet(NamedTuple):
    """A row's set, and what must be kept with it for its label.

    Attributes:
        members: the classes in the set, the likeliest first.
        classes: those that were known, in the order of the other fields.
        probabilities: the classifier's.
        scores: 1 less each class's corrected chance.
        n_labels: how many labels had come.
        class_counts: how many each class had had, if it has a level of its own.
    """

    members: tuple[Any, ...]
    classes: list[Hashable]
    probabilities: Floats
    scores: Floats
    n_labels: int
    class_counts: list[int]


class Level:
    """The latest scores of some labels, their account, and the threshold that follows from both."""

    def __init__(self, confidence_level: float) -> None:
        self.account = Account()
        self.threshold = math.inf
        self._confidence_level = confidence_level
        self._rate = tail_miss_rate(confidence_level)
        self._scores = RecentScores(window_capacity(2 * self._rate))

    def threshold_at(self, confidence_level: float) -> float:
        miss_rate = 2 * tail_miss_rate(confidence_level)
        ordered = self._scores.ordered
        debt = self.account.above
        if (
            debt >= LAST_SCORE_DEBT
            or self.account.is_overdrawn
            or are_too_few(miss_rate, len(ordered))
        ):
            return math.inf
        return ordered[end_rank(miss_rate, debt, len(ordered)) - 1]

    def settle(self, is_missed: bool, n_then: int) -> None:
        self.account.settle(is_missed, is_missed, self._rate, n_then)

    def add(self, score: float) -> None:
        self._scores.add(score)
        self.threshold = self.threshold_at(self._confidence_level)


class ClassSets:
    """Issues sets from a classifier's probabilities, and learns their labels in any order.

    Attributes:
        overall: the level of all labels.
        by_class: that of each class. Unless `is_by_class`, only its account is kept up.
    """

    def __init__(
        self, confidence_level: float, is_by_class: bool, classes: Iterable[Hashable]
    ) -> None:
        self.overall = Level(confidence_level)
        self.by_class: dict[Hashable, Level] = {}
        self._confidence_level = confidence_level
        self._is_by_class = is_by_class
        self._confusion = Confusion()
        self._classes: list[Hashable] = []
        self._numbers: dict[Hashable, int] = {}
        self._admit(classes)

    def issue(self, probabilities: Mapping[Any, float]) -> IssuedSet:
        """The set of a row that has these probabilities. It changes nothing."""
        classes = self._classes
        if not probabilities.keys() <= self._numbers.keys():
            classes = list(self._numbers | checked_probabilities(probabilities))
        vector = np.array([probabilities.get(label, 0.0) for label in classes], np.float64)
        values = probabilities.values()
        if values and not (min(values) >= 0 and max(values) <= 1 and sum(values) >= 0):
            checked_probabilities(probabilities)  # It allows for rounding, and names the class.
            vector = vector.clip(0, 1)
        scores = 1 - self._confusion.corrected(vector)
        levels = self.by_class.values() if self._is_by_class else ()
        counts = [level.account.n_labels for level in levels]
        members = self._members(classes, scores, None)
        return IssuedSet(members, classes, vector, scores, self.overall.account.n_labels, counts)

    def at_level(self, issued: IssuedSet, confidence_level: float) -> tuple[Any, ...]:
        """The members at another level, of a set that was issued since the last label."""
        return self._members(issued.classes, issued.scores, confidence_level)

    def learn(self, issued: IssuedSet, label: Hashable) -> float:
        """Judge the label, and return the probability that the classifier had given it."""
        if issued.classes is not self._classes or label not in self._numbers:
            self._admit([*issued.classes, label])
        number = self._numbers[label]
        probabilities = self._in_order(issued.classes, issued.probabilities, 0.0)
        score = self._in_order(issued.classes, issued.scores, 1.0).item(number)
        is_missed = label not in issued.members
        self.overall.settle(is_missed, issued.n_labels)
        level = self.by_class[label]
        if self._is_by_class:
            counts = issued.class_counts
            level.settle(is_missed, counts[number] if number < len(counts) else 0)
            level.add(score)
        else:
            level.account.count(not is_missed)
            self.overall.add(score)
        self._confusion.learn(probabilities, number)
        return probabilities.item(number)

    def _members(
        self, classes: list[Hashable], scores: Floats, confidence_level: float | None
    ) -> tuple[Any, ...]:
        levels = self.by_class.values() if self._is_by_class else [self.overall]
        if confidence_level in (None, self._confidence_level):
            thresholds = [level.threshold for level in levels]
        else:
            thresholds = [level.threshold_at(confidence_level) for level in levels]
        if self.overall.account.is_overdrawn:
            thresholds = [math.inf] * len(classes)
        elif self._is_by_class:  # A class that has had no label is in every set.
            thresholds += [math.inf] * (len(classes) - len(thresholds))
        else:
            thresholds *= len(classes)
        kept = [(score, k) for k, score in enumerate(scores.tolist()) if score <= thresholds[k]]
        return tuple([classes[k] for _, k in sorted(kept)])

    def _in_order(self, classes: list[Hashable], values: Floats, blank: float) -> Floats:
        """A value for each of today's classes, with a blank for those that have appeared since."""
        if classes is self._classes:
            return values
        ordered = np.full(len(self._classes), blank)
        ordered[[self._numbers[label] for label in classes]] = values
        return ordered

    def _admit(self, classes: Iterable[Hashable]) -> None:
        for label in classes:
            if label not in self.by_class:
                self.by_class[label] = Level(self._confidence_level)
                self._numbers[label] = len(self._numbers)
        if len(self._numbers) > len(self._classes):
            self._classes = list(self._numbers)  # A new list, since open rounds hold the old one.
