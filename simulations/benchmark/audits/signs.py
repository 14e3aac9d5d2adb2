"""Whether the first finding has the sign of a fault that was planted in synthetic rounds."""

from collections.abc import Callable, Iterator

import numpy as np

from streamcp.audit import Finding, Verdict, audit

N_ROUNDS, N_RUNS = 8000, 100
ROUNDS = np.arange(N_ROUNDS)
EARLY = ROUNDS < 500

# From a feature to what the true chance has more than the forecast, and the rounds of the fault.
Fault = Callable[[np.ndarray], np.ndarray]
FAULTS: dict[str, Fault] = {
    "0.15 too low for 500 rounds, then 0.015 too high": lambda x: np.where(EARLY, 0.15, -0.015),
    "0.3 too high for 100 rounds, then 0.01 too low": lambda x: np.where(ROUNDS < 100, -0.3, 0.01),
    "0.15 too high in the middle 500, else 0.015 too low": lambda x: np.where(
        abs(ROUNDS - 4000) < 250, -0.15, 0.015
    ),
    "0.2 too low in the last 500, else 0.015 too high": lambda x: np.where(
        EARLY[::-1], 0.2, -0.015
    ),
    "A feature worth ±0.2 for 500 rounds, then ∓0.02": lambda x: (
        np.sign(x) * np.where(EARLY, 0.2, -0.02)
    ),
    "0.2 too low in every seventh round": lambda x: 0.2 * (ROUNDS % 7 == 3),
    "0.04 too high throughout": lambda x: np.full(N_ROUNDS, -0.04),
}


def audited(fault: Fault, seed: int, is_constant: bool = False) -> tuple[Verdict, np.ndarray]:
    """The verdict, and the feature."""
    random = np.random.default_rng(seed)
    x, p = random.normal(size=N_ROUNDS), random.uniform(0.35, 0.65, N_ROUNDS)
    p = np.full(N_ROUNDS, 0.5) if is_constant else p
    return audit(p, random.random(N_ROUNDS) < p + fault(x), features=x), x


def has_the_sign(finding: Finding, fault: Fault, x: np.ndarray) -> bool:
    """That of the greatest planted error, among the feature's values that the finding names."""
    is_named = (finding.low <= x) & (x <= finding.high) if finding.sceptic == "feature" else x == x
    planted = fault(x)[is_named]
    worst = planted[np.abs(planted) == np.abs(planted).max()].mean()
    return worst * (1 if finding.direction == "too low" else -1) > 0


def table() -> Iterator[list[str]]:
    yield ["Fault", "Found at 5%", "Of those, with the right sign"]
    for name, fault in FAULTS.items():
        runs = (audited(fault, seed, is_constant=seed % 2 == 0) for seed in range(N_RUNS))
        signs = [has_the_sign(v.findings[0], fault, x) for v, x in runs if v.findings]
        yield [name, f"{len(signs) / N_RUNS:.0%}", f"{np.mean(signs):.0%}"]
