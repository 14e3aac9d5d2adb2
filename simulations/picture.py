"""Export real frames of the live view, of synthetic games and of a validation on real data.

python simulations/picture.py      writes the files view*.svg in docs
"""

import io
from itertools import accumulate
from pathlib import Path

from recording import Recording
from rich.console import Console
from rich.terminal_theme import TerminalTheme

from streamcp.experiments import Tested
from streamcp.experiments.staging import stage
from streamcp.game import Settlement
from streamcp.kernels import Poly
from streamcp.terminal.play.view.pages import game_page
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.page import Page
from streamcp.terminal.view.screen import Screen
from streamcp.terminal.watch.pages import Pages
from streamcp.terminal.watch.scene import ReplayScene

DOCS = Path(__file__).parent.parent / "docs"
# Each picture's Nature and Predictor, and the event that it shows with the number of its round.
FRAMES = {
    "view.svg": ("cohort", "defensive", Settlement, 120),
    "view-test.svg": ("cohort", "defensive", Tested, 560),
    "view-adaptive.svg": ("abrupt", "adaptive", Settlement, 266),
}
VALIDATION = (
    "forecast river.datasets:AirlinePassengers --target passengers --time month --horizon 12 "
    "--validate 24"
)

THEME = TerminalTheme(
    (24, 26, 33),
    (222, 225, 232),
    [
        (24, 26, 33),
        (240, 113, 120),
        (143, 211, 126),
        (240, 200, 110),
        (110, 160, 245),
        (206, 145, 235),
        (100, 208, 222),
        (222, 225, 232),
    ],
)
# rich's own template fetches a font. This one uses the reader's.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{
    font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace;
    font-size: {char_height}px;
}}
.{unique_id}-title {{ font-size: 18px; font-family: sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def as_svg(page: Page, title: str) -> str:
    console = Console(
        file=io.StringIO(), width=100, height=29, record=True, color_system="truecolor"
    )
    console.print(Screen(page))
    return console.export_svg(title=title, theme=THEME, code_format=TEMPLATE)


def main() -> None:
    for name, (nature, predictor, kind, number) in FRAMES.items():
        is_default = nature == "cohort"
        setup, events = stage(
            ("synthetic cohort" if is_default else nature, nature),
            (predictor, predictor),
            ("kernel", "kernel"),
            kernel=Poly(1, 3),
        )
        scenes = accumulate(events, GameScene.after, initial=GameScene.opening(setup, events.rows))
        scene = next(s for s in scenes if isinstance(s.event, kind) and s.event.number == number)
        options = "" if is_default else f" --nature {nature} --predictor {predictor}"
        picture = as_svg(game_page(scene), f"streamcp play{options}")
        (DOCS / name).write_text(picture, encoding="utf-8")
    recording = Recording(*VALIDATION.split())
    replay = accumulate(recording.events, ReplayScene.after, initial=recording.opening)
    page = Pages().describe(next(scene for scene in replay if scene.n_done == 20))
    picture = as_svg(page, "streamcp forecast … --validate 24 --watch")
    (DOCS / "view-watch.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
