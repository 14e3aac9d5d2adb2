"""How many frames a second the live view can draw, and whether its memory grows with the game.

A frame is timed as the view makes it while a game runs at its greatest speed: the moves since the
last frame, the page, and all its text in colour. The times are the processor's.
"""

import gc
import io
import time
import tracemalloc

import numpy as np
from rich.console import Console
from rich.live import Live

from streamcp.experiments.staging import stage
from streamcp.kernels import Poly
from streamcp.terminal.play.view.pages import game_page
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.screen import Screen
from streamcp.terminal.view.timeline import SceneTimeline
from streamcp.terminal.view.viewer import SPEEDS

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


def timeline_of(nature: str, predictor: str, sceptic: str, options: dict) -> SceneTimeline:
    players = ((name, name) for name in (nature, predictor, sceptic))
    setup, events = stage(*players, kernel=Poly(1, 3), **options)
    return SceneTimeline(GameScene.opening(setup, events.rows), events)


def advance(timeline: SceneTimeline, n_moves: int) -> None:
    for _ in range(n_moves):
        timeline.forward()


def frames_per_second(timeline: SceneTimeline, width: int, height: int) -> float:
    """From the median frame."""
    console = Console(file=io.StringIO(), force_terminal=True, width=width, height=height)
    times = []
    with Live(console=console, screen=True, auto_refresh=False, redirect_stdout=False) as live:
        for _ in range(N_FRAMES):
            start = time.process_time()
            advance(timeline, MOVES_PER_FRAME)
            live.update(Screen(game_page(timeline.scene)), refresh=True)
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


if __name__ == "__main__":
    print("| Frames a second |", " | ".join(f"{w}×{h}" for w, h in SIZES), "|\n|---|--:|--:|")
    for name, (*game, head_start) in GAMES.items():
        rates = []
        for size in SIZES:
            advance(timeline := timeline_of(*game), head_start)
            rates.append(f"{frames_per_second(timeline, *size):.0f}")
        print(f"| {name} |", " | ".join(rates), "|")
    rounds = 2000, 4000, 16_000  # The curves' samples are as full after each.
    for n, held in zip(rounds, megabytes_held(rounds), strict=True):
        print(f"After {n:,} rounds, the game and the view hold {held:.1f} MB")
