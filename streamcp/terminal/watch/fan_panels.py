"""The panels of one series: its history and its fans, and its latest labels in figures."""

from functools import partial

import numpy as np
from rich.console import RenderableType
from rich.panel import Panel
from rich.text import Text

from streamcp._numerics.arrays import Floats
from streamcp.terminal.canvas import Band, Curve, Mark
from streamcp.terminal.chart import GUTTER, Chart
from streamcp.terminal.figures import percent
from streamcp.terminal.view.frames import Fitted, Lines, aligned, cut, framed, note
from streamcp.terminal.view.palette import (
    CONFORMAL,
    FORECAST_MARK,
    LABEL_MARK,
    MISS,
    MISS_MARK,
    NATURE,
    PREDICTOR,
    QUIET,
)
from streamcp.terminal.watch.events import are_missed
from streamcp.terminal.watch.scene import ReplayScene
from streamcp.terminal.watch.wording import JobClock, number

MAX_POINTS = 2000  # Of a chart.
MAX_FORECASTS = 50_000  # Of one series. An earlier fan is looked for among so many.
LARGEST = 1e100  # A chart draws a larger value at this height.
ALARM_MARK = "!"


def fan_panel(scene: ReplayScene, code: int) -> Panel:
    """The labels so far, each in the last forecast for it, and the forecasts that still wait."""
    title = "History and forecasts"
    if scene.n_series > 1:
        title += f" of series {cut(scene.subject.names[code], 40)}"
    labels, _ = scene.labels.of_series(code, scene.n_moves, MAX_POINTS)
    forecasts, moves = scene.forecasts.of_series(code, scene.n_moves, MAX_POINTS)
    points = _latest_by_place(np.concatenate([forecasts, labels]))
    if not len(points):
        return framed(title, note("Nothing to show yet."))
    n_in_fan = int((moves == moves[-1]).sum()) if len(moves) else 0
    n_waiting = int((points["time"] > labels["time"].max(initial=-np.inf)).sum())

    def chart(width: int, height: int) -> Chart:
        n_shown = max((width - GUTTER - 1) // 2, 3 * n_in_fan, n_waiting * 5 // 4, 1)
        return _chart(points[-n_shown:], n_shown, scene.subject.clock, width)

    return framed(title, Fitted(chart), _legend(scene))


def earlier_fan_panel(scene: ReplayScene, code: int) -> Panel:
    """The oldest fan that reaches the latest label, with the labels that have fallen into it."""
    labels, _ = scene.labels.of_series(code, scene.n_moves, MAX_POINTS)
    forecasts, moves = scene.forecasts.of_series(code, scene.n_moves, MAX_FORECASTS)
    reaching = moves[forecasts["time"] >= labels["time"].max(initial=-np.inf)]
    if not len(reaching):
        return framed("An earlier fan", note("No fan is open."))
    fan = forecasts[moves == reaching[0]]
    known = dict(zip(labels["time"].tolist(), labels["label"].tolist(), strict=True))
    fan["label"] = [known.get(time, np.nan) for time in fan["time"].tolist()]
    before = labels[labels["time"] < fan["time"][0]][-max(len(fan) // 2, 2) :]
    for name in ("forecast", "lower", "upper", "inner_lower", "inner_upper"):
        before[name] = np.nan
    points = np.concatenate([before, fan])
    clock = scene.subject.clock
    title = f"The fan from {clock.text(before['time'][-1])}" if len(before) else "An earlier fan"
    chart = Fitted(lambda width, height: _chart(points, len(points), clock, width))
    return framed(title, chart, f"{are_missed(fan).sum()} outside it")


def labels_panel(scene: ReplayScene, code: int) -> Panel:
    return framed("The latest labels", Fitted(partial(_label_lines, scene, code)))


def _latest_by_place(points: np.ndarray) -> np.ndarray:
    """The last of the points at each time and turn, in the order of time."""
    backwards = points[::-1]
    _, firsts = np.unique(backwards["time"] + 1j * backwards["turn"], return_index=True)
    return backwards[firsts]


def _legend(scene: ReplayScene) -> Text:
    return Text.assemble(
        (f"░ {percent(scene.subject.level)}  ▒ 50%  ", CONFORMAL),
        (f"{FORECAST_MARK} forecast  ", PREDICTOR),
        (f"{LABEL_MARK} label  ", NATURE),
        (f"{MISS_MARK} miss  {ALARM_MARK} alarm", MISS),
    )


def _chart(points: np.ndarray, n_places: int, clock: JobClock, width: int) -> Chart:
    """The points stand side by side, however far apart their times are."""

    def heights(name: str) -> Floats:
        values = points[name]
        return np.where(np.isinf(values), values, values.clip(-LARGEST, LARGEST))

    def x_text(x: float) -> str:
        place = min(max(round(x), 0), n_places - 1)
        return clock.tick(points["time"][place]) if place < len(points) else ""

    xs = np.arange(len(points))
    labels = heights("label")
    forecasts = heights("forecast")
    is_missed = are_missed(points)
    has_forecast = ~np.isnan(forecasts)
    is_waiting = np.isnan(labels)
    curves = [Curve(xs, np.where(has_forecast, np.nan, labels), NATURE)]
    marks = []
    for is_marked, ys, character, style in (
        (is_waiting, forecasts, FORECAST_MARK, PREDICTOR),
        (has_forecast & ~is_waiting & ~is_missed, labels, LABEL_MARK, NATURE),
        (is_missed, labels, MISS_MARK, MISS),
        (points["alarm"], labels, ALARM_MARK, MISS),
    ):
        if len(points) > width and style != MISS:  # Marks would cover each other and the fan.
            curves.append(Curve(xs, np.where(is_marked, ys, np.nan), style, "points"))
            continue
        pairs = zip(xs[is_marked].tolist(), ys[is_marked].tolist(), strict=True)
        marks += [Mark(x, y, character, style, character == ALARM_MARK) for x, y in pairs]
    shown = np.concatenate([labels, heights("lower"), heights("upper")])
    shown = shown[np.isfinite(shown)]
    style = f"{CONFORMAL} {QUIET}"
    return Chart(
        x_range=(-0.5, n_places - 0.5),
        bands=[
            Band(xs, heights("lower"), heights("upper"), style),
            Band(xs, heights("inner_lower"), heights("inner_upper"), style, character="▒"),
        ],
        curves=curves,
        marks=marks,
        x_text=x_text,
        y_text=partial(number, span=float(np.ptp(shown)) if len(shown) else 0.0),
    )


def _label_lines(scene: ReplayScene, code: int, width: int, height: int) -> RenderableType:
    labels, _ = scene.labels.of_series(code, scene.n_moves, max(height - 1, 1))
    if not len(labels):
        return note("No label has come yet.")
    newest_first = labels[::-1]
    rows = [["", "label", "lower", "upper", ""]]
    columns = (newest_first[name].tolist() for name in ("time", "label", "lower", "upper"))
    styles = [QUIET]
    for time, label, lower, upper in zip(*columns, strict=True):
        is_missed = label < lower or label > upper
        figures = [number(value, upper - lower) for value in (label, lower, upper)]
        rows.append([scene.subject.clock.tick(time), *figures, MISS_MARK if is_missed else " "])
        styles.append(MISS if is_missed else "none")
    return Lines([piece] for piece in zip(aligned(rows, width), styles, strict=True))
