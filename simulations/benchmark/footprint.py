"""The memory that a model holds, and how long the first run compiles."""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from timing import BOUNDS, learning, linear_jackknife, pipeline, seconds, steps, synthetic

from streamcp.online import AdaptiveConformalRegressor

N_ROWS = 1200  # Enough to fill the windows of scores.


def megabytes(make: Callable[[], Any], run: Callable[..., None], width: int) -> float:
    """What a copy of the trained model allocates. Tracing the pass itself would take minutes."""
    run(model := make(), synthetic(N_ROWS, width))
    pickle.loads(saved := pickle.dumps(model))  # Whatever is loaded only once is not counted.
    tracemalloc.start()
    _alive = pickle.loads(saved)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / 1e6


def compile_seconds() -> float:
    """A run with an empty cache, less the same run once more."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        command = [sys.executable, Path(__file__)]
        run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        return seconds(run) - seconds(run)


def rows() -> Iterator[list[str]]:
    ours = megabytes(partial(AdaptiveConformalRegressor, BOUNDS), steps, 1000)
    theirs = megabytes(linear_jackknife, steps, 1000)
    yield ["Memory, 1,000 features", f"{ours:.2f} MB", f"{theirs:.2f} MB", f"{ours / theirs:.1f}"]
    for width in (8, 1000):
        added = megabytes(_wrapper, steps, width) - megabytes(pipeline, learning, width)
        yield [f"Memory that a wrapper adds, {width:,} features", f"{added:.2f} MB", "", ""]
    yield ["Compiling, on the first run", f"{compile_seconds():.0f} s", "", ""]


def _wrapper() -> AdaptiveConformalRegressor:
    return AdaptiveConformalRegressor(BOUNDS, regressor=pipeline())


if __name__ == "__main__":
    steps(AdaptiveConformalRegressor(BOUNDS), synthetic(N_ROWS, 8))
