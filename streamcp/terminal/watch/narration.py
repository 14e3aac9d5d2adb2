"""A sentence on the last move of a job."""

import numpy as np

from streamcp.terminal.figures import percent
from streamcp.terminal.view.frames import cut
from streamcp.terminal.watch.events import Arrival, Background, Issue
from streamcp.terminal.watch.scene import ReplayScene
from streamcp.terminal.watch.wording import counted, number


def sentence(scene: ReplayScene, is_over: bool) -> str:
    move = scene.move
    if is_over:
        return _ending(scene)
    if move.kind is Background:
        labels = "The model knows the labels"
        return f"{labels}{_whose(scene)} up to {scene.subject.clock.text(move.last)}."
    if move.kind is Issue:
        return _issue(scene)
    if move.kind is Arrival:
        return _alarm(scene) + _arrival(scene)
    return "Nothing has been forecast yet."


def _ending(scene: ReplayScene) -> str:
    if not scene.n_judged:
        return "That was all, and no forecast was scored. Press q for the summary."
    return (
        f"That was all. Of {counted(scene.n_judged, 'interval')}, "
        f"{scene.n_covered / scene.n_judged:.1%} held their labels, at a level of "
        f"{percent(scene.subject.level)}. Press q for the summary."
    )


def _issue(scene: ReplayScene) -> str:
    n_points = scene.move.n_points
    if not n_points:
        return "No label follows this origin within the horizon, so nothing is forecast."
    if n_points > 1:
        forecasts = f"{n_points:,} forecasts{_whose(scene)} are issued for {_when(scene)}"
        return f"{forecasts}. The model has seen none of their labels."
    point = scene.forecasts.latest(scene.n_moves, 1)
    if not len(point):
        return f"A forecast is issued for {_when(scene)}."
    return (
        f"The forecast{_whose(scene, point)} for {_when(scene)} is {_figure(point, 'forecast')}, "
        f"with an interval of {_interval(point)}."
    )


def _arrival(scene: ReplayScene) -> str:
    move = scene.move
    point = scene.labels.latest(scene.n_moves, 1)
    if move.n_points > 1 or not len(point):
        outside = f"{move.n_missed:,} fell outside" if move.n_missed else "all fell inside"
        labels = f"{counted(move.n_points, 'label')}{_whose(scene)}"
        return f"Of {labels} for {_when(scene)}, {outside} the intervals."
    return (
        f"The label{_whose(scene, point)} for {_when(scene)} is {_figure(point, 'label')}, "
        f"{'outside' if move.n_missed else 'inside'} the interval of {_interval(point)}."
    )


def _alarm(scene: ReplayScene) -> str:
    n_alarms = scene.move.n_alarms
    if not n_alarms:
        return ""
    if scene.n_series == 1:
        return "An alarm rings: the errors have grown. "
    others = f" and {n_alarms - 1:,} more" if n_alarms > 1 else ""
    return f"An alarm rings for {cut(scene.subject.names[scene.alarms[0].code], 30)}{others}. "


def _whose(scene: ReplayScene, point: np.ndarray | None = None) -> str:
    if scene.n_series == 1:
        return ""
    if point is None:
        return f" of {scene.move.n_series:,} series"
    return f" of {cut(scene.subject.names[point['code'].item()], 30)}"


def _when(scene: ReplayScene) -> str:
    move = scene.move
    return scene.subject.clock.span(move.first, move.last)


def _interval(point: np.ndarray) -> str:
    return f"{_figure(point, 'lower')} to {_figure(point, 'upper')}"


def _figure(point: np.ndarray, name: str) -> str:
    return number(point[name].item(), point["upper"].item() - point["lower"].item())
