"""The page of a job's scene, for the series that is on show."""

from functools import partial

from rich.text import Text

from streamcp.terminal.view.page import Action, Page, Phase, Tile
from streamcp.terminal.view.palette import MISS
from streamcp.terminal.watch import fan_panels, score_panels
from streamcp.terminal.watch.narration import sentence
from streamcp.terminal.watch.scene import ReplayScene
from streamcp.terminal.watch.standings import standings_of
from streamcp.terminal.watch.wording import counted


class Pages:
    """Until a series is chosen, they show that of the latest alarm, or else the first."""

    def __init__(self) -> None:
        self._chosen: int | None = None

    def describe(self, scene: ReplayScene, is_over: bool = False) -> Page:
        code = self._on_show(scene)
        others = [Tile(partial(score_panels.horizons_panel, scene), 34)]
        actions = []
        if scene.n_series > 1:
            others.append(Tile(partial(score_panels.series_panel, scene, code), 36))
            actions.append(Action("n", "next series", partial(self._choose_next, scene)))
            actions.append(Action("t", "most troubled", partial(self._choose_worst, scene)))
        elif scene.subject.overlaps:
            others.append(Tile(partial(fan_panels.earlier_fan_panel, scene, code), 40))
        others.append(Tile(partial(score_panels.alarms_panel, scene), 34))
        if scene.subject.overlaps and scene.n_series > 1:
            others.append(Tile(partial(fan_panels.earlier_fan_panel, scene, code), 40))
        others.append(Tile(partial(fan_panels.labels_panel, scene, code), 46))
        others.append(Tile(partial(score_panels.coverage_panel, scene), 32))
        return Page(
            heading=partial(_heading, scene),
            phases=[_progress(scene, is_over)],
            sentence=sentence(scene, is_over),
            main=[Tile(partial(fan_panels.fan_panel, scene, code), 60)],
            others=others,
            landmark="alarm",
            actions=actions,
        )

    def _on_show(self, scene: ReplayScene) -> int:
        if self._chosen is not None and self._chosen < scene.n_series:
            return self._chosen
        return scene.alarms[0].code if scene.alarms else 0

    def _choose_worst(self, scene: ReplayScene) -> None:
        self._chosen = standings_of(scene).order.item(0)

    def _choose_next(self, scene: ReplayScene) -> None:
        """The first press goes to the top of the list, unless that is on show."""
        order = standings_of(scene).order.tolist()
        rank = order.index(self._on_show(scene))
        is_first_press = self._chosen is None
        self._chosen = order[0 if is_first_press and rank else (rank + 1) % len(order)]


def _heading(scene: ReplayScene, width: int) -> Text:
    alarms = f"{counted(scene.n_alarms, 'alarm')}  " if scene.n_alarms else ""
    return Text.assemble((alarms, f"bold {MISS}"), (scene.subject.title, "bold"))


def _progress(scene: ReplayScene, is_over: bool) -> Phase:
    subject = scene.subject
    if not subject.total:
        return Phase(f"{subject.unit} {scene.n_done:,}")
    return Phase(subject.unit, subject.total if is_over else scene.n_done, subject.total)
