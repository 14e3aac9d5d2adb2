"""One frame: a heading, the phases, the features, rows of panels, a sentence and the keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.text import Text

from streamcp.terminal.view import features
from streamcp.terminal.view.frames import Line, Lines, bar
from streamcp.terminal.view.page import Page, Tile
from streamcp.terminal.view.palette import CONFORMAL, QUIET

Keys = tuple[tuple[str, str], ...]
# A number of lines, and what stands side by side in them, each with its share of the width.
_Row = tuple[int, Sequence[tuple[RenderableType, int]]]

_STEPPING_KEYS = (
    ("space", "move"),
    ("r", "round"),
    ("p", "run/pause"),
    ("+/-", "speed"),
    ("b", "back"),
)
# Two rows of panels need this many lines, and all the phases this many columns.
_TWO_ROWS, _ALL_PHASES = 22, 70
_MIN_PANEL, _MIN_CHART = 4, 6  # In lines, counting the border.
_ROOMY_LINES, _ROOMY_COLUMNS = 15, 48  # A large window gives each further panel this much.


@dataclass(frozen=True)
class Screen:
    """A page, drawn to fill the window.

    Attributes:
        status: whether the view runs, and how fast.
        message: shown in place of the page's sentence.
        keys: listed in place of those that move along the timeline.
        page_turns: how often the next sheet of features was asked for.
        panel_turns: how often the next row of panels was asked for.
        is_asking: whether a person is to move. The sheets are then open from the start.
    """

    page: Page
    status: str = "paused"
    message: Text | None = None
    keys: Keys | None = None
    page_turns: int = 0
    panel_turns: int = 0
    is_asking: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        height = options.height or options.size.height
        lines: list[tuple[list[Segment], ...]] = []
        for n_lines, cells in self._rows(console, width, height):
            shares = list(accumulate((share for _, share in cells), initial=0))
            edges = pairwise(width * share // shares[-1] for share in shares)
            blocks = [
                console.render_lines(content, options.update_dimensions(right - left, n_lines))
                for (content, _), (left, right) in zip(cells, edges, strict=True)
            ]
            lines += zip(*blocks, strict=True)
        for pieces in lines[:height]:
            yield from chain(*pieces)
            yield Segment.line()

    def _rows(self, console: Console, width: int, height: int) -> list[_Row]:
        page = self.page
        tiles = _packed(page.main, width) + _packed(page.others, width)
        has_one_row = height < _TWO_ROWS or page.conclusion is not None
        n_rows = min(1 if has_one_row else max((height - 8) // _ROOMY_LINES, 2), len(tiles))
        hints = _hints(self._keys(has_more=len(tiles) > n_rows), width)
        said = self.message or Text(page.sentence)
        # While a person is asked, the sheets of features keep the line unless a hint needs it.
        if self.is_asking:
            n_said = 2 + (len(said.wrap(console, max(width - 2, 1))) > 2)
        else:
            n_said = 2 + (height > _TWO_ROWS)
        room = max(height - 2 - n_said - len(hints), 0)
        shown = _turned(tiles, n_rows, self.panel_turns)
        if page.conclusion is None:
            body = self._body(shown, width, room, n_strip_lines=1 + (height >= 30))
        else:
            body = _concluded(console, shown, page.conclusion, width, room)
        return [
            (1, [(self._heading(width), 1)]),
            (1, [(Lines([self._phases(width)]), 1)]),
            *body,
            (room - sum(n_lines for n_lines, _ in body), [("", 1)]),
            (n_said, [(Padding(said, (0, 1)), 1)]),
            (len(hints), [(Lines(hints), 1)]),
        ]

    def _body(
        self, tiles: list[list[Tile]], width: int, room: int, n_strip_lines: int
    ) -> list[_Row]:
        """The strip of features, and the panels. An open sheet takes the last row of them."""
        shown = self.page.features
        if shown is None:
            return _panels(tiles, room)
        rows = _panels(tiles, room - n_strip_lines)
        if not rows:
            return []
        strip, is_whole = features.strip(self.page.features_name, shown, width, n_strip_lines)
        if turns := self.page_turns + (self.is_asking and not is_whole and len(rows) > 1):
            n_lines, _ = rows[-1]
            sheets = features.sheets(shown, width, n_lines)
            if number := turns % (len(sheets) + 1):
                rows[-1] = n_lines, [(sheets[number - 1], 1)]
        return [(n_strip_lines, [(strip, 1)]), *rows]

    def _keys(self, has_more: bool) -> Keys:
        jumps = [("s", self.page.landmark)] * bool(self.page.landmark) + [("e", "end")]
        moving = self.keys or (*_STEPPING_KEYS, *jumps)
        actions = [(action.key, action.meaning) for action in self.page.actions]
        return *moving, *actions, *[("v", "more")] * has_more, ("q", "quit")

    def _heading(self, width: int) -> Text:
        status = Text(f" {self.status} ", "reverse")
        heading = self.page.heading(width)
        heading.truncate(max(width - len(status) - 3, 1), overflow="ellipsis", pad=True)
        return Text.assemble(" ", heading, " ", status, no_wrap=True, overflow="crop")

    def _phases(self, width: int) -> Line:
        current = self.page.current_phase
        shown = []
        for i, phase in enumerate(self.page.phases):
            sign = "✓" if i < current else "▶" if i == current else "○"
            style = "none" if i < current else f"bold {CONFORMAL}" if i == current else QUIET
            count = f" {phase.n_done:{len(str(phase.total))}}/{phase.total}" * (phase.total > 0)
            if i == current or width >= _ALL_PHASES:
                shown.append((phase, f" {sign} {phase.name}{count}", style))
        n_bars = sum(phase.total > 0 for phase, _, _ in shown)
        room = width - 1 - n_bars - sum(len(text) for _, text, _ in shown)
        line = []
        for phase, text, style in shown:
            line.append((text, style))
            if phase.total and room >= n_bars:
                line += [(" ", "none"), *bar(phase.n_done / phase.total, room // n_bars, style)]
        return line


def _packed(tiles: Sequence[Tile], width: int) -> list[list[Tile]]:
    """The tiles in rows, with as many in each as have their width."""
    most = max(width // _ROOMY_COLUMNS, 3)
    rows: list[list[Tile]] = []
    for tile in tiles:
        if rows and len(rows[-1]) < most and sum(t.width for t in (*rows[-1], tile)) <= width:
            rows[-1].append(tile)
        else:
            rows.append([tile])
    return rows


def _turned(rows: list[list[Tile]], n_shown: int, turns: int) -> list[list[Tile]]:
    """The rows on show. The last place goes to each of the remaining rows in turn."""
    if not rows:
        return []
    fixed = rows[: n_shown - 1]
    remaining = rows[n_shown - 1 :]
    return [*fixed, remaining[turns % len(remaining)]]


def _panels(rows: list[list[Tile]], room: int) -> list[_Row]:
    if room < _MIN_PANEL or not rows:
        return []
    heights = [room // len(rows)] * len(rows)
    heights[0] += room % len(rows)
    return [
        (height, [(tile.make(), tile.width) for tile in row])
        for height, row in zip(heights, rows, strict=True)
    ]


def _concluded(
    console: Console, rows: list[list[Tile]], conclusion: RenderableType, width: int, room: int
) -> list[_Row]:
    """The conclusion, under the panels if it leaves room for a chart."""
    size = len(console.render_lines(conclusion, console.options.update(width=width).reset_height()))
    if room < size + _MIN_CHART:
        return [(room, [(conclusion, 1)])]
    return [*_panels(rows, room - size), (size, [(conclusion, 1)])]


def _hints(keys: Keys, width: int) -> list[Line]:
    """The keys, on as few lines as hold each beside its meaning."""
    gap = "    " if width >= 100 else "  "
    lines: list[Line] = []
    for key, meaning in keys:
        hint = [(key, "bold"), (f" {meaning}", QUIET)]
        longer = [*lines[-1], (gap, "none"), *hint] if lines else []
        if longer and sum(len(text) for text, _ in longer) <= width:
            lines[-1] = longer
        else:
            lines.append([(" ", "none"), *hint])
    return lines
