"""What a stepped K29 round costs, beside a step of river's linear jackknife and late in a game.

Contenders take turns on the same rows and each keeps its best turn, so a busy machine slows
them alike.
"""

from collections import deque
from collections.abc import Callable
from itertools import cycle, islice

import numpy as np
from benchmark.timing import linear_jackknife, seconds, steps

from streamcp.game import DefensivePredictor, Game, KernelSceptic, ReplayNature
from streamcp.kernels import Poly

TURNS, ROWS = 40, 500

Pairs = list[tuple[np.ndarray, float]]
Turn = Callable[[], None]


def examples(width: int) -> Pairs:
    generator = np.random.default_rng(0)
    X = generator.normal(0, width**-0.5, (20 * ROWS, width))
    y = np.clip(0.4 * X.sum(axis=1) + generator.normal(0, 0.15, len(X)), -1, 1)
    return list(zip(X, y.tolist(), strict=True))


def k29(pairs: Pairs, head_start: int = 0) -> Turn:
    game = Game(ReplayNature(cycle(pairs)), DefensivePredictor(), KernelSceptic(Poly(1, 3)))
    deque(game.rounds(head_start), maxlen=0)

    def turn() -> None:
        for _ in range(6 * ROWS):  # Five moves and the settlement make a round.
            game.step()

    return turn


def jackknife(pairs: Pairs) -> Turn:
    rows = cycle([(dict(enumerate(x.tolist())), y) for x, y in pairs])
    model = linear_jackknife()
    return lambda: steps(model, islice(rows, ROWS))


def report(name: str, ours: Callable[[], Turn], theirs: Callable[[], Turn]) -> None:
    """`ours` and `theirs` give the contender for each turn."""
    times = [(seconds(ours()), seconds(theirs())) for _ in range(TURNS)]
    first, second = np.min(times, axis=0) / ROWS * 1e6
    print(f"| {name} | {first:.1f} µs | {second:.1f} µs | {first / second:.2f} |")


def against_river(width: int) -> None:
    game, peer = k29(examples(width)), jackknife(examples(width))
    report(f"a round against river's step, {width} features", lambda: game, lambda: peer)


if __name__ == "__main__":
    print("| Comparison | First | Second | Ratio |\n|---|--:|--:|--:|")
    for width in (4, 8, 30, 115):
        against_river(width)
    pairs = examples(8)
    old = k29(pairs, head_start=1_000_000)
    report("round 1,000,000 against round 1,000", lambda: old, lambda: k29(pairs, 1000))
