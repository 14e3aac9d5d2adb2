"""What the estimators that wrap a river classifier have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from river import base

from streamcp.conformal.classification import checked_probabilities
from streamcp.data.cells import read_cells
from streamcp.online.estimator import Estimator
from streamcp.online.keywords import check_keywords, taken, takes


def _check_classifier(classifier: Any) -> None:
    if not isinstance(base.unwrap_estimator(classifier), base.Classifier):
        raise TypeError(f"expected a river classifier, not {classifier!r:.60}")


class ClassifierWrapper(Estimator, base.Wrapper[base.Classifier], base.Classifier):
    """Shows the classifier each row unchanged, with the keywords that each of its methods takes."""

    _changeable: ClassVar[dict[str, Any]] = {"classifier": _check_classifier}

    def __init__(self, classifier: base.Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def _train(self, x: dict[Any, Any], y: Any, weight: float, keywords: dict[str, Any]) -> None:
        learn = self.classifier.learn_one
        if weight != 1 and takes(learn, "w"):
            keywords = keywords | {"w": weight}
        if weight:
            learn(x, y, **(keywords and taken(keywords, learn)))

    def check_keywords(self, keywords: dict[str, Any]) -> None:
        """Refuse any further keyword of a call that the classifier does not take."""
        check_keywords(keywords, self.classifier, "predict_proba_one")

    def _probabilities(self, x: dict[Any, Any], keywords: dict[str, Any]) -> dict[Any, float]:
        """The classifier's probabilities, with the row, the keywords and the result checked."""
        self.check_keywords(keywords)
        if isinstance(x, Mapping):  # A pipeline for text takes a bare string.
            read_cells(x, copy=False)
        return checked_probabilities(self._asked(x, keywords))

    def _asked(self, x: dict[Any, Any], keywords: dict[str, Any]) -> dict[Any, float]:
        predict = self.classifier.predict_proba_one
        try:
            return predict(x, **taken(keywords, predict)) if keywords else predict(x)
        except NotImplementedError:
            raise TypeError(f"{self.classifier} gives no probabilities to score") from None

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.classifier
