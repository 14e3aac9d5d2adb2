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
            learn(x, y, **taken(keywords, learn))

    def _probabilities(self, x: dict[Any, Any], keywords: dict[str, Any]) -> dict[Any, float]:
        predict = self.classifier.predict_proba_one
        check_keywords(keywords, self.classifier, "predict_proba_one")
        if isinstance(x, Mapping):  # A pipeline for text takes a bare string.
            read_cells(x)
        try:
            return checked_probabilities(predict(x, **taken(keywords, predict)))
        except NotImplementedError:
            raise TypeError(f"{self.classifier} gives no probabilities to score") from None

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.classifier
