"""K29's weight norm against its bound, drawn to the image whose path is the argument."""

import sys

import numpy as np
from matplotlib.figure import Figure

from streamcp.game import (
    AdversarialNature,
    ConstantPredictor,
    DefensivePredictor,
    Game,
    KernelSceptic,
    Nature,
    Predictor,
    SyntheticNature,
)
from streamcp.kernels import Poly

KERNEL, N_ROUNDS = Poly(1, 3), 10_000


def norm_and_bound(nature: Nature, predictor: Predictor) -> tuple[np.ndarray, np.ndarray]:
    """|w_n| and √(Σ K(z_j, z_j) r_j²) after each round."""
    sceptic, norms, terms = KernelSceptic(KERNEL), [], []
    for round in Game(nature, predictor, sceptic).rounds(N_ROUNDS):
        z = (round.x, round.forecast)
        norms.append(np.linalg.norm(sceptic.weights))
        terms.append(KERNEL(z, z) * round.residual**2)
    return np.array(norms), np.sqrt(np.cumsum(terms))


if __name__ == "__main__":
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    natures = {"A linear Nature": SyntheticNature, "An adversary": AdversarialNature}
    n = np.arange(1, N_ROUNDS + 1)
    for axes, (title, nature) in zip(
        figure.subplots(1, 2, sharey=True), natures.items(), strict=True
    ):
        norms, bounds = norm_and_bound(nature(seed=0), DefensivePredictor())
        undefended, _ = norm_and_bound(nature(seed=0), ConstantPredictor())
        axes.loglog(n, undefended, color="tab:orange", label="always forecasting 0")
        axes.loglog(n, norms, color="tab:blue", linewidth=3, alpha=0.6, label="K29")
        axes.loglog(n, bounds, "k--", linewidth=1, label="K29's bound")
        axes.set(title=title, xlabel="round")
        print(
            f"{title}: K29 ends at {norms[-1]:.1f}, its bound at {bounds[-1]:.1f}, forecasting "
            f"0 at {undefended[-1]:,.0f}; the largest norm / bound is {max(norms / bounds):.3f}"
        )
    figure.axes[0].set_ylabel("|w|")
    figure.axes[0].legend(frameon=False)
    figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "weight_norm.png", dpi=90)
