"""How many frames a second the live view can draw, and whether its memory grows with the run.

A frame is timed as the view makes it while a game runs at its greatest speed: the moves since the
last frame, the page, and all its text in colour. The times are the processor's. A watched job is
recorded first, on a synthetic table, and its events are shown over and over.
"""

import gc
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from recording import Recording
from rich.console import Console
from rich.live import Live

from streamcp.experiments.staging import stage
from streamcp.kernels import Poly
from streamcp.terminal.play.view.pages import game_page
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.page import Page
from streamcp.terminal.view.screen import Screen
from streamcp.terminal.view.timeline import SceneTimeline
from streamcp.terminal.view.viewer import MOVING_SECONDS, SPEEDS
from streamcp.terminal.watch.pages import Pages
from streamcp.terminal.watch.scene import ReplayScene

SIZES = (80, 24), (200, 60)
MOVES_PER_FRAME = SPEEDS[-1] // 30 + 1
N_FRAMES = 60
# Each game's Nature, Predictor, Sceptic and options, and the moves that are made before the timing.
GAMES = {
    "The default game": ("cohort", "defensive", "kernel", {"n_train": 600}, 0),
    "Test examples": ("linear", "defensive", "kernel", {"n_test": 10_000}, 3200),
    "A quantile": ("linear", "defensive", "kernel", {"n_train": 5000, "quantile": 0.9}, 6000),
    "Two Sceptics": ("nonlinear", "defensive", "kernel+star", {"n_train": 5000}, 6000),
    "The adaptive model": ("adversary", "adaptive", "kernel", {"n_train": 5000}, 6000),
}
# Each job's command, its numbers of series and of days, and its options.
JOBS = {
    "A validation of one series": ("forecast", 1, 400, "--time day --horizon 28 --validate 60"),
    "A validation of 1,000 series": ("forecast", 1000, 70, "--time day --horizon 14 --validate 8"),
    "`predict` row by row": ("predict", 1, 1000, "--bounds 0 200 --drop day --delay 5"),
    "`predict` on 50 series": ("predict", 50, 140, "--bounds 0 200 --time day --every 1w"),
}


def timeline_of(nature: str, predictor: str, sceptic: str, options: dict) -> SceneTimeline:
    players = ((name, name) for name in (nature, predictor, sceptic))
    setup, events = stage(*players, kernel=Poly(1, 3), **options)
    return SceneTimeline(GameScene.opening(setup, events.rows), events)


def recorded(command: str, n_series: int, n_days: int, options: str) -> Recording:
    days = np.datetime64("2030-01-01") + np.arange(n_days)
    weekly = 100 + 20 * np.sin(2 * np.pi * np.arange(n_days) / 7)
    sales = weekly[:, np.newaxis] + np.random.default_rng(0).normal(0, 5, (n_days, n_series))
    lines = [f"{days[day]},s{shop},{sold:.1f}" for (day, shop), sold in np.ndenumerate(sales)]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "sales.csv")
        table.write_text("\n".join(["day,shop,sales", *lines]), encoding="utf-8")
        shops = "--series" if n_series > 1 else "--drop"
        return Recording(command, str(table), "--target", "sales", shops, "shop", *options.split())


def replayed(recording: Recording) -> SceneTimeline:
    return SceneTimeline(ReplayScene.opening(recording.opening.subject), cycle(recording.events))


def advance(timeline: SceneTimeline, n_moves: int) -> None:
    for _ in range(n_moves):
        timeline.forward()


def frames_per_second(
    timeline: SceneTimeline, describe: Callable[[Any], Page], width: int, height: int
) -> float:
    """From the median frame. Like the view, it stops making moves when their time is up."""
    console = Console(file=io.StringIO(), force_terminal=True, width=width, height=height)
    times = []
    with Live(console=console, screen=True, auto_refresh=False, redirect_stdout=False) as live:
        for _ in range(N_FRAMES):
            start = time.process_time()
            for _ in range(MOVES_PER_FRAME):
                timeline.forward()
                if time.process_time() > start + MOVING_SECONDS:
                    break
            live.update(Screen(describe(timeline.scene)), refresh=True)
            times.append(time.process_time() - start)
    return 1 / np.median(times)


def megabytes_held(n_rounds: tuple[int, ...]) -> list[float]:
    """What the adaptive model's game and its timeline hold after each of these rounds."""
    timeline = timeline_of("linear", "adaptive", "kernel+star", {"n_train": n_rounds[-1]})
    advance(timeline, 600)
    tracemalloc.start()
    held = []
    for n in n_rounds:
        advance(timeline, 6 * (n - timeline.latest.tally.n_rounds))
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0] / 1e6)
    tracemalloc.stop()
    return held


def megabytes_watched(recording: Recording, n_moves: tuple[int, ...]) -> list[float]:
    """What the timeline of a watched job holds after each of these moves."""
    tracemalloc.start()
    timeline = replayed(recording)
    held = []
    for n in n_moves:
        advance(timeline, n - timeline.latest.n_moves)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0] / 1e6)
    tracemalloc.stop()
    return held


if __name__ == "__main__":
    print("| Frames a second |", " | ".join(f"{w}×{h}" for w, h in SIZES), "|\n|---|--:|--:|")
    for name, (*game, head_start) in GAMES.items():
        rates = []
        for size in SIZES:
            advance(timeline := timeline_of(*game), head_start)
            rates.append(f"{frames_per_second(timeline, game_page, *size):.0f}")
        print(f"| {name} |", " | ".join(rates), "|")
    recordings = {name: recorded(*job) for name, job in JOBS.items()}
    for name, recording in recordings.items():
        advance(timeline := replayed(recording), 2000)
        rates = [f"{frames_per_second(timeline, Pages().describe, *size):.0f}" for size in SIZES]
        print(f"| {name} |", " | ".join(rates), "|")
    moves = 4000, 8000, 32_000
    watched = megabytes_watched(recordings["`predict` on 50 series"], moves)
    for n, held in zip(moves, watched, strict=True):
        print(f"After {n:,} moves of `predict` on 50 series, the view holds {held:.1f} MB")
    rounds = 2000, 4000, 16_000  # The curves' samples are as full after each.
    for n, held in zip(rounds, megabytes_held(rounds), strict=True):
        print(f"After {n:,} rounds, the game and the view hold {held:.1f} MB")
