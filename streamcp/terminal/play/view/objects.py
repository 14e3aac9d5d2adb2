"""Nature's object x: as many features as fit in a strip, and all of them in pages."""

from typing import NamedTuple

from rich.console import Group
from rich.panel import Panel
from rich.text import Text

from streamcp._text import printable
from streamcp.data.cells import Category
from streamcp.terminal.figures import amount
from streamcp.terminal.play.view.frames import framed
from streamcp.terminal.play.view.palette import NATURE, QUIET
from streamcp.terminal.play.view.scene import Scene

_MAX_NAME, _MAX_VALUE, _GAP = 22, 14, 2


class Feature(NamedTuple):
    """A feature as it is shown. `term` is its name among the weights."""

    name: str
    value: str
    term: str

    def text(self) -> Text:
        name, value = Text(printable(self.name), QUIET), Text(printable(self.value), "bold")
        name.truncate(_MAX_NAME, overflow="ellipsis")
        value.truncate(_MAX_VALUE, overflow="ellipsis")
        return Text.assemble(name, " ", value)


def features(scene: Scene) -> list[Feature]:
    """The table's own cells, or else the vector that the players saw."""
    if scene.event is None:
        return []
    if scene.rows:
        return [
            Feature(str(key.feature), key.text, str(key))
            if isinstance(key, Category)
            else Feature(str(key), f"{value:.15g}" if value % 1 == 0 else amount(value), str(key))
            for key, value in scene.rows[scene.event.number - 1].items()
        ]
    x, names = scene.round.x.tolist(), list(scene.setup.features)
    if scene.event.number != scene.round.number:  # After the snapshot, no event holds x.
        return []
    if len(names) != len(x):
        names = [f"x{j + 1}" for j in range(len(x))]
    return [Feature(name, f"{value:z.2f}", name) for name, value in zip(names, x, strict=True)]


def strip(scene: Scene, width: int, n_lines: int) -> tuple[Group, bool]:
    """The lines of features, and whether all fit. If not, those with the largest weights show."""
    shown = features(scene)
    is_scaled = scene.setup.shrink is not None and not scene.rows
    lead = Text(" x, scaled:" if is_scaled else " x:", f"bold {NATURE}") if shown else Text()
    lines, n_left = _packed(lead, shown, [width] * n_lines)
    if n_left:
        weights = _weights(scene)
        shown.sort(key=lambda feature: -abs(weights.get(feature.term, 0.0)))
        widths = [width] * (n_lines - 1) + [width - len(f"  +{len(shown)} more: press x")]
        lines, n_left = _packed(lead, shown, widths)
        lines[-1].append(f"  +{n_left} more: press x", NATURE)
    return Group(*lines), not n_left


def pages(scene: Scene, width: int, height: int) -> list[Panel]:
    """Panels of this size, with every feature in the table's order."""
    texts = [feature.text() for feature in features(scene)]
    n_lines, inside = max(height - 2, 1), width - 4
    sheets: list[list[Text]] = []
    for start in range(0, len(texts), n_lines):
        column = texts[start : start + n_lines]
        breadth = max(text.cell_len for text in column)
        if not sheets or sheets[-1][0].cell_len + breadth > inside:
            sheets.append([Text(no_wrap=True, overflow="crop") for _ in range(n_lines)])
        for line, text in zip(sheets[-1], column, strict=False):
            line.append(text).append(" " * (breadth + _GAP - text.cell_len))
    return [
        framed(
            "Nature's object x" + f", page {n} of {len(sheets)}" * (len(sheets) > 1),
            Group(*lines),
            "x: next page" if n < len(sheets) else "x: close",
        )
        for n, lines in enumerate(sheets, start=1)
    ]


def _packed(lead: Text, shown: list[Feature], widths: list[int]) -> tuple[list[Text], int]:
    """At most a line for each width, and how many features are left over."""
    lines = [Text.assemble(lead, no_wrap=True)]
    for n, feature in enumerate(shown):
        text = Text(" " * _GAP) + feature.text()
        while lines[-1].cell_len + text.cell_len > widths[len(lines) - 1]:
            if len(lines) == len(widths):
                return lines, len(shown) - n
            lines.append(Text(" " * len(lead), no_wrap=True))
        lines[-1].append(text)
    return lines, 0


def _weights(scene: Scene) -> dict[str, float]:
    weights = scene.settlement.weights if scene.settlement else None
    return {} if weights is None else dict(zip(scene.setup.weights, weights.tolist(), strict=False))
