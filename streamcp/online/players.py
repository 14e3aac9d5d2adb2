"""river's models in Predictor's seat, and our own adaptive model with its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from river import base, compose

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.linear.fit import TERMS
from streamcp.game import IssuedInterval, Predictor, Round
from streamcp.online.adaptive import AdaptiveConformalRegressor
from streamcp.uncertainty.accounts import Account

MAX_CLASSES = 100
_UNIT_RANGE = (-1, 1)
_SHOWN_TERMS = sorted(TERMS)  # The constant term, "1", comes first, as it does for a kernel.


def as_predictor(model: Any) -> Predictor:
    """Seat a model by its kind, which for a pipeline is that of its last step."""
    if isinstance(model, AdaptiveConformalRegressor) and tuple(model.bounds) == _UNIT_RANGE:
        return AdaptivePredictor(model)
    last = model
    while isinstance(last, compose.Pipeline):
        last = last[-1]
    is_classifier = isinstance(last, base.Classifier)
    return ClassifierPredictor(model) if is_classifier else RiverPredictor(model)


class RiverPredictor:
    """Forecasts what the regressor predicts, cut to [-1, 1], and trains it on each ended round.

    The regressor sees an object as {0: x[0], 1: x[1], ...}. While it predicts None, the forecast
    is 0.
    """

    def __init__(self, regressor: base.Regressor) -> None:
        self.regressor = regressor

    def forecast(self, round: Round) -> float:
        return _cut(float(self.regressor.predict_one(_row(round)) or 0.0))

    def observe(self, round: Round) -> None:
        self.regressor.learn_one(_row(round), round.label)


class ClassifierPredictor:
    """Forecasts the mean label, or the game's quantile, under a classifier's probabilities.

    Each value of the label is a class. The first two are False and True, which is what river's
    binary classifiers take. Until a label has shown otherwise, they stand for the two bounds.
    """

    def __init__(self, classifier: base.Classifier) -> None:
        self.classifier = classifier
        self._classes: dict[float, int] = {}
        self._labels: dict[Any, float] = {False: -1.0, True: 1.0}

    def forecast(self, round: Round) -> float:
        chances = sorted((self._labels[key], p) for key, p in self._chances(round).items())
        total = sum(p for _, p in chances)
        if not total:
            return 0.0
        if round.quantile is None:
            return _cut(sum(label * p for label, p in chances) / total)
        labels, shares = np.transpose(chances)
        position = int(shares.cumsum().searchsorted(round.quantile * total))
        return labels.item(min(position, len(labels) - 1))

    def observe(self, round: Round) -> None:
        is_new = round.label not in self._classes
        if is_new:
            self._add_class(round.label)
        key: Any = self._classes[round.label]
        self.classifier.learn_one(_row(round), key)
        if is_new and len(self._classes) > 2 and set(self._chances(round)) == {False, True}:
            raise ValueError(
                f"{self.classifier} tells only two classes apart, but round {round.number} has a "
                "third label: choose a regressor"
            )

    def _add_class(self, label: float) -> None:
        n_classes = len(self._classes)
        if n_classes == MAX_CLASSES:
            raise ValueError(
                f"{self.classifier} is a classifier, but the labels have over {MAX_CLASSES} "
                "values: choose a regressor"
            )
        if n_classes < 2:
            key: int = True not in self._classes.values() if n_classes else label > 0
        else:
            key = n_classes
        self._classes[label] = key
        self._labels[key] = label

    def _chances(self, round: Round) -> dict[Any, float]:
        try:
            return self.classifier.predict_proba_one(_row(round))
        except NotImplementedError:
            raise ValueError(
                f"{self.classifier} gives no probabilities, so it has no forecast to bet against"
            ) from None


class AdaptivePredictor:
    """Plays the forecast or the quantile of an `AdaptiveConformalRegressor`, and its interval.

    Args:
        model: one with the bounds (-1, 1), which is trained in place. By default, a new one.
    """

    def __init__(self, model: AdaptiveConformalRegressor | None = None) -> None:
        self.model = AdaptiveConformalRegressor(_UNIT_RANGE) if model is None else model
        if tuple(self.model.bounds) != _UNIT_RANGE:
            raise ValueError(f"a player's bounds must be (-1, 1), not {self.model.bounds}")
        self.confidence_level = self.model.confidence_level
        self._ends = (-1.0, 1.0)
        self._width: int | None = None

    def forecast(self, round: Round) -> float:
        row = _named_row(round)
        if round.quantile is None:
            issued = self.model.open_round(row, id=round.number)
            self._ends = issued.lower, issued.upper
            return issued.forecast
        prediction = self.model.predict_distribution(row, id=round.number)
        self._ends = prediction.lower, prediction.upper
        return prediction.quantile(round.quantile)

    def prediction_interval(self, round: Round) -> IssuedInterval:
        """The interval that was issued, and the one that a clean account would have given."""
        accounts = self.model.accounts
        account = accounts.overall
        accounts.overall = Account()
        try:
            clean = self.model.peek(_named_row(round))
        finally:
            accounts.overall = account
        return IssuedInterval(*self._ends, self.debts, (clean.lower, clean.upper))

    def observe(self, round: Round) -> None:
        self.model.learn_one(_named_row(round), round.label, id=round.number)
        self._width = len(round.x)

    @property
    def debts(self) -> tuple[float, float]:
        """The misses below the interval and above it, each less their promised share."""
        account = self.model.accounts.overall
        return account.below, account.above

    @property
    def weights(self) -> Floats | None:
        """Those of the model's linear expert or, if it mixes several, each expert's weight."""
        if self._width is None:
            return None
        if not self._is_linear:
            return np.array(list(self.model.expert_weights.values()))
        parts = self.model.to_fields()["forecaster"].to_fields()
        weights = dict(parts["linear"].expert.weights(parts["keys"].encoder.names))
        terms = self.weight_names(_feature_names(self._width))
        return np.array([weights.get(term, 0.0) for term in terms])

    def weight_names(self, columns: Sequence[str]) -> list[str]:
        return [*_SHOWN_TERMS, *columns] if self._is_linear else list(self.model.expert_weights)

    @property
    def _is_linear(self) -> bool:
        return list(self.model.expert_weights) == ["linear"]


def _row(round: Round) -> dict[Any, float]:
    return dict(enumerate(round.x.tolist()))


def _named_row(round: Round) -> dict[Any, float]:
    return dict(zip(_feature_names(len(round.x)), round.x.tolist(), strict=True))


def _feature_names(width: int) -> list[str]:
    return [f"x{j + 1}" for j in range(width)]


def _cut(forecast: float) -> float:
    return min(max(forecast, -1.0), 1.0)
