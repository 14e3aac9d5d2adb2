"""The daily job's commands on synthetic shops, each in a process of its own. It needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from series import days

N_SERIES, N_DAYS, N_TIMED_DAYS = 10, 365, 5
DAILY = "--target sales --bounds 0 inf --time at --series shop --every 1d --delay 1d"
QUANTILES = "--quantiles 0.1,0.5,0.9"

_PEAK = "from series import peak_megabytes; print(peak_megabytes(), file=sys.stderr)"
COMMAND = f"import sys; from streamcp.terminal import main; assert main() == 0; {_PEAK}"
BACKTEST = f"""
import sys, pandas
from streamcp.online import AdaptiveConformalRegressor, backtest
model = AdaptiveConformalRegressor((0, float("inf")), time="at", series="shop")
frame = pandas.read_csv(sys.argv[1], parse_dates=["at"])
backtest(model, frame, "sales", every="1d", delay="1d", quantiles=[0.1, 0.5, 0.9])
{_PEAK}
"""


def run(
    program: str, arguments: str, python: str = sys.executable, **variables: str
) -> tuple[float, float]:
    """The seconds from start to exit, and the peak of memory in megabytes."""
    command, start = [python, "-c", program, *arguments.split()], time.perf_counter()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    folder, environment = Path(__file__).parent, os.environ | variables
    result = subprocess.run(command, check=True, cwd=folder, env=environment, **pipes)
    return time.perf_counter() - start, float(result.stderr.split()[-1])


def table() -> Iterator[list[str]]:
    frames = [f.assign(sales=y.round(3)) for f, y in days(N_SERIES, 3 * N_DAYS)]
    yield ["Job", "Time", "Peak memory"]
    with tempfile.TemporaryDirectory() as folder:
        rows, state = Path(folder, "rows.csv"), Path(folder, "state")

        def command(name: str, frame: pd.DataFrame, options: str = "") -> tuple[float, float]:
            frame.to_csv(rows, index=False)
            return run(COMMAND, f"{name} {rows} {options}")

        command("predict", pd.concat(frames[:10]), DAILY)  # So that compiling is not timed.
        history = pd.concat(frames[:N_DAYS])
        history.to_csv(rows, index=False)
        replay = f"predict {rows} {DAILY} {QUANTILES} --state {state}"
        with ThreadPoolExecutor(2) as pool:  # Side by side, so that other load slows both alike.
            results = pool.map(run, [COMMAND, BACKTEST], [replay, str(rows)])
        (ours, peak), (theirs, their_peak) = results
        yield [
            f"`backtest` on a year, {len(history):,} rows",
            f"{theirs:.0f} s",
            f"{their_peak:.0f} MB",
        ]
        yield [
            "`predict` on the same",
            f"{ours:.0f} s, or {ours / theirs:.2f} of that",
            f"{peak:.0f} MB",
        ]

        daily: dict[str, list[tuple[float, float]]] = {"predict": [], "learn": []}
        for frame in frames[N_DAYS : N_DAYS + N_TIMED_DAYS]:
            for name, lacking in (("predict", "sales"), ("learn", "price")):
                options = f"{QUANTILES} --state {state}"
                daily[name].append(command(name, frame.drop(columns=lacking), options))
        for name, runs in daily.items():
            times, peaks = (sorted(values) for values in zip(*runs, strict=True))
            spent = f"{times[len(times) // 2]:.1f} s; at most {times[-1]:.1f} s"
            yield [f"A day's `{name}`, {len(frame)} rows", spent, f"{peaks[-1]:.0f} MB"]
        spent, peak = run(COMMAND, f"report --state {state}")
        size = state.stat().st_size / 1e6
        yield [f"`report` on that state, of {size:.0f} MB", f"{spent:.1f} s", f"{peak:.0f} MB"]

        for n_days in (450, len(frames)):  # Both are past the ids that are remembered.
            history = pd.concat(frames[:n_days])
            spent, peak = command("predict", history, f"{DAILY} --no-forest")
            yield [
                f"`predict --no-forest`, {len(history):,} rows",
                f"{spent:.0f} s",
                f"{peak:.0f} MB",
            ]
