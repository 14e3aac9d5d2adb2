"""One random split of a study: each kernel plays, is calibrated, and is tested."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.conformal import InductiveConformal
from streamcp.conformal.hypotheses import first_wins
from streamcp.conformal.scores import Score
from streamcp.data import Examples
from streamcp.data.examples import Encoded
from streamcp.experiments.study.results import CONFIDENCE_LEVELS, Subject
from streamcp.experiments.study.tasks import Task
from streamcp.game import KernelSceptic, Snapshot
from streamcp.game.players import gain
from streamcp.kernels import Kernel


class Trial(NamedTuple):
    """One kernel's means over the test examples of one split.

    An accuracy is NaN if its task had no test example. Coverage and size are given at each of
    CONFIDENCE_LEVELS.
    """

    accuracy: list[float]
    coverage: Floats
    set_size: Floats
    rootless: float
    weights: dict[str, float]
    subject: Subject


@dataclass(frozen=True)
class Design:
    """All that the splits of a study have in common."""

    examples: Examples
    stages: Floats
    tasks: Sequence[Task]
    kernels: Sequence[Kernel]
    n_train: int
    n_calibration: int
    shrink: bool
    seed: int
    score: str | Score

    def run(self, split: int) -> list[Trial]:
        """The trial of each kernel, all on the same order of the examples."""
        examples = self.examples.shuffled([self.seed, split])
        encoded = examples.encode(self.n_train, shrink=self.shrink)
        return [self._trial(kernel, encoded, examples.labels) for kernel in self.kernels]

    def _trial(self, kernel: Kernel, encoded: Encoded, labels: Floats) -> Trial:
        X, y, names = encoded
        h = self.n_train
        tested = self.n_train + self.n_calibration
        sceptic = KernelSceptic(kernel)
        forecasts, stakes = sceptic.play_many(X[:h], y[:h])
        capital = 1 + float(gain(stakes, forecasts, y[:h]).sum())
        snapshot = Snapshot(sceptic, h, capital, len(names))
        conformal = InductiveConformal(snapshot, X[h:tested], y[h:tested], score=self.score)

        # The true label is scored as one more candidate, since it may lie between the stages.
        objects = X[tested:]
        truth = labels[tested:]
        grid = np.tile(self.examples.bounds.to_unit(self.stages), (len(objects), 1))
        scores = conformal.scores(objects, np.column_stack([grid, y[tested:]]))
        p_values = conformal.calibration.p_value(scores[:, :-1])
        admitted = np.greater_equal.outer(
            conformal.calibration.threshold(CONFIDENCE_LEVELS), scores
        )
        sets = admitted[..., :-1]
        typical = np.argsort(scores[:, -1], kind="stable")[len(scores) // 2]
        return Trial(
            accuracy=[self._accuracy(task, p_values, truth) for task in self.tasks],
            coverage=admitted[..., -1].mean(axis=1),
            set_size=sets.sum(axis=2).mean(axis=1),
            rootless=_rootless_share(snapshot, objects),
            weights=_feature_weights(sceptic, names),
            subject=Subject(
                label=float(truth[typical]),
                p_values=p_values[typical].tolist(),
                sets=[self.stages[members].tolist() for members in sets[:, typical]],
            ),
        )

    def _accuracy(self, task: Task, p_values: Floats, labels: Floats) -> float:
        is_first, is_second = task.members(labels)
        answers = first_wins(*(p_values[:, group] for group in task.members(self.stages)))
        correct = (answers == is_first)[is_first | is_second]
        return float(correct.mean()) if len(correct) else np.nan


def _rootless_share(snapshot: Snapshot, objects: Floats) -> float:
    """How often Predictor has to fall back on the sign of S."""
    bets = snapshot.bets(objects)
    forecasts = bets.answer()
    return float(np.mean((np.abs(forecasts) == 1) & (bets(forecasts) != 0)))


def _feature_weights(sceptic: KernelSceptic, names: list[str]) -> dict[str, float]:
    """The weights of the terms of Φ that are one feature alone; none if Φ is not explicit."""
    if sceptic.weights is None:
        return {}
    # The columns get aliases, since one may be called "y" or "1", as other terms are.
    aliases = {f"x{j}": name for j, name in enumerate(names)}
    terms = zip(sceptic.weight_names(list(aliases)), sceptic.weights.tolist(), strict=True)
    return {aliases[term]: weight for term, weight in terms if term in aliases}
