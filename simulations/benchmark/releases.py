"""The default step of two checkouts, in turns. A process can import only one, so each has its own.

As a script it is such a process: for each seed that it reads, it times a turn.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from timing import BOUNDS, seconds, steps, synthetic

import streamcp
from streamcp.online import AdaptiveConformalRegressor

TURN, WIDTH = 1000, 8
CURRENT = Path(streamcp.__file__).resolve().parents[1]


@contextmanager
def turns_of(checkout: Path) -> Iterator[Callable[[int], float]]:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], env=environment, **pipes) as child:
        if child.stdout.readline().strip() != str(checkout.resolve()):
            raise SystemExit(f"streamcp could not be imported from {checkout}")

        def turn(seed: int) -> float:
            print(seed, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield turn


if __name__ == "__main__":
    print(CURRENT, flush=True)
    model = AdaptiveConformalRegressor(BOUNDS)
    for line in sys.stdin:
        print(seconds(partial(steps, model, synthetic(TURN, WIDTH, int(line)))), flush=True)
