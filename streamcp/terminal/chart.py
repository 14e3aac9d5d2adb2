"""The terminal's chart: shapes on a canvas, with axes. The live view and the commands share it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment

from streamcp.terminal.canvas import Band, Bars, Canvas, Curve, Mark, Rule, Span, position
from streamcp.terminal.figures import amount

GUTTER, NARROW_GUTTER = 6, 4  # The least room for the values on the left.
_LINES_PER_TICK = 5


@dataclass(frozen=True, kw_only=True)
class Chart:
    """It fills the space that it is given, unless it has a `size` in characters and lines.

    By default it is just tall enough for what it shows.
    """

    x_range: Span
    y_range: Span | None = None
    curves: Sequence[Curve] = ()
    bands: Sequence[Band] = ()
    bars: Bars | None = None
    rules: Sequence[Rule] = ()
    marks: Sequence[Mark] = ()
    x_text: Callable[[float], str] = amount
    y_text: Callable[[float], str] = amount
    size: tuple[int, int] | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        n_columns, n_lines = self.size or (options.max_width, options.height or 8)
        n_columns = min(n_columns, options.max_width)
        height = n_lines - 1
        if height < 2:
            return
        low, high = self.y_range or self._fitted_range()
        # The margin puts each end in the middle of its line, but bars stand on the very bottom.
        margin = 0.0 if self.bars else (high - low) / (height - 1) / 2
        view = low - margin, high + margin
        ticks = self._ticks(low, high, view, height)
        gutter = max(GUTTER if n_columns > 24 else NARROW_GUTTER, *map(len, ticks.values()))
        width = n_columns - gutter - 1
        if width < 8:
            return

        canvas = Canvas((width, height), self.x_range, view)
        self._draw(canvas)
        quiet = console.get_style("dim")
        for i, line in enumerate(canvas.lines(console)):
            tick = f"{ticks[i]}┤" if i in ticks else "│"
            yield Segment(tick.rjust(gutter + 1), quiet)
            yield from line
            yield Segment.line()
        yield Segment(" " * (gutter + 1) + axis(self.x_range, width, self.x_text), quiet)
        yield Segment.line()

    def _draw(self, canvas: Canvas) -> None:
        marks = [mark for mark in self.marks if math.isfinite(mark.x + mark.y)]
        for band in self.bands:
            canvas.draw_band(band)
        for mark in marks:
            if mark.has_guide:
                canvas.draw_guide(mark)
        for rule in self.rules:
            canvas.draw_rule(rule)
        if self.bars:
            canvas.draw_bars(self.bars)
        for curve in self.curves:
            canvas.draw_curve(curve)
        for mark in marks:
            canvas.draw_mark(mark)

    def _fitted_range(self) -> Span:
        heights = [
            *(curve.ys for curve in self.curves),
            *(end for band in self.bands for end in (band.lower, band.upper)),
            [rule.y for rule in self.rules],
            [mark.y for mark in self.marks],
        ]
        values = np.concatenate([np.asarray(each, np.float64) for each in heights])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        is_flat = high - low <= 1e-9 * max(abs(low), 1)
        margin = max(abs(low), 1.0) if is_flat else 0.0
        return low - margin, high + margin

    def _ticks(self, low: float, high: float, view: Span, height: int) -> dict[int, str]:
        """The values to show, by line: the ends, the rules, and round ones where there is room."""

        def row(y: float) -> int:
            return height - 1 - position(y, *view, height)

        ticks = {0: high, height - 1: low} | {row(rule.y): rule.y for rule in self.rules}
        for y in _round_values(low, high, height // _LINES_PER_TICK):
            if all(abs(row(y) - taken) > 1 for taken in ticks):
                ticks[row(y)] = y
        return {line: self.y_text(y) for line, y in ticks.items()}


def axis(span: Span, width: int, text: Callable[[float], str]) -> str:
    """Evenly spaced labels, as many as fit."""
    line = ""
    previous = None
    for share in (0, 0.25, 0.5, 0.75, 1) if width >= 50 else (0, 0.5, 1):
        tick = text(span[0] + share * (span[1] - span[0]))
        start = max(min(round(share * width - len(tick) / 2), width - len(tick)), 0)
        # The last label matters most, so none may take its room.
        is_clear = share == 1 or start + len(tick) < width - len(text(span[1]))
        if tick != previous and (not line or (start > len(line) and is_clear)):
            line = line.ljust(start) + tick
            previous = tick
    return line[:width]


def _round_values(low: float, high: float, about: int) -> list[float]:
    """About so many multiples of 1, 2 or 5 times a power of ten, within a range."""
    if about < 2:
        return []
    least_step = (high - low) / (about + 1)
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next((k * power for k in (1, 2, 5) if k * power >= least_step), 10 * power)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
