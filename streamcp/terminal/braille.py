"""Curves in braille, whose characters each have two columns of four dots."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers

DOTS_ACROSS = 2  # Of one character.
DOTS_DOWN = 4
NO_DOTS = 0x2800  # The code of a character is this plus a bit for each of its dots.
_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])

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


def dot_bits(xs: Floats, ys: Floats, size: Size, *, every: int = 1) -> Integers:
    """For each character, the bits of the points in the unit square that fall in it.

    With `every` above 1, only one column of dots in that many is drawn.
    """
    width, height = size
    is_inside = (xs >= 0) & (xs <= 1) & (ys >= 0) & (ys <= 1)
    n_across = DOTS_ACROSS * width
    n_down = DOTS_DOWN * height
    across = np.minimum(xs[is_inside] * n_across, n_across - 1).astype(np.int64)
    down = n_down - 1 - np.minimum(ys[is_inside] * n_down, n_down - 1).astype(np.int64)
    is_drawn = across % every == 0
    rows, dot_rows = np.divmod(down[is_drawn], DOTS_DOWN)
    columns, dot_columns = np.divmod(across[is_drawn], DOTS_ACROSS)
    bits = np.zeros((height, width), np.int64)
    np.bitwise_or.at(bits, (rows, columns), _BITS[dot_rows, dot_columns])
    return bits


def as_lines(codes: Integers) -> list[str]:
    """The text of each row of a matrix of characters' codes."""
    return codes.astype(np.uint32).view(f"U{codes.shape[1]}")[:, 0].tolist()
