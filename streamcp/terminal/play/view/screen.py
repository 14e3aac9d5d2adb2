"""One frame: the players, the phases, the object, four panels, a sentence and the keys."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.layout import Layout
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Calibrated, SnapshotTaken, Tested
from streamcp.terminal.play.view import conformal_panels as conformal
from streamcp.terminal.play.view import ending, objects
from streamcp.terminal.play.view import game_panels as game
from streamcp.terminal.play.view.narration import narrate
from streamcp.terminal.play.view.palette import CONFORMAL, NATURE, PREDICTOR, QUIET, SCEPTIC
from streamcp.terminal.play.view.scene import Scene

Keys = tuple[tuple[str, str], ...]

KEYS = (
    ("space", "move"),
    ("r", "round"),
    ("p", "run/pause"),
    ("+/-", "speed"),
    ("b", "back"),
    ("s", "snapshot"),
    ("e", "end"),
    ("q", "quit"),
)
_PHASES: dict[type, int] = {SnapshotTaken: 1, Calibrated: 2, Tested: 3}
# Four panels need this many columns and lines. A smaller window shows fewer panels.
_FOUR_PANELS = (70, 22)
_MIN_CHART = 6  # A chart needs this many lines, counting its frame.


@dataclass(frozen=True)
class Screen:
    """A scene, drawn to fill the window.

    Attributes:
        status: whether the game runs, and how fast.
        message: shown in place of the sentence on the last event.
        page_turns: how often the next page of the object was asked for.
        is_asking: whether a person is to move. The pages are then open from the start.
        is_over: whether to show the verdict.
    """

    scene: Scene
    status: str = "paused"
    message: Text | None = None
    keys: Keys = KEYS
    page_turns: int = 0
    is_asking: bool = False
    is_over: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = options.max_width, options.height or options.size.height
        hints = self._hints(width)
        said = self.message or Text(narrate(self.scene))
        # While a person is asked, the pages of the object keep the line unless a hint needs it.
        is_long = len(said.wrap(console, max(width - 2, 1))) > 2
        n_said = 2 + (is_long if self.is_asking else height > _FOUR_PANELS[1])
        room = max(height - 2 - n_said - len(hints), 0)
        layout = Layout()
        layout.split_column(
            Layout(self._players(width), size=1),
            Layout(self._phases(width), size=1),
            *(self._verdict(console, width, room) or self._play(width, height, room)),
            Layout(Padding(said, (0, 1)), size=n_said),
            Layout(Group(*hints), size=len(hints)),
        )
        yield layout

    def _verdict(self, console: Console, width: int, room: int) -> list[Layout]:
        scene, tally = self.scene, self.scene.tally
        if not (self.is_over and tally.verdict and room):
            return []
        panel = ending.verdict_panel(scene, tally.verdict)
        size = len(console.render_lines(panel, console.options.update(width=width, height=None)))
        if room < size + _MIN_CHART:
            return [Layout(panel, size=room)]
        charts = [game.capital_panel(scene)]
        if tally.reliability.is_binary:
            charts.append(ending.reliability_panel(scene))
        if tally.n_tested:
            charts.append(conformal.coverage_panel(scene))
        row = Layout(size=room - size)
        row.split_row(*charts[: max(2 * width // _FOUR_PANELS[0], 1)])
        return [row, Layout(panel, size=size)]

    def _play(self, width: int, height: int, room: int) -> list[Layout]:
        """The strip with the object, and the panels. An open page takes the last row of them."""
        n_lines = 1 + (height >= 30)
        if not (rows := self._rows(width, height, room - n_lines)):
            return []
        strip, is_whole = objects.strip(self.scene, width, n_lines)
        turns = self.page_turns + (self.is_asking and not is_whole and len(rows) > 1)
        if turns:
            pages = objects.pages(self.scene, width, rows[-1].size or 0)
            if page := turns % (len(pages) + 1):
                rows[-1] = Layout(pages[page - 1], size=rows[-1].size)
        return [Layout(strip, size=n_lines), *rows]

    def _rows(self, width: int, height: int, room: int) -> list[Layout]:
        if room < 4:
            return []
        n_rows = 2 if height >= _FOUR_PANELS[1] else 1
        upper = room - room // 2 * (n_rows - 1)
        moves, curve, history, detail = self._panels(upper - 2, room - upper - 2)
        if width < _FOUR_PANELS[0]:
            return [Layout(moves, size=upper), Layout(curve, size=room - upper)][:n_rows]
        rows = [Layout(size=upper), Layout(size=room - upper)]
        rows[0].split_row(Layout(moves, ratio=9), Layout(curve, ratio=11))
        rows[1].split_row(Layout(detail, ratio=9), Layout(history, ratio=11))
        return rows[:n_rows]

    def _panels(self, upper: int, lower: int) -> tuple[RenderableType, ...]:
        """What happened, its curve, the story so far, and a detail, given the lines of each row."""
        scene = self.scene
        match event := scene.event:
            case Tested():
                return (
                    conformal.example_panel(scene, event, upper),
                    conformal.p_value_panel(scene, event),
                    conformal.coverage_panel(scene),
                    conformal.sets_panel(scene),
                )
            case Calibrated():
                moves = event.betting, event.forecast, event.label
                return (
                    conformal.calibration_panel(scene, event, upper),
                    game.curve_panel("Frozen betting function S(y)", *moves, scene),
                    conformal.scores_panel(scene, event),
                    game.weights_panel(scene, lower),
                )
        sums_up = scene.is_frozen and scene.tally.reliability.is_binary
        return (
            conformal.snapshot_panel(scene) if scene.is_frozen else game.moves_panel(scene, upper),
            ending.reliability_panel(scene) if sums_up else game.bet_panel(scene),
            game.capital_panel(scene),
            game.weights_panel(scene, lower),
        )

    def _players(self, width: int) -> Table:
        setup, roomy = self.scene.setup, width >= 120
        predictor = "snapshot" if self.scene.is_frozen and not self.is_over else setup.predictor
        seats = [
            Text.assemble((f"{role} " * roomy, QUIET), (printable(name), f"bold {colour}"))
            for role, name, colour in (
                ("Nature", setup.nature, NATURE),
                ("Predictor", predictor, PREDICTOR),
                ("Sceptic", setup.sceptic, SCEPTIC),
            )
        ]
        facts = [setup.kernel, f"{setup.target} from {setup.bounds}" * roomy]
        line = Text(" · ").join([*seats, *(Text(printable(fact)) for fact in facts if fact)])
        status = Text(f" {self.status} ", "reverse")
        grid = Table.grid(
            Column(ratio=1, no_wrap=True), Column(no_wrap=True), padding=(0, 1), pad_edge=True
        )
        grid.expand = True
        grid.add_row(line, status)
        return grid

    def _phases(self, width: int) -> Table:
        setup, tally, event = self.scene.setup, self.scene.tally, self.scene.event
        current = _PHASES.get(type(event), 0)
        phases = [
            ("Play", tally.n_rounds, setup.n_train),
            ("Snapshot", 0, 0),
            ("Calibrate", tally.n_calibrated, setup.n_calibration),
            ("Test", tally.n_tested, setup.n_test),
        ]
        grid = Table.grid(padding=(0, 1), pad_edge=True, expand=True)
        cells: list[RenderableType] = []
        for i, (name, done, total) in enumerate(phases[: 4 if setup.n_test else 1]):
            if i != current and width < _FOUR_PANELS[0]:
                continue
            sign = "✓" if i < current else "▶" if i == current else "○"
            style = "none" if i < current else f"bold {CONFORMAL}" if i == current else QUIET
            count = f" {done:{len(str(total))}}/{total}" if total else ""
            grid.add_column(no_wrap=True)
            cells.append(Text(f"{sign} {name}{count}", style))
            if total:
                grid.add_column(ratio=1)
                cells.append(ProgressBar(total, done, complete_style=style, finished_style=QUIET))
        grid.add_row(*cells)
        return grid

    def _hints(self, width: int) -> list[Text]:
        """The keys, on as few lines as hold each beside its meaning."""
        gap = "    " if width >= 100 else "  "
        lines: list[Text] = []
        for key, meaning in self.keys:
            hint = Text.assemble((key, "bold"), " ", (meaning, QUIET))
            if lines and len(lines[-1]) + len(gap) + len(hint) <= width:
                lines[-1] += Text(gap) + hint
            else:
                lines.append(Text(" ") + hint)
        return lines
