"""A quantile within groups, by K29, a plain adaptive level and split conformal prediction.

It prints a table, and draws the image whose path is the argument. The data are synthetic.
"""

import bisect
import math
import sys

import numpy as np
from matplotlib.figure import Figure

from streamcp.game import ConstantSceptic, DefensivePredictor, Game, KernelSceptic, Round
from streamcp.kernels import Linear, Polynomial

QUANTILE, N_ROUNDS, N_SEEDS = 0.9, 6000, 10
N_TRAIN, N_CALIBRATION = 300, 300
GROUPS = "ABC"
MEANS, DEVIATIONS = (-0.3, 0.0, 0.2), (0.05, 0.1, 0.2)
# The object says which group a row is of, so each group has a line in y of its own.
KERNEL = Linear(on="x") * Polynomial(1, on="y")


class Groups:
    """Rows of three groups, each with its own normal labels."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)

    def next_object(self) -> np.ndarray:
        return np.eye(len(GROUPS))[self.generator.integers(len(GROUPS))]

    def label(self, round: Round) -> float:
        group = round.x.argmax()
        return np.clip(self.generator.normal(MEANS[group], DEVIATIONS[group]), -1, 1)


class Drift(Groups):
    """Half way through, the labels of group A rise by 0.3."""

    def label(self, round: Round) -> float:
        rise = 0.3 if round.x[0] and round.number > N_ROUNDS / 2 else 0.0
        return min(super().label(round) + rise, 1.0)


class Adversary(Groups):
    """Puts each label of group A just above its forecast, while that is below 0.5."""

    def label(self, round: Round) -> float:
        is_attack = round.x[0] and round.forecast < 0.5
        return round.forecast + 0.01 if is_attack else super().label(round)


class SplitConformal:
    """The group's mean over the first rows, plus a quantile of the errors on the next ones."""

    def __init__(self) -> None:
        self.totals = np.zeros(len(GROUPS))
        self.counts = np.zeros(len(GROUPS))
        self.errors: list[float] = []
        self.level = QUANTILE

    def forecast(self, round: Round) -> float:
        rank = math.ceil(self.level * (len(self.errors) + 1))
        if rank > len(self.errors):
            return 1.0
        return -1.0 if rank < 1 else np.clip(self.mean(round) + self.errors[rank - 1], -1, 1)

    def observe(self, round: Round) -> None:
        if round.number <= N_TRAIN:
            self.totals += round.x * round.label
            self.counts += round.x
        elif round.number <= N_TRAIN + N_CALIBRATION:
            bisect.insort(self.errors, round.label - self.mean(round))

    def mean(self, round: Round) -> float:
        return (round.x @ self.totals) / max(round.x @ self.counts, 1)


class AdaptiveLevel(SplitConformal):
    """The same, with one level for all rows, which rises after a miss and falls after a hit."""

    STEP = 0.005

    def observe(self, round: Round) -> None:
        super().observe(round)
        if round.number > N_TRAIN + N_CALIBRATION:
            self.level += self.STEP * ((round.label > round.forecast) - (1 - QUANTILE))


NATURES = {"Drift": Drift, "Adversary": Adversary}
PREDICTORS = {
    "K29": lambda: DefensivePredictor(against=KernelSceptic(KERNEL)),
    "Adaptive level": AdaptiveLevel,
    "Split conformal": SplitConformal,
}


def judged_rounds(nature: str, predictor: str, seed: int) -> list[Round]:
    """The rounds after those that split conformal prediction needs to get ready."""
    players = NATURES[nature](seed), PREDICTORS[predictor](), ConstantSceptic(0)
    return Game(*players, quantile=QUANTILE).play(N_ROUNDS)[N_TRAIN + N_CALIBRATION :]


def coverage_so_far(rounds: list[Round]) -> np.ndarray:
    """The share of labels at or below their forecast: a column for each group, then one for all."""
    members = np.array([[*round.x, 1.0] for round in rounds])
    covered = np.array([[round.label <= round.forecast] for round in rounds])
    counts = members.cumsum(axis=0)
    return np.where(counts < 20, np.nan, (members * covered).cumsum(axis=0) / np.maximum(counts, 1))


def draw(axes, rounds: list[Round]) -> None:
    numbers = [round.number for round in rounds]
    *groups, whole = coverage_so_far(rounds).T
    axes.axhline(QUANTILE, color="grey", linewidth=0.8, linestyle=":")
    for name, coverage in zip(GROUPS, groups, strict=True):
        axes.plot(numbers, coverage, linewidth=1.3, label=f"group {name}")
    axes.plot(numbers, whole, "k--", linewidth=1, label="all rows")


if __name__ == "__main__":
    figure = Figure(figsize=(9, 5), layout="constrained")
    grid = figure.subplots(len(NATURES), len(PREDICTORS), sharex=True, sharey=True)
    print("| Nature | Predictor | A | B | C | All rows | Pinball loss |")
    print("|---|---|" + "--:|" * 5)
    for nature, row in zip(NATURES, grid, strict=True):
        row[0].set_ylabel(f"{nature}\ncoverage so far")
        for predictor, axes in zip(PREDICTORS, row, strict=True):
            games = [judged_rounds(nature, predictor, seed) for seed in range(N_SEEDS)]
            coverages = np.mean([coverage_so_far(rounds)[-1] for rounds in games], axis=0)
            loss = np.mean([round.loss for rounds in games for round in rounds])
            cells = [nature, predictor, *(f"{each:.3f}" for each in coverages), f"{loss:.4f}"]
            print("|", " | ".join(cells), "|")
            draw(axes, games[0])
    for predictor, top, bottom in zip(PREDICTORS, *grid, strict=True):
        top.set_title(predictor)
        bottom.set_xlabel("round")
    grid[0, 0].legend(frameon=False, loc="lower left")
    figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "group_quantiles.png", dpi=90)
