"""Sets of classes through a drift, beside a plain adaptive level on the same classifier."""

import bisect
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from river import datasets, linear_model, naive_bayes, preprocessing, tree

from streamcp.online import AdaptiveConformalClassifier

LEVEL, DRIFT_AT = 0.9, 1000
SWAPS = {"sky": "grass", "grass": "path", "path": "sky"}
STEPS = (0.005, 0.02, 0.05)  # Of the plain level. The one with the smallest sets is shown.
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "GaussianNB": naive_bayes.GaussianNB,
    "SoftmaxRegression": lambda: preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    "HoeffdingTreeClassifier": tree.HoeffdingTreeClassifier,
}


class PlainLevel:
    """Adaptive conformal inference (Gibbs and Candès 2021) on 1 less the class's probability."""

    def __init__(self, classifier: Any, step: float) -> None:
        self.classifier = classifier
        self.step = step
        self.miss_rate = 1 - LEVEL
        self.classes: dict[Any, float] = {}
        self.arrivals: deque[float] = deque()
        self.scores: list[float] = []

    def prediction_set(self, x: dict[Any, Any]) -> list[Any]:
        self.probabilities = self.classes | self.classifier.predict_proba_one(x)
        k = max(math.ceil((1 - self.miss_rate) * (len(self.scores) + 1)), 1)
        threshold = self.scores[k - 1] if k <= len(self.scores) else math.inf
        self.issued = [label for label, p in self.probabilities.items() if 1 - p <= threshold]
        return self.issued

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self.miss_rate += self.step * (1 - LEVEL - (y not in self.issued))
        self.arrivals.append(1 - self.probabilities.get(y, 0.0))
        bisect.insort(self.scores, self.arrivals[-1])
        if len(self.arrivals) > 1000:
            self.scores.remove(self.arrivals.popleft())
        self.classes[y] = 0.0
        self.classifier.learn_one(x, y)


def segments(swaps: dict[str, str]) -> list[tuple[dict[Any, float], str]]:
    rows = enumerate(datasets.ImageSegments())
    return [(x, swaps.get(y, y) if i >= DRIFT_AT else y) for i, (x, y) in rows]


def after_the_drift(model: Any, pairs: list[tuple[Any, Any]]) -> tuple[float, float]:
    """The coverage and the mean size of the sets."""
    results = []
    for x, y in pairs:
        classes = model.prediction_set(x)
        results.append((y in classes, len(classes)))
        model.learn_one(x, y)
    coverage, size = np.mean(results[DRIFT_AT:], axis=0).tolist()
    return coverage, size


def table() -> Iterator[list[str]]:
    yield ["Classifier", "Drift", "Coverage", "Size", "Plain coverage", "Plain size", "Ratio"]
    for name, make in CLASSIFIERS.items():
        for drift, swaps in {"Three classes swapped": SWAPS, "None": {}}.items():
            pairs = segments(swaps)
            coverage, size = after_the_drift(AdaptiveConformalClassifier(make(), LEVEL), pairs)
            plain = (after_the_drift(PlainLevel(make(), step), pairs) for step in STEPS)
            plain_coverage, plain_size = min(plain, key=lambda result: result[1])
            ours = f"{coverage:.1%}", f"{size:.2f}"
            theirs = f"{plain_coverage:.1%}", f"{plain_size:.2f}"
            yield [name, drift, *ours, *theirs, f"{size / plain_size:.2f}"]
