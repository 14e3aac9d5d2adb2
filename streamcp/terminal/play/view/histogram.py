"""Calibration scores as a pile, with the threshold among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from streamcp.terminal.figures import amount
from streamcp.terminal.play.view.chart import axis, position
from streamcp.terminal.play.view.palette import CONFORMAL, QUIET

_BLOCKS = " ▁▂▃▄▅▆▇█"
_LEAST_TOP = 12  # So that the first scores are seen to pile up, instead of filling the height.


@dataclass(frozen=True)
class Histogram:
    scores: Sequence[float]
    newest: float
    threshold: float

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = options.max_width, (options.height or 8) - 1
        bar_width = 1 + width // 50
        n_bins = width // bar_width
        largest = max([*self.scores, self.newest]) or 1.0
        bins = [position(score, 0, largest, n_bins) for score in self.scores]
        counts = np.bincount(bins, minlength=n_bins)
        eighths = np.ceil(counts / max(counts.max(), _LEAST_TOP) * 8 * height).astype(int)
        newest = position(self.newest, 0, largest, n_bins)
        cut = position(self.threshold, 0, largest, n_bins) if self.threshold < math.inf else n_bins

        for floor in reversed(range(height)):
            line = Text(no_wrap=True)
            for i, filled in enumerate(np.clip(eighths - 8 * floor, 0, 8).tolist()):
                if i == cut and not filled:
                    line.append("┊".rjust(bar_width), "bold")
                else:
                    style = "green" if i == newest else CONFORMAL if i <= cut else QUIET
                    line.append(_BLOCKS[filled] * bar_width, style)
            yield line
        yield Text(axis((0, largest), n_bins * bar_width, amount), QUIET)
