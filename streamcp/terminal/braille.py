"""Curves in braille. uniplot is given only dots, since it takes seconds to compile its lines."""

from typing import Any

import numpy as np
from uniplot import plot_to_string

from streamcp._numerics.arrays import Floats

DOTS_ACROSS = 2  # Of one character.
DOTS_DOWN = 4

Size = tuple[int, int]  # The width and the height, in characters.


def joined(
    xs: Floats, ys: Floats, x_span: float, y_span: float, size: Size
) -> tuple[Floats, Floats]:
    """The points, and enough between each two to make a line in a view of these spans and size.

    A point that is not finite leaves a gap.
    """
    width, height = size
    is_finite = np.isfinite(xs) & np.isfinite(ys)
    starts = np.flatnonzero(is_finite[:-1] & is_finite[1:])
    runs = xs[starts + 1] - xs[starts]
    rises = ys[starts + 1] - ys[starts]
    across = np.abs(runs) / (x_span or 1) * (DOTS_ACROSS * width - 1)
    down = np.abs(rises) / (y_span or 1) * (DOTS_DOWN * height - 1)
    n_dots = np.ceil(np.maximum(across, down)).astype(np.int64)
    lines = np.arange(len(starts)).repeat(n_dots)
    shares = (np.arange(len(lines)) - (n_dots.cumsum() - n_dots)[lines]) / n_dots[lines]
    return (
        np.append(xs[is_finite], xs[starts][lines] + shares * runs[lines]),
        np.append(ys[is_finite], ys[starts][lines] + shares * rises[lines]),
    )


def scatter(xs: Any, ys: Any, size: Size, **options: Any) -> list[str]:
    """The lines of text of uniplot's picture, with its frame and no grid."""
    width, height = size
    return plot_to_string(
        ys,
        xs,
        width=width,
        height=height,
        character_set="braille",
        x_gridlines=[],
        y_gridlines=[],
        **options,
    ).splitlines()


def bare_curve(xs: Floats, ys: Floats, size: Size) -> list[str]:
    """What lies in the unit square of a curve, with no frame or labels."""
    view = {"x_min": 0, "x_max": 1, "y_min": 0, "y_max": 1}
    framed = scatter(
        *joined(xs, ys, 1, 1, size), size, color=False, x_labels=False, y_labels=False, **view
    )
    return [line[1 : size[0] + 1] for line in framed[1:-1]]
