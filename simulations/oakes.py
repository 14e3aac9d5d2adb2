"""Oakes's adversary against four forecasters, judged in bins and in a kernel.

It prints a table, and draws the image whose path is the argument.
"""

import sys
from itertools import accumulate

import numpy as np
from matplotlib.figure import Figure

from streamcp.experiments.accuracy import BinnedCalibration
from streamcp.game import (
    AdversarialNature,
    ConstantPredictor,
    ConstantSceptic,
    DefensivePredictor,
    Game,
    KernelSceptic,
    LastLabelPredictor,
    MeanPredictor,
    Round,
)
from streamcp.kernels import Laplace
from streamcp.kernels.kernel import Pairs

KERNEL, N_ROUNDS, N_FIRST = Laplace(0.5, on="y"), 2000, 60
PREDICTORS = {
    "K29": lambda: DefensivePredictor(against=KernelSceptic(KERNEL)),
    "the running mean": MeanPredictor,
    "the last label": LastLabelPredictor,
    "always 0": ConstantPredictor,
}


def against_oakes(predictor: str) -> list[Round]:
    """With no stake to serve, the adversary plays 1 after a forecast below 0, and else -1."""
    return Game(AdversarialNature(), PREDICTORS[predictor](), ConstantSceptic(0)).play(N_ROUNDS)


def error_in_bins(rounds: list[Round]) -> np.ndarray:
    records = accumulate(rounds, BinnedCalibration.after, initial=BinnedCalibration())
    return np.array([record.error for record in records if record.n_rounds])


def error_in_kernel(rounds: list[Round]) -> np.ndarray:
    """|w_n| / n, which is the largest mean of f(ŷ) r over the functions f of norm 1."""
    points = Pairs(np.array([r.x for r in rounds]), np.array([r.forecast for r in rounds]))
    residuals = np.array([round.residual for round in rounds])
    terms = KERNEL.gram(points, points) * np.outer(residuals, residuals)
    squares = (2 * np.tril(terms).sum(axis=1) - terms.diagonal()).cumsum()
    return np.sqrt(np.maximum(squares, 0)) / np.arange(1, len(rounds) + 1)


if __name__ == "__main__":
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    moves, bins, kernel = figure.subplots(1, 3)
    n = np.arange(1, N_ROUNDS + 1)
    print("| Predictor | Error in ten bins | Error in the kernel |\n|---|--:|--:|")
    for name in PREDICTORS:
        rounds = against_oakes(name)
        in_bins, in_kernel = error_in_bins(rounds), error_in_kernel(rounds)
        print(f"| {name} | {in_bins[-1]:.3f} | {in_kernel[-1]:.4f} |")
        bins.semilogx(n, in_bins, label=name)
        kernel.loglog(n, in_kernel)
        if name == "K29":
            first = rounds[:N_FIRST]
            moves.plot(n[:N_FIRST], [round.forecast for round in first], label="K29's forecast")
            moves.plot(n[:N_FIRST], [round.label for round in first], "k.", label="label")
            bound = np.sqrt(np.cumsum([round.residual**2 for round in rounds])) / n
            kernel.loglog(n, bound, "k--", linewidth=1, label="K29's bound")
            print(f"| K29's bound | | {bound[-1]:.4f} |")
    moves.set(title="The first rounds", xlabel="round")
    bins.set(title="Calibration error in ten bins", xlabel="round", ylim=(0, 2.1))
    kernel.set(title="Calibration error in the kernel", xlabel="round")
    moves.legend(frameon=False, loc="upper right", bbox_to_anchor=(1, 0.92))
    bins.legend(frameon=False, loc="lower right")
    kernel.legend(frameon=False, loc="lower left")
    figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "oakes.png", dpi=90)
