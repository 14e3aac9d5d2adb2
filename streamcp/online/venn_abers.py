"""Venn-Abers calibration around a river classifier of two classes."""

import math
from collections.abc import Hashable, Iterator
from typing import Any

from river import base

from streamcp.conformal import ProbabilityPair, VennAbers
from streamcp.conformal.hypotheses import checked_label
from streamcp.online.arguments import as_weight, whole_number
from streamcp.online.classifier_wrapper import ClassifierWrapper


class VennAbersClassifier(ClassifierWrapper):
    """Corrects a classifier's probabilities by how often such probabilities have come true.

    Each row is scored before the classifier learns it, and calibrates later ones. With `n_train`
    the classifier is frozen instead, and on exchangeable rows one of each pair is then perfectly
    calibrated. One that keeps learning has no such guarantee, nor has the merged probability.

    >>> from river import datasets, naive_bayes
    >>> model = VennAbersClassifier(naive_bayes.GaussianNB())
    >>> *past, (x, y) = datasets.Phishing().take(601)
    >>> for row, label in past:
    ...     model.learn_one(row, label)
    >>> lower, upper = model.predict_pair_one(x)
    >>> lower < model.predict_proba_one(x)[True] < upper
    True

    Args:
        classifier: any river classifier or pipeline that gives probabilities. It is trained in
            place and receives rows unchanged. The classes may be any two values.
        n_train: freeze it after this many rows, and calibrate only on later ones. With 0, it must
            have been trained already. By default it never stops learning.
        window: how many of the latest rows calibrate.
    """

    def __init__(
        self, classifier: base.Classifier, *, n_train: int | None = None, window: int = 1000
    ) -> None:
        super().__init__(classifier)
        self.n_train = None if n_train is None else whole_number(n_train, "n_train")
        self.window = whole_number(window, "window", least=1)
        self.n_rows = 0
        self._classes: list[Hashable] = []  # The first is the one that is scored.
        self._calibration = VennAbers(self.window)

    def learn_one(self, x: dict[Any, Any], y: Any, *, w: float = 1.0, **kwargs: Any) -> None:
        """Calibrate on the row and train on it, as far as `n_train` allows each.

        `w` weighs the row in training, if the classifier takes weights. In calibration it counts
        once.
        """
        label = checked_label(y)
        weight = as_weight(w)
        with self.lock:
            probabilities = self._probabilities(x, kwargs)
            classes = self._with([*probabilities, label])
            is_frozen = self.n_train is not None and self.n_rows >= self.n_train
            if not is_frozen:
                self._train(x, y, weight, kwargs)
            if probabilities and (is_frozen or self.n_train is None):
                self._calibration.add(_score(probabilities, classes), label == classes[0])
            self._classes = classes
            self.n_rows += 1

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Each class's pair of probabilities, merged into one.

        Until a row has calibrated, these are the classifier's own probabilities.
        """
        with self.lock:
            probabilities = self._probabilities(x, kwargs)
            # With no class known yet, river's binary classifiers use True and False.
            classes = self._with(list(probabilities)) or [True, False]
            if len(classes) < 2 or (probabilities and not len(self._calibration)):
                return dict.fromkeys(classes, 0.0 if probabilities else 1.0) | probabilities
            chance = self._calibration.pair(_score(probabilities, classes)).merged
            return {classes[1]: 1 - chance, classes[0]: chance}

    def predict_pair_one(
        self, x: dict[Any, Any], label: Any = None, **kwargs: Any
    ) -> ProbabilityPair:
        """The lower and the upper probability of this class: 0 and 1 until a row has calibrated.

        By default it is True or 1 or, of other classes, the one that sorts last.
        """
        with self.lock:
            probabilities = self._probabilities(x, kwargs)
            if label is None:
                label = _positive(self._with(list(probabilities)))
            classes = self._with([*probabilities, checked_label(label)])
            lower, upper = pair = self._calibration.pair(_score(probabilities, classes))
            return pair if label == classes[0] else ProbabilityPair(1 - upper, 1 - lower)

    def _with(self, labels: list[Hashable]) -> list[Hashable]:
        classes = list(dict.fromkeys(_unpresumed(self._classes, labels) + labels))
        if len(classes) > 2:
            raise ValueError(
                "Venn-Abers prediction needs two classes, but between them the labels and the "
                f"classifier have {', '.join(f'{label!r:.30}' for label in classes[:5])}"
            )
        if not self._classes and classes and all(label in (False, True) for label in classes):
            return sorted(dict.fromkeys([*classes, True, False]), key=bool, reverse=True)
        return classes

    @property
    def _multiclass(self) -> bool:
        return False

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import naive_bayes

        yield {"classifier": naive_bayes.GaussianNB()}


def _unpresumed(classes: list[Hashable], labels: list[Hashable]) -> list[Hashable]:
    """After a first label of 0 or 1, the other class is only presumed, until it comes."""
    seen = [label for label in classes if not isinstance(label, bool)]
    others = [label for label in labels if label not in seen]
    if len(classes) == 2 and seen in ([0], [1]) and others:
        return [label if label in seen else others[0] for label in classes]
    return classes


def _positive(classes: list[Any]) -> Any:
    if not classes or True in classes:
        return True
    try:
        return max(classes)
    except TypeError:
        return max(classes, key=str)


def _score(probabilities: dict[Any, float], classes: list[Hashable]) -> float:
    """The first class's log odds, rounded so that a sum in another order does not split a tie."""
    first = probabilities.get(classes[0], 0.0)
    others = sum(p for label, p in probabilities.items() if label != classes[0])
    return round(math.log(max(first, 5e-324)) - math.log(max(others, 5e-324)), 7)
