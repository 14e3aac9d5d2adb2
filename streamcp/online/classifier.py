"""Inductive conformal classification around any river classifier."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from river import base

from streamcp.conformal import Hypotheses, ProbabilityConformal
from streamcp.conformal.calibration import exact_level
from streamcp.conformal.hypotheses import checked_label
from streamcp.online.arguments import as_weight, calibration_size, whole_number
from streamcp.online.classifier_wrapper import ClassifierWrapper


class InductiveConformalClassifier(ClassifierWrapper):
    """Trains a classifier on the first rows, freezes it, and calibrates on the next ones.

    The score of a class is 1 minus its probability. If the calibration rows and a later row are
    exchangeable, and that row's class is a candidate, its set holds the class with probability at
    least `confidence_level`. Every class that was seen or declared is a candidate; one first seen
    after the freeze has probability 0. While the scores are too few, the set holds all of them.

    >>> from river import datasets, linear_model, preprocessing
    >>> model = InductiveConformalClassifier(
    ...     preprocessing.StandardScaler() | linear_model.LogisticRegression()
    ... )
    >>> *past, (x, y) = datasets.Phishing().take(601)
    >>> for row, label in past:
    ...     model.learn_one(row, label)
    >>> model.prediction_set(x) == (y,)
    True

    Args:
        classifier: any river classifier or pipeline that gives probabilities. It is trained in
            place and receives rows unchanged, so text and missing values are its business.
        n_train: h, the rows that it learns from. With 0, it must have been trained already.
        n_calibration: m, the rows that are scored next. None keeps calibrating, on the latest
            10,000 scores.
        confidence_level: the level of a set, unless another is asked for.
        by_class: calibrate each class on its own rows, so that the guarantee holds within each.
        classes: classes that are candidates even before they are seen.
        seed: for smoothed p-values.
    """

    _changeable: ClassVar[dict[str, Any]] = ClassifierWrapper._changeable | {
        "confidence_level": exact_level,
        "n_train": partial(whole_number, name="n_train"),
        "n_calibration": calibration_size,
        "seed": partial(whole_number, name="seed"),
    }

    def __init__(
        self,
        classifier: base.Classifier,
        *,
        n_train: int = 500,
        n_calibration: int | None = 100,
        confidence_level: float = 0.9,
        by_class: bool = False,
        classes: Iterable[Hashable] | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(classifier)
        self.n_train = whole_number(n_train, "n_train")
        self.n_calibration, capacity = calibration_size(n_calibration)
        self.confidence_level = confidence_level
        self.by_class = by_class
        self.classes = None if classes is None else list(classes)
        self.seed = whole_number(seed, "seed")
        self.n_rows = 0
        self._conformal = ProbabilityConformal(
            classes=self.classes or (), by_class=by_class, capacity=capacity
        )

    def learn_one(self, x: dict[Any, Any], y: Any, *, w: float = 1.0, **kwargs: Any) -> None:
        """Train or calibrate on the row; once both are over, only take note of its class.

        `w` weighs the row in training, if the classifier takes weights. At 0 it is not trained on.
        """
        label = checked_label(y)
        weight = as_weight(w)
        with self.lock:
            # The classifier is asked in every phase, so that a row which it cannot take fails
            # before anything is learned.
            probabilities = self._probabilities(x, kwargs)
            if self.n_rows < self.n_train:
                self._train(x, y, weight, kwargs)
            elif self.n_calibration is None or self.n_rows < self.n_train + self.n_calibration:
                self._conformal.add(probabilities, label)
            self._conformal.admit(label)
            self.n_rows += 1

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The classifier's probabilities, with 0 for the candidates that it does not know."""
        with self.lock:
            probabilities = self._probabilities(x, kwargs)
            return probabilities and dict.fromkeys(self._conformal.classes, 0.0) | probabilities

    def hypotheses(self, x: dict[Any, Any], **kwargs: Any) -> Hypotheses[Any]:
        """The p-values, sets, most likely class, confidence and credibility of a row."""
        with self.lock:
            return self._conformal.hypotheses(self._probabilities(x, kwargs))

    def p_values(
        self, x: dict[Any, Any], *, smoothed: bool = False, **kwargs: Any
    ) -> dict[Any, float]:
        """The p-value of each class. The draw that smooths them changes with each learned row."""
        hypotheses = self.hypotheses(x, **kwargs)
        if not smoothed:
            return hypotheses.p_values
        # The draw is seeded by the count of rows, so that asking for p-values changes nothing.
        return hypotheses.smoothed_p_values(
            np.random.default_rng([self.seed, self.n_rows]).random()
        )

    def prediction_set(
        self, x: dict[Any, Any], confidence_level: float | None = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """The classes that cannot be ruled out: none, one or several."""
        level = self.confidence_level if confidence_level is None else confidence_level
        return self.hypotheses(x, **kwargs).prediction_set(level)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import naive_bayes

        yield {"classifier": naive_bayes.GaussianNB(), "n_train": 20, "n_calibration": 20}
