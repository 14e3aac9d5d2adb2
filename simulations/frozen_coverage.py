"""What drift does to the coverage of a frozen snapshot's 90% sets."""

import numpy as np

from streamcp.conformal import InductiveConformal
from streamcp.game import (
    DefensivePredictor,
    Game,
    KernelSceptic,
    SyntheticNature,
)

H, M, BLOCK, N_BLOCKS, N_SEEDS = 500, 99, 200, 5, 100
START = H + M + BLOCK
DRIFTS = {
    "none": {},
    f"gradual, over test rows {BLOCK + 1} to {4 * BLOCK}": {
        "drift_at": START,
        "drift_over": 3 * BLOCK,
    },
    f"abrupt, after test row {BLOCK}": {"drift_at": START},
}


def coverage_by_block(nature: SyntheticNature) -> np.ndarray:
    game = Game(nature, DefensivePredictor(), KernelSceptic())
    game.play(H)
    snapshot = game.snapshot()
    later = game.play(M + BLOCK * N_BLOCKS)
    X, y = np.array([round.x for round in later]), np.array([[round.label] for round in later])
    icp = InductiveConformal(snapshot, X[:M], y[:M])
    return icp.grid_sets(X[M:], y[M:], 0.9).reshape(N_BLOCKS, BLOCK).mean(axis=1)


if __name__ == "__main__":
    blocks = [f"{BLOCK * k + 1}–{BLOCK * (k + 1)}" for k in range(N_BLOCKS)]
    print("| Drift |", " | ".join(blocks), "|\n|---|" + "--:|" * N_BLOCKS)
    for name, drift in DRIFTS.items():
        runs = [coverage_by_block(SyntheticNature(seed=seed, **drift)) for seed in range(N_SEEDS)]
        means, errors = np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1) / N_SEEDS**0.5
        cells = (f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means, errors, strict=True))
        print(f"| {name} |", " | ".join(cells), "|")
