"""A game in the live view."""

from collections.abc import Iterator

from streamcp.experiments import experiment
from streamcp.files import Transcript
from streamcp.game import DefensivePredictor, Event, Game, KernelSceptic, SyntheticNature
from streamcp.terminal.play.view.pages import game_page
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.play.view.seats import Person
from streamcp.terminal.view.page import Page
from streamcp.terminal.view.timeline import SceneTimeline
from streamcp.terminal.view.viewer import open_viewer


def watch(
    opening: GameScene, events: Iterator[Event], person: Person, transcript: Transcript | None
) -> GameScene:
    """Show the events until the user quits, and return the latest scene."""

    def describe(scene: GameScene, is_over: bool) -> Page:
        return game_page(scene, is_over, cut_short=transcript is not None and transcript.cut_short)

    _compile_first(with_intervals=opening.setup.has_intervals and transcript is None)
    timeline = SceneTimeline(opening, events)
    with open_viewer(timeline, describe) as viewer:
        person.setup = opening.setup
        person.ask = viewer.ask
        viewer.run()
    return timeline.latest


def _compile_first(*, with_intervals: bool) -> None:
    """Play a tiny experiment, so that any wait for numba comes before the view and not in it."""
    game = Game(SyntheticNature(), DefensivePredictor(), KernelSceptic())
    for _ in experiment(game, 2, 1, 1, confidence_level=0.5):
        pass
    if with_intervals:
        from streamcp.online.players import AdaptivePredictor  # Only now is river needed.

        Game(SyntheticNature(), AdaptivePredictor(), KernelSceptic(), quantile=0.5).play(30)
