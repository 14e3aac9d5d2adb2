"""Algorithm 3: inductive conformal prediction from a snapshot of the game."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, as_labels, as_objects
from streamcp.conformal.calibration import Calibration
from streamcp.conformal.hypotheses import Hypotheses
from streamcp.conformal.scores import Score, find_score
from streamcp.conformal.sets import PredictionSet, score_set
from streamcp.game import Snapshot


class InductiveConformal:
    """Ranks the score of each candidate label among those of the calibration examples.

    If the calibration examples and a test example are exchangeable, and none of them was played
    before the snapshot, the set at a level holds the test label with at least that probability.
    The probability is over the draw of all of them, not conditional on the object.

    Args:
        snapshot: the game after the h rounds of the proper training set.
        objects: the m calibration objects, one a row.
        labels: their labels, in [-1, 1].
        score: "stake" for |S(y)|, "change" for |S(y) - S(ŷ)|, "residual" for |y - ŷ|, or a
            function of (S, y).
        seed: for smoothed p-values.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        objects: ArrayLike,
        labels: ArrayLike,
        *,
        score: str | Score = "stake",
        seed: int = 0,
    ) -> None:
        self.snapshot = snapshot
        self.score = score
        find_score(score)
        column = as_labels(labels).reshape(-1, 1)
        if len(np.asarray(objects)) != len(column):
            raise ValueError(
                f"there are {len(np.asarray(objects))} objects but {len(column)} labels"
            )
        scores = self._scores(as_objects(objects), column) if len(column) else ()
        self.calibration = Calibration(scores, seed=seed)

    def scores(self, x: ArrayLike, labels: ArrayLike) -> Floats:
        """The score of each label, shape (labels,); for a matrix of objects, (objects, labels).

        With a matrix of objects, `labels` may also have a row for each object.
        """
        objects = as_objects(x)
        candidates = np.atleast_1d(as_labels(labels))
        grid = np.broadcast_to(candidates, (len(objects), candidates.shape[-1]))
        scores = self._scores(objects, grid)
        return scores if np.ndim(x) == 2 else scores[0]

    def p_values(self, x: ArrayLike, labels: ArrayLike, *, smoothed: bool = False) -> Floats:
        """The p-value of each label, in the shape of `scores`."""
        return self.calibration.p_value(self.scores(x, labels), smoothed=smoothed)

    def hypotheses(self, x: ArrayLike, labels: ArrayLike) -> Hypotheses[float]:
        """These labels as the candidates of one object: the most likely, or a two-class answer."""
        candidates = as_labels(labels).ravel()
        scores = self.scores(as_objects(x), candidates)
        if len(scores) != 1:
            raise ValueError(f"expected one object, not {len(scores)}")
        return Hypotheses(dict(zip(candidates.tolist(), scores[0], strict=True)), self.calibration)

    def prediction_set(self, x: ArrayLike, confidence_level: float = 0.9) -> PredictionSet:
        """The labels in [-1, 1] whose p-value is above 1 - confidence_level."""
        return self.prediction_sets(x, [confidence_level])[0]

    def prediction_sets(
        self, x: ArrayLike, confidence_levels: Sequence[float]
    ) -> list[PredictionSet]:
        """The set at each of several levels. That of a higher level holds that of a lower one."""
        score = find_score(self.score)
        betting = self.snapshot.betting(x)
        thresholds = self.calibration.threshold(confidence_levels)
        return [score_set(score, betting, threshold) for threshold in thresholds]

    def grid_sets(
        self, x: ArrayLike, labels: ArrayLike, confidence_level: float | Sequence[float] = 0.9
    ) -> NDArray[np.bool_]:
        """Whether each label is in the set, in the shape of `scores`; several levels come first."""
        thresholds = np.array(self.calibration.threshold(confidence_level))
        return np.greater_equal.outer(thresholds, self.scores(x, labels))

    def to_fields(self) -> Written:
        return {"snapshot": self.snapshot, "score": self.score, "calibration": self.calibration}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        conformal = cls(fields.get("snapshot", Snapshot), [], [], score=fields.get("score", str))
        conformal.calibration = fields.get("calibration", Calibration)
        return conformal

    def _scores(self, objects: Floats, labels: Floats) -> Floats:
        return np.asarray(find_score(self.score)(self.snapshot.bets(objects), labels), np.float64)
