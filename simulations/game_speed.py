"""What a stepped K29 round costs: beside river's linear jackknife, for a quantile, late in a game,
and beside an older checkout if its path is the argument.

Contenders take turns on the same rows and each keeps its best turn, so a busy machine slows
them alike. The times are the processor's.
"""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from benchmark.timing import linear_jackknife, seconds, steps

import streamcp
from streamcp.game import DefensivePredictor, Game, KernelSceptic, ReplayNature
from streamcp.kernels import Poly

TURNS, ROWS = 40, 500
SERVE = "--serve"

Pairs = list[tuple[np.ndarray, float]]
Turn = Callable[[], float]  # It plays ROWS rounds, and gives their seconds.


def examples(width: int) -> Pairs:
    generator = np.random.default_rng(0)
    X = generator.normal(0, width**-0.5, (20 * ROWS, width))
    y = np.clip(0.4 * X.sum(axis=1) + generator.normal(0, 0.15, len(X)), -1, 1)
    return list(zip(X, y.tolist(), strict=True))


def k29(pairs: Pairs, head_start: int = 0, **claim: float) -> Turn:
    players = ReplayNature(cycle(pairs)), DefensivePredictor(), KernelSceptic(Poly(1, 3))
    game = Game(*players, **claim)
    deque(game.rounds(head_start), maxlen=0)

    def play() -> None:
        for _ in range(6 * ROWS):  # Five moves and the settlement make a round.
            game.step()

    return lambda: seconds(play, time.process_time)


def jackknife(pairs: Pairs) -> Turn:
    rows = cycle([(dict(enumerate(x.tolist())), y) for x, y in pairs])
    model = linear_jackknife()
    return lambda: seconds(lambda: steps(model, islice(rows, ROWS)), time.process_time)


@contextmanager
def in_checkout(checkout: Path) -> Iterator[Turn]:
    """The mean's game on 8 features, in a process that imports streamcp from there."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__, SERVE], env=environment, **pipes) as process:

        def turn() -> float:
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield turn


def report(name: str, first: Turn, second: Turn) -> None:
    ours, theirs = np.min([(first(), second()) for _ in range(TURNS)], axis=0) / ROWS * 1e6
    print(f"| {name} | {ours:.1f} µs | {theirs:.1f} µs | {ours / theirs:.2f} |")


def main(older: Path | None) -> None:
    print("| Comparison | First | Second | Ratio |\n|---|--:|--:|--:|")
    for width in (4, 8, 30, 115):
        pairs = examples(width)
        report(f"a round against river's step, {width} features", k29(pairs), jackknife(pairs))
    pairs = examples(8)
    report(
        "a round of the 0.9 quantile against one of the mean", k29(pairs, quantile=0.9), k29(pairs)
    )
    late = k29(pairs, head_start=1_000_000)
    report("round 1,000,000 against round 1,000", late, lambda: k29(pairs, head_start=1000)())
    if older:
        with in_checkout(Path(streamcp.__file__).parents[1]) as new, in_checkout(older) as old:
            report("a round of the mean against the older release's", new, old)


if __name__ == "__main__":
    if sys.argv[1:] == [SERVE]:
        turn = k29(examples(8))
        for _ in sys.stdin:
            print(turn(), flush=True)
    else:
        main(Path(sys.argv[1]) if sys.argv[1:] else None)
