"""The features of the row on show: as many as fit in a strip, and all of them in sheets."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.panel import Panel

from streamcp._text import printable
from streamcp.terminal.view.frames import Line, Lines, cut, framed
from streamcp.terminal.view.page import Feature
from streamcp.terminal.view.palette import NATURE, QUIET

_MAX_NAME, _MAX_VALUE, _GAP = 22, 14, 2

_Pieces = list[tuple[str, str]]


def strip(name: str, features: Sequence[Feature], width: int, n_lines: int) -> tuple[Lines, bool]:
    """The lines of features, and whether all fit. If not, those with the largest weights show."""
    lead = f" {name}:" if features else ""
    lines, n_left = _packed(lead, features, [width] * n_lines)
    if n_left:
        by_weight = sorted(features, key=lambda feature: -abs(feature.weight))
        widths = [width] * (n_lines - 1) + [width - len(f"  +{len(features)} more: press x")]
        lines, n_left = _packed(lead, by_weight, widths)
        lines[-1].append((f"  +{n_left} more: press x", NATURE))
    return Lines(lines), not n_left


def sheets(features: Sequence[Feature], width: int, height: int) -> list[Panel]:
    """Panels of this size, with every feature in the table's order."""
    entries = [_entry(feature) for feature in features]
    n_lines = max(height - 2, 1)
    filled: list[list[_Pieces]] = []
    for start in range(0, len(entries), n_lines):
        column = entries[start : start + n_lines]
        breadth = max(map(_width, column))
        if not filled or _width(filled[-1][0]) + _GAP + breadth > width - 4:
            filled.append([[] for _ in range(n_lines)])
        indent = _width(filled[-1][0]) + _GAP if filled[-1][0] else 0
        for line, entry in zip(filled[-1], column, strict=False):
            line += [(" " * (indent - _width(line)), "none"), *entry]
        filled[-1][0].append((" " * (breadth - _width(column[0])), "none"))
    return [
        framed(
            "All features" + f", page {n} of {len(filled)}" * (len(filled) > 1),
            Lines(lines),
            "x: next page" if n < len(filled) else "x: close",
        )
        for n, lines in enumerate(filled, start=1)
    ]


def _entry(feature: Feature) -> Line:
    name = cut(printable(feature.name), _MAX_NAME)
    return [(f"{name} ", QUIET), (cut(printable(feature.value), _MAX_VALUE), "bold")]


def _width(line: Line) -> int:
    return sum(cell_len(text) for text, _ in line)


def _packed(lead: str, features: Sequence[Feature], widths: list[int]) -> tuple[list[_Pieces], int]:
    """At most a line for each width, and how many features are left over."""
    lines = [[(lead, f"bold {NATURE}")]]
    used = len(lead)
    for n, feature in enumerate(features):
        entry = [(" " * _GAP, "none"), *_entry(feature)]
        while used + _width(entry) > widths[len(lines) - 1]:
            if len(lines) == len(widths):
                return lines, len(features) - n
            lines.append([(" " * len(lead), "none")])
            used = len(lead)
        lines[-1] += entry
        used += _width(entry)
    return lines, 0
