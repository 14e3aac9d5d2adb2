import io
import pickle
from functools import partial, reduce
from typing import NamedTuple

import pytest
from prompt_toolkit.input import create_pipe_input
from rich.console import Console
from rich.text import Text

from streamcp.data import Bounds, Examples
from streamcp.experiments import SnapshotTaken
from streamcp.experiments.staging import stage
from streamcp.files import Transcript, record
from streamcp.game import ForecastMove, ObjectMove, Settlement, StepSceptic
from streamcp.kernels import Linear
from streamcp.terminal.play.view.pages import game_page
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.play.view.seats import Person
from streamcp.terminal.trace import MAX_POINTS, Trace
from streamcp.terminal.view.frames import framed
from streamcp.terminal.view.keyboard import Keyboard
from streamcp.terminal.view.page import Page, Phase, Tile
from streamcp.terminal.view.timeline import SceneTimeline
from streamcp.terminal.view.viewer import Viewer

MARKS = Examples.from_rows((({"hours": n % 7}, 15) for n in range(30)), Bounds(0, 20))
LEFT, RIGHT = "\x1b[D", "\x1b[C"


def staged(predictor="defensive", sceptic="kernel"):
    return stage(
        ("marks", MARKS), ("p", predictor), ("s", sceptic), kernel=Linear(), n_train=5, n_test=3
    )


class Typist(Keyboard):
    """Types each piece of a script once the screen has shown the cue before it."""

    def __init__(self, pipe, screen, script):
        super().__init__(pipe)
        self.pipe, self.screen, self.script, self.n_polls = pipe, screen, list(script), 0

    def poll(self):
        self.n_polls += 1
        assert self.n_polls < 2000, f"the view never showed {self.script[:1]}"
        if self.script and self.script[0][0] in self.screen.getvalue():
            self.pipe.send_text(self.script.pop(0)[1])
        return super().poll()


def show(script, timeline, describe, person=None):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, color_system=None, width=80, height=24)
    with create_pipe_input() as pipe:
        keyboard = Typist(pipe, screen, [("", script)] if isinstance(script, str) else script)
        viewer = Viewer(timeline, describe, keyboard, console)
        if person:
            person.setup, person.ask = timeline.scene.setup, viewer.ask
        viewer.run()
    return timeline


def watch(script, game=None, person=None, transcript=None, **options):
    def describe(scene, is_over):
        return game_page(scene, is_over, cut_short=bool(transcript and transcript.cut_short))

    setup, events = game or staged()
    opening = GameScene.opening(setup, getattr(events, "rows", ()))
    return show(script, SceneTimeline(opening, events, **options), describe, person)


@pytest.mark.parametrize(
    ("keys", "kind", "number"),
    [
        (" ", ObjectMove, 1),
        (RIGHT * 3, ForecastMove, 1),
        (" " * 27, ForecastMove, 5),
        ("  rr", Settlement, 2),
        ("rrbbb", ForecastMove, 2),
        (f"rr{LEFT * 9}r", Settlement, 1),
        ("bbb?x ", ObjectMove, 1),
        ("s", SnapshotTaken, 5),
        ("es", SnapshotTaken, 5),
        ("sb", Settlement, 5),
    ],
)
def test_keys_typed_in_one_burst_all_count(keys, kind, number):
    event = watch(keys + "q").scene.event
    assert (type(event), event.number) == (kind, number)


def test_it_opens_paused_and_makes_no_move_unasked():
    assert watch([("paused", "+"), ("paused · 20/s", "q")]).latest.event is None


def test_it_runs_to_the_end():
    timeline = watch([("", "++++++p"), ("That was the last move", "q")])
    assert timeline.latest.tally.n_tested == 3


def test_control_c_interrupts():
    with pytest.raises(KeyboardInterrupt):
        watch("\x03")


def test_a_person_forecasts_in_the_users_units_and_is_asked_again_after_an_illegal_move():
    person = Person()
    script = [("", "r"), ("Your forecast, from 0 to 20", "21\r"), ("not '21'", "nan\r12,6\x7f5\rq")]
    timeline = watch(script, staged(predictor=lambda: person), person)
    assert timeline.scene.settlement.round.forecast == 0.25


@pytest.mark.parametrize(
    ("sceptic", "hint"),
    [
        ("kernel", "S is 0 everywhere"),
        ("ramp", "S crosses 0 at 10. Sceptic stakes S(forecast)"),
        ("step", "S jumps over 0 at"),
        ("constant", "This Sceptic announces no S"),
        (lambda: StepSceptic(at=2), "S never crosses 0: Sceptic always bets on a higher label"),
    ],
)
def test_a_person_who_forecasts_gets_a_hint_on_request(sceptic, hint):
    person = Person()
    script = [("", "r"), ("Press ? for a hint", "1?"), (hint, "5\rq")]
    players = ("marks", MARKS), ("p", lambda: person), ("s", sceptic)
    timeline = watch(script, stage(*players, kernel=Linear(), n_train=5), person)
    assert timeline.scene.settlement.round.forecast == 0.5


