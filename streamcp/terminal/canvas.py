"""A grid of styled characters, and the shapes that a chart draws on it."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console
from rich.segment import Segment

from streamcp._numerics.arrays import Floats
from streamcp.terminal.braille import NO_DOTS, Size, as_lines, dot_bits, joined

Span = tuple[float, float]

_BLANK = ord(" ")
_BLOCKS = np.array([ord(block) for block in " ▁▂▃▄▅▆▇█"])


class Curve(NamedTuple):
    """Points, joined by a line unless the stroke is "points". A NaN leaves a gap."""

    xs: ArrayLike
    ys: ArrayLike
    style: str
    stroke: Literal["solid", "dotted", "points"] = "solid"


class Band(NamedTuple):
    """An interval at each of the rising xs, shaded as far as `reach` to either side."""

    xs: ArrayLike
    lower: ArrayLike
    upper: ArrayLike
    style: str
    reach: float = 0.5
    character: str = "░"


class Bars(NamedTuple):
    """Bars of equal width that fill the range of x, each with its style."""

    heights: ArrayLike
    styles: Sequence[str]


class Rule(NamedTuple):
    """A horizontal line, across the chart or along a span of it."""

    y: float
    character: str = "─"
    style: str = "dim"
    span: Span = (-math.inf, math.inf)


class Mark(NamedTuple):
    """A point, by default with a dotted guide through it."""

    x: float
    y: float
    character: str
    style: str
    has_guide: bool = True


class Canvas:
    """Later shapes cover earlier ones, but two curves share the dots of a character."""

    def __init__(self, size: Size, x_range: Span, y_range: Span) -> None:
        self.width, self.height = size
        self.x_range = x_range
        self.y_range = y_range
        self._codes = np.full((self.height, self.width), _BLANK)
        self._styles = np.zeros_like(self._codes)
        self._style_numbers = {"none": 0}
        self._bits = np.zeros_like(self._codes)

    def column(self, x: float) -> int:
        return position(x, *self.x_range, self.width)

    def row(self, y: float) -> int:
        return self.height - 1 - position(y, *self.y_range, self.height)

    def draw_band(self, band: Band) -> None:
        xs = _shares(band.xs, self.x_range)
        if not len(xs):
            return
        middles = (np.arange(self.width) + 0.5) / self.width
        nearest = np.searchsorted((xs[1:] + xs[:-1]) / 2, middles)
        reach = max(band.reach / (self.x_range[1] - self.x_range[0]), 0.5 / self.width)
        is_reached = np.abs(xs[nearest] - middles) <= reach + 1e-9
        lower = _shares(band.lower, self.y_range)[nearest] * self.height
        upper = _shares(band.upper, self.y_range)[nearest] * self.height
        floors = np.arange(self.height)[::-1, np.newaxis]
        is_shaded = is_reached & (lower < floors + 1) & (floors <= upper)
        self._put(is_shaded, ord(band.character), band.style)

    def draw_bars(self, bars: Bars) -> None:
        heights = np.asarray(bars.heights)
        of_column = np.arange(self.width) * len(heights) // self.width
        eighths = np.ceil(heights / self.y_range[1] * 8 * self.height).astype(np.int64)[of_column]
        filled = np.clip(eighths - 8 * np.arange(self.height)[::-1, np.newaxis], 0, 8)
        styles = np.array(bars.styles)[of_column]
        for style in set(bars.styles):
            is_drawn = (filled > 0) & (styles == style)
            self._put(is_drawn, _BLOCKS[filled[is_drawn]], style)

    def draw_rule(self, rule: Rule) -> None:
        first, last = map(self.column, rule.span)
        self._put((self.row(rule.y), slice(first, last + 1)), ord(rule.character), rule.style)

    def draw_curve(self, curve: Curve) -> None:
        size = self.width, self.height
        xs = _shares(curve.xs, self.x_range)
        ys = _shares(curve.ys, self.y_range)
        if curve.stroke != "points":
            xs, ys = joined(xs, ys, 1, 1, size)
        bits = dot_bits(xs, ys, size, every=4 if curve.stroke == "dotted" else 1)
        self._bits |= bits
        self._put(bits > 0, NO_DOTS + self._bits[bits > 0], curve.style)

    def draw_guide(self, mark: Mark) -> None:
        self._put((slice(None), self.column(mark.x)), ord("┊"), f"{mark.style} dim")

    def draw_mark(self, mark: Mark) -> None:
        place = self.row(mark.y), self.column(mark.x)
        self._put(place, ord(mark.character), f"{mark.style} bold")

    def lines(self, console: Console) -> Iterator[list[Segment]]:
        """Each row as few segments as can be, since rich's time goes by their number."""
        styles = [console.get_style(name) for name in self._style_numbers]
        # A blank looks the same in any style, so it joins the run before it.
        drawn = np.where(self._codes == _BLANK, 0, np.arange(self.width))
        numbers = np.take_along_axis(self._styles, np.maximum.accumulate(drawn, axis=1), axis=1)
        changes = numbers[:, 1:] != numbers[:, :-1]
        for text, row, is_change in zip(as_lines(self._codes), numbers, changes, strict=True):
            cuts = [0, *(is_change.nonzero()[0] + 1).tolist(), self.width]
            yield [Segment(text[start:end], styles[row[start]]) for start, end in pairwise(cuts)]

    def _put(self, where: Any, codes: ArrayLike, style: str) -> None:
        self._codes[where] = codes
        self._styles[where] = self._style_numbers.setdefault(style, len(self._style_numbers))


def position(value: float, low: float, high: float, n_cells: int) -> int:
    """The cell that holds a value, among n that span a range; the nearest, if it is outside."""
    return int(min(max((value - low) / (high - low) * n_cells, 0), n_cells - 1))


def _shares(values: ArrayLike, span: Span) -> Floats:
    return (np.asarray(values, np.float64) - span[0]) / (span[1] - span[0])
