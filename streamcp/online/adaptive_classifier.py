"""Sets of classes whose coverage holds on any stream, around a classifier that keeps learning."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from river import base

from streamcp.conformal.calibration import exact_level
from streamcp.conformal.hypotheses import checked_label, distinct_labels
from streamcp.forecasting import PendingRound
from streamcp.forecasting.row_rounds import MAX_OPEN_ROUNDS
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.arguments import as_weight, whole_number
from streamcp.online.classifier_wrapper import ClassifierWrapper
from streamcp.online.keywords import Keywords
from streamcp.online.round_keeper import RoundKeeper
from streamcp.uncertainty.class_sets import ClassSets, IssuedSet

# As a classifier learns, the probabilities that it gives the labels shift by less than this.
RESOLUTION = 0.03
_BARE = ("streamcp", "bare")  # The feature of a row that is no dict, such as a text.


class AdaptiveConformalClassifier(ClassifierWrapper, RoundKeeper):
    """Gives each row a set of classes, keeps learning, and holds long-run coverage.

    On any sequence, even one chosen with the sets in view, n labels have at most
    γ n + 38 + 3.4 d + u misses. Here γ = 1 - confidence_level, at most d other labels arrive while
    a round is open, and u labels are of a class that was unknown when their set was issued. With
    `by_class` the same holds within each class. Every label must find its open round.

    >>> from river import datasets, naive_bayes
    >>> model = AdaptiveConformalClassifier(naive_bayes.GaussianNB())
    >>> for x, y in datasets.ImageSegments():
    ...     classes = model.prediction_set(x)
    ...     model.learn_one(x, y)
    >>> round(model.coverage, 1), y in classes
    (0.9, True)

    Args:
        classifier: any river classifier or pipeline that gives probabilities. It is trained in
            place and receives rows unchanged, so text and missing values are its business.
        confidence_level: the share of labels that the sets should hold.
        by_class: hold that share within each class too, however rare it is.
        classes: classes that are candidates even before they are seen.
        max_open_rounds: how many sets may wait for their labels.
        seed: for the alarm.

    Attributes:
        alarm: an `ExchangeabilityAlarm` on how little probability the classifier gives the labels.
    """

    def __init__(
        self,
        classifier: base.Classifier,
        confidence_level: float = 0.9,
        by_class: bool = False,
        *,
        classes: Iterable[Hashable] | None = None,
        max_open_rounds: int = MAX_OPEN_ROUNDS,
        seed: int = 0,
    ) -> None:
        super().__init__(classifier)
        exact_level(confidence_level)
        self.confidence_level = confidence_level
        self.by_class = by_class
        self.classes = None if classes is None else list(classes)
        self.seed = whole_number(seed, "seed")
        self.alarm = ExchangeabilityAlarm(seed=self.seed)
        self._keep_rounds(max_open_rounds)
        self._sets = ClassSets(confidence_level, by_class, distinct_labels(self.classes or ()))

    def prediction_set(
        self, x: Any, confidence_level: float | None = None, *, id: Hashable = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """The classes that cannot be ruled out, the likeliest first. It opens a round.

        Args:
            x: the row.
            confidence_level: for the returned set only. The round is judged at the model's.
            id: what `learn_one` will know the row by. Without one, it goes by the row's content.
            kwargs: for the classifier.
        """
        if confidence_level is not None:
            exact_level(confidence_level)
        with self.lock:
            issued = self._open(x, id, kwargs)
            if confidence_level is None:
                return issued.members
            return self._sets.at_level(issued, confidence_level)

    def predict_proba_one(self, x: Any, *, id: Hashable = None, **kwargs: Any) -> dict[Any, float]:
        """The classifier's own probabilities. It opens a round, as `prediction_set` does."""
        with self.lock:
            issued = self._open(x, id, kwargs)
        probabilities = issued.probabilities.tolist()
        return dict(zip(issued.classes, probabilities, strict=True)) if any(probabilities) else {}

    def learn_one(
        self, x: Any, y: Any, *, id: Hashable = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """Judge the label against the set that was issued for its row, and train on it.

        Args:
            x: the row. With an id, the features that it lacks come from the round.
            y: the class, which may be a new one.
            id: what the round was opened under. A label with no round gets its set on the spot.
            w: the row's weight in training, if the classifier takes weights. At 0 it is only
                judged.
            kwargs: for the classifier.
        """
        label = checked_label(y)
        weight = as_weight(w)
        row = _as_row(x)
        with self.lock:
            found = None if kwargs else self._rounds.find_alike(id, row)
            if found is None:
                found, context = self._find(row, id, kwargs)
            else:
                context = found.context
            issued = found.memo if found else self._issue(context.row, context.keywords)
            # The classifier goes first, since only its code may raise.
            self._train(context.row.get(_BARE, context.row), y, weight, context.keywords)
            probability = self._sets.learn(issued, label)
            self._rounds.close(found, context)
            self.alarm.update_score(1 - probability, RESOLUTION)

    @property
    def coverage(self) -> float:
        """The share of labels that fell in the set issued for them.

        It is NaN before the first label, and while many labels cannot find their rounds.
        """
        return math.nan if self._rounds.is_lost else self._sets.overall.account.coverage

    @property
    def coverage_by_class(self) -> dict[Hashable, float]:
        """The same for each class that has had a label."""
        with self.lock:
            accounts = {label: level.account for label, level in self._sets.by_class.items()}
            return self._told({label: a.coverage for label, a in accounts.items() if a.n_labels})

    @property
    def drift_detected(self) -> bool:
        """Whether the alarm rang at the last label."""
        return self.alarm.drift_detected

    def _issue(self, row: Mapping[Any, Any], keywords: Keywords) -> IssuedSet:
        return self._sets.issue(self._asked(row.get(_BARE, row), keywords))

    def _open(self, x: Any, id: Hashable, keywords: Keywords) -> IssuedSet:
        context = self._context(_as_row(x), id, keywords)
        issued = self._issue(context.row, keywords)
        self._keep(PendingRound(math.nan, math.nan, math.nan, self.n_labels, context, issued))
        return issued

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import naive_bayes

        yield {"classifier": naive_bayes.GaussianNB()}


def _as_row(x: Any) -> Mapping[Any, Any]:
    """A pipeline for text takes a bare string, which its round keeps as a row of one feature."""
    return {_BARE: x} if isinstance(x, str) else x
