"""A chart that fills the space it is given. uniplot draws the curves, and marks go on top."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment

from streamcp.terminal.braille import bare_curve
from streamcp.terminal.figures import amount
from streamcp.terminal.play.view.palette import QUIET

GUTTER = 6

Cell = tuple[str, str]  # A character and its style.


class Curve(NamedTuple):
    xs: ArrayLike
    ys: ArrayLike
    style: str


class Rule(NamedTuple):
    """A horizontal line, across the chart or along a span of it."""

    y: float
    character: str = "─"
    style: str = QUIET
    span: tuple[float, float] = (-math.inf, math.inf)


class Mark(NamedTuple):
    """A point, with a dotted guide through it."""

    x: float
    y: float
    character: str
    style: str


@dataclass(frozen=True, kw_only=True)
class Chart:
    """A curve with rules and marks. By default it is just tall enough for the curve and rules."""

    x_range: tuple[float, float]
    y_range: tuple[float, float] | None = None
    curve: Curve | None = None
    rules: Sequence[Rule] = ()
    marks: Sequence[Mark] = ()
    x_text: Callable[[float], str] = amount
    y_text: Callable[[float], str] = amount

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        low, high = self.y_range or self._fitted_range()
        height = (options.height or 8) - 1
        if height < 2:
            return

        margin = (high - low) / (height - 1) / 2  # Puts each end in the middle of its line.
        view = low - margin, high + margin

        def row(y: float) -> int:
            return height - 1 - position(y, *view, height)

        ticks = {0: high, height - 1: low} | {row(rule.y): rule.y for rule in self.rules}
        gutter = max(GUTTER, *(len(self.y_text(y)) for y in ticks.values()))
        width = options.max_width - gutter - 1
        if width < 8:
            return

        def column(x: float) -> int:
            return position(x, *self.x_range, width)

        cells: list[list[Cell]] = [[(" ", "none")] * width for _ in range(height)]
        marks = [mark for mark in self.marks if math.isfinite(mark.x + mark.y)]
        for mark in marks:
            for line in cells:
                line[column(mark.x)] = ("┊", f"{mark.style} {QUIET}")
        for rule in self.rules:
            for j in range(column(rule.span[0]), column(rule.span[1]) + 1):
                cells[row(rule.y)][j] = (rule.character, rule.style)
        if self.curve:
            for line, dots in zip(cells, self._dots(self.curve, width, height, *view), strict=True):
                for j, dot in enumerate(dots):
                    if dot not in " \u2800":
                        line[j] = (dot, self.curve.style)
        for mark in marks:
            cells[row(mark.y)][column(mark.x)] = (mark.character, f"{mark.style} bold")

        quiet = console.get_style(QUIET)
        for i, line in enumerate(cells):
            tick = f"{self.y_text(ticks[i])}┤" if i in ticks else "│"
            yield Segment(tick.rjust(gutter + 1), quiet)
            yield from Segment.simplify(Segment(c, console.get_style(style)) for c, style in line)
            yield Segment.line()
        yield Segment(" " * (gutter + 1) + axis(self.x_range, width, self.x_text), quiet)

    def _fitted_range(self) -> tuple[float, float]:
        values = np.append(self.curve.ys if self.curve else [], [rule.y for rule in self.rules])
        low, high = float(values.min()), float(values.max())
        is_flat = high - low <= 1e-9 * max(abs(low), 1)
        margin = max(abs(low), 1.0) if is_flat else 0.0
        return low - margin, high + margin

    def _dots(self, curve: Curve, width: int, height: int, low: float, high: float) -> list[str]:
        left, right = self.x_range
        xs = (np.asarray(curve.xs) - left) / (right - left)
        ys = (np.asarray(curve.ys) - low) / (high - low)
        return bare_curve(xs, ys, (width, height))


def position(value: float, low: float, high: float, n_cells: int) -> int:
    """The cell that holds a value, among n that span a range; the nearest, if it is outside."""
    return int(min(max((value - low) / (high - low) * n_cells, 0), n_cells - 1))


def axis(span: tuple[float, float], width: int, text: Callable[[float], str]) -> str:
    """Evenly spaced labels, as many as fit."""
    line, previous = "", None
    for share in np.linspace(0, 1, 5 if width >= 50 else 3).tolist():
        tick = text(span[0] + share * (span[1] - span[0]))
        start = min(max(round(share * width - len(tick) / 2), 0), width - len(tick))
        if tick != previous and (not line or start > len(line)):
            line, previous = line.ljust(start) + tick, tick
    return line[:width]