def test_a_person_stakes_and_may_quit_at_the_question():
    person = Person()
    timeline = watch("r-3\rrq", staged(sceptic=lambda: person), person)
    assert (timeline.latest.tally.n_rounds, timeline.latest.tally.capital) == (1, 1 - 3 * 0.5)


def test_a_person_looks_back_from_the_question_and_returns_to_what_was_typed():
    person = Person()
    script = [
        ("", f"r10\rr1b{LEFT}b"),
        ("the forecast was 5.0 too low", " " * 9 + "b\r"),
        ("from 0 to 20: 1", "5\rq"),
    ]
    timeline = watch(script, staged(predictor=lambda: person), person)
    assert (timeline.n_back, timeline.scene.settlement.round.forecast) == (0, 0.5)
    assert timeline.latest.tally.n_rounds == 2


def test_a_person_plays_nature_and_cannot_make_the_answered_sceptic_gain():
    person = Person()
    players = ("human", lambda: person), ("p", "defensive"), ("s", "kernel")
    game = stage(*players, kernel=Linear(), n_train=2, n_test=0)
    script = [("", "e0.5\r"), ("No label pays", "1\r\r2\r-1\r"), ("Predictor won.", "q")]
    first, second = reversed([each.round for each in watch(script, game, person).latest.recent])
    assert (first.x.tolist(), first.label, second.label) == ([0.5], 1, -1)
    assert second.x.tolist() != [0.5]
    assert second.capital <= 1


def test_stepping_back_from_the_verdict_shows_the_last_move():
    timeline = watch("ebq")
    assert (timeline.at_end, timeline.scene) == (False, timeline.latest)


def test_a_transcript_cut_short_says_so(tmp_path):
    next(record(tmp_path / "cut.jsonl", *staged()))
    transcript = Transcript(tmp_path / "cut.jsonl")
    script = [("", "e"), ("The transcript is cut short here.", "q")]
    timeline = watch(script, (transcript.setup, iter(transcript)), transcript=transcript)
    assert isinstance(timeline.scene.event, ObjectMove)


def test_old_scenes_are_dropped_but_the_snapshot_is_kept():
    timeline = watch("esq", max_scenes=4)
    assert isinstance(timeline.scene.event, SnapshotTaken)
    assert (timeline.n_back, timeline.back()) == (3, False)


def test_a_long_series_keeps_a_bounded_and_even_sample():
    positions, values = reduce(Trace.then, range(5000), Trace()).points()
    assert positions == values == [*range(0, 5000, 16), 4999]
    assert len(values) <= MAX_POINTS


def test_a_scene_does_not_grow_with_the_game():
    players = ("linear", "linear"), ("p", "adaptive"), ("s", "kernel+constant")
    setup, events = stage(*players, kernel=Linear(), quantile=0.9, n_train=2000)
    timeline = SceneTimeline(GameScene.opening(setup), events, max_scenes=20)
    sizes = []
    for n_rounds in (500, 2000):
        while timeline.latest.tally.n_rounds < n_rounds:
            timeline.forward()
        sizes.append(len(pickle.dumps(timeline.latest)))
    assert sizes[1] < 1.02 * sizes[0]
    assert sum(timeline.back() for _ in range(50)) == 19


def test_a_person_who_plays_nature_cannot_break_the_adaptive_models_coverage():
    person = Person()
    players = ("human", lambda: person), ("p", "adaptive"), ("s", "kernel")
    game = stage(*players, kernel=Linear(), n_train=90, n_test=0)
    script = [
        ("", "e" + "\r\r" * 40 + "\r"),
        ("A label outside", "1\r" + "\r1\r" * 49),
        ("No Nature can", "q"),
    ]
    record = watch(script, game, person).latest.tally.intervals
    assert record.n_rounds == 90
    assert 1 <= record.n_above <= 0.05 * 90 + 15


class Count(NamedTuple):
    """A scene that knows nothing of games."""

    total: int = 0

    def after(self, event):
        return Count(self.total + event)

    @property
    def ends_round(self):
        return self.total % 5 == 0

    @property
    def is_landmark(self):
        return self.total == 12


def count_page(scene, is_over):
    tiles = [Tile(partial(framed, f"{name} {scene.total}", ""), 60) for name in "ABC"]
    return Page(
        heading=lambda width: Text("Counting"),
        phases=[Phase("Count", scene.total, 20)],
        sentence="Done." if is_over else "Going on.",
        main=tiles[:1],
        others=tiles[1:],
        landmark="dozen",
    )


def test_another_kind_of_scene_gets_the_same_keys():
    script = [("s dozen", "rr "), ("B 11", "v"), ("C 11", "e"), ("Done.", "sbq")]
    assert show(script, SceneTimeline(Count(), iter([1] * 20)), count_page).scene == Count(11)
