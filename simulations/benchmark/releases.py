"""This release beside an older one, in turns. Each has its own environment and its own processes.

As a script it is such a process: for each name of a job that it reads, it prints what that cost.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from job import COMMAND, DAILY, QUANTILES, run
from series import days
from timing import BOUNDS, seconds, steps, synthetic

from streamcp.files import save
from streamcp.online import AdaptiveConformalRegressor, backtest

N_SERIES, N_DAYS, N_TIMED_DAYS, N_OPEN_DAYS = 10, 365, 5, 75
# As the installed command starts. `COMMAND` also imports pandas and river, to measure the memory.
FORECAST = "import sys; from streamcp.terminal import main; sys.exit(main())"
# Each job's unit, how many turns it takes, and which figure of them is shown.
JOBS = {
    "A step, 8 features": ("µs", 100, lambda costs: min(costs[3:])),  # First the windows fill.
    "A step with trees": ("µs", 8, lambda costs: np.mean(costs[1:])),
    "A step with a time and a series": ("µs", 10, lambda costs: min(costs[3:])),
    "`backtest` of half a year, with trees": ("s", 3, min),
    "`backtest` of half a year, without": ("s", 3, min),
    "A saved open round": ("bytes", 1, min),
}


def table(released: Path) -> Iterator[list[str]]:
    """`released` is the Python of an environment with the older release and pandas."""
    yield ["Job", "streamcp", "The older release", "Ratio"]
    pythons = sys.executable, str(released.absolute())
    with ExitStack() as stack:
        workers = [stack.enter_context(_worker(python)) for python in pythons]
        for name, (unit, n_turns, summary) in JOBS.items():
            turns = [[worker(name) for worker in workers] for _ in range(n_turns)]
            yield _compared(name, unit, *map(summary, zip(*turns, strict=True)))
    with tempfile.TemporaryDirectory() as folder:
        yield from _commands(pythons, Path(folder))
        yield from _forecasts(pythons, Path(folder))


def _forecasts(pythons: tuple[str, str], folder: Path) -> Iterator[list[str]]:
    """The processor's time for twelve years of months, with an empty cache and then with a full."""
    months = pd.date_range("2010-01-01", periods=144, freq="MS")
    noise = np.random.default_rng(0).normal(size=len(months))
    steps = np.arange(len(months))
    sales = 100 * np.exp(steps / 100 + 0.2 * np.sin(steps * np.pi / 6) + 0.03 * noise)
    rows = folder / "months.csv"
    pd.DataFrame({"month": months, "sales": sales.round()}).to_csv(rows, index=False)
    arguments = f"forecast {rows} --target sales --time month --horizon 12"
    caches = {python: tempfile.mkdtemp(dir=folder) for python in pythons}

    def timed(python: str) -> float:
        variables = {"NUMBA_CACHE_DIR": caches[python]}
        environment = os.environ | variables
        command = [python, "-c", FORECAST, *arguments.split()]
        start = time_of_children()
        subprocess.run(command, check=True, capture_output=True, cwd=folder, env=environment)
        return time_of_children() - start

    first, *later = ([timed(python) for python in pythons] for _ in range(6))
    yield _compared("The first `forecast` of one series", "s", *first)
    yield _compared("A later `forecast` of it", "s", *np.median(later, axis=0))


def time_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _commands(pythons: tuple[str, str], folder: Path) -> Iterator[list[str]]:
    frames, rows = _shops(N_DAYS + N_TIMED_DAYS), folder / "rows.csv"

    def timed(name: str, frame: pd.DataFrame, options: str, is_cold: bool = False) -> list[float]:
        """`options` may have a place for the number of the release."""
        frame.to_csv(rows, index=False)
        times = []
        for k, python in enumerate(pythons):
            cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if is_cold else {}
            arguments = f"{name} {rows} {QUANTILES} {options.format(k)}"
            times.append(run(COMMAND, arguments, python, **cache)[0])
        return times

    few = pd.concat(frames[:4]).iloc[::24]
    turns = [timed("predict", few, DAILY, is_cold=True) for _ in range(2)]
    yield _compared(f"The first `predict`, of {len(few)} rows", "s", *np.min(turns, axis=0))

    state = f"--state {folder}/{{}}.state"
    timed("predict", pd.concat(frames[:N_DAYS]), f"{DAILY} {state}")
    lacking = {"predict": "sales", "learn": "price"}
    turns = [
        [timed(name, frame.drop(columns=column), state) for name, column in lacking.items()]
        for frame in frames[N_DAYS:]
    ]
    for name, times in zip(lacking, np.median(turns, axis=0), strict=True):
        yield _compared(f"A day's `{name}` on a year's state", "s", *times)


def _compared(job: str, unit: str, ours: float, theirs: float) -> list[str]:
    costs = (f"{cost:,.{0 if cost >= 100 else 1}f} {unit}" for cost in (ours, theirs))
    return [job, *costs, f"{ours / theirs:.2f}"]


@contextmanager
def _worker(python: str) -> Iterator[Callable[[str], float]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, __file__], **pipes) as child:
        if child.stdout.readline().strip() != "ready":
            raise SystemExit(f"streamcp could not be imported by {python}")

        def turn(name: str) -> float:
            print(name, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield turn


def _shops(n_days: int) -> list[pd.DataFrame]:
    return [frame.assign(sales=labels.round(3)) for frame, labels in days(N_SERIES, n_days)]


def _of_shops(**options: object) -> AdaptiveConformalRegressor:
    return AdaptiveConformalRegressor((0, math.inf), time="at", series="shop", **options)


def _steps(forest: bool) -> Iterator[float]:
    model = AdaptiveConformalRegressor(BOUNDS, forest=forest)
    for seed in count():
        yield seconds(partial(steps, model, synthetic(1000, 8, seed))) * 1e3


def _steps_with_a_time() -> Iterator[float]:
    model = _of_shops()
    for frame, labels in days(N_SERIES, N_DAYS):
        pairs = list(zip(frame.to_dict("records"), labels.tolist(), strict=True))
        yield seconds(partial(steps, model, pairs)) / len(pairs) * 1e6


def _backtests(forest: bool) -> Iterator[float]:
    history = pd.concat(_shops(N_DAYS // 2), ignore_index=True)
    replay = partial(backtest, labels="sales", every="1d", quantiles=[0.1, 0.9])
    replay(_of_shops(forest=forest), history[:2400])  # So that compiling is not timed.
    while True:
        yield seconds(partial(replay, _of_shops(forest=forest), history), time.process_time)


def _open_rounds() -> Iterator[float]:
    frames, sizes = _shops(10 + N_OPEN_DAYS), []
    past, ahead = pd.concat(frames[:10]), pd.concat(frames[10:]).drop(columns="sales")
    model = _of_shops(forest=True, max_open_rounds=len(ahead))
    model.learn_many(past.drop(columns="sales"), past["sales"])
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            save(model, path := Path(folder, "model"))
            sizes.append(path.stat().st_size)
            model.predict_distribution_many(ahead, ids=range(len(ahead)))
    yield (sizes[1] - sizes[0]) / len(ahead)


if __name__ == "__main__":
    print("ready", flush=True)
    stepping = _steps(False), _steps(True), _steps_with_a_time()
    costs = (*stepping, _backtests(True), _backtests(False), _open_rounds())
    jobs = dict(zip(JOBS, costs, strict=True))
    for line in sys.stdin:
        print(next(jobs[line.strip()]), flush=True)
