"""The screens of a watched job, and its keys."""

import io
import pickle
import threading
from itertools import cycle

import numpy as np
import pytest
from rich.cells import cell_len
from rich.console import Console

from streamcp.terminal.view.screen import Screen
from streamcp.terminal.view.timeline import SceneTimeline
from streamcp.terminal.watch.events import Arrival, Background, Issue, blank_points, unlabelled
from streamcp.terminal.watch.pages import Pages
from streamcp.terminal.watch.relay import Relay, RelayTimeline
from streamcp.terminal.watch.scene import ReplayScene
from streamcp.terminal.watch.wording import number
from tests.terminal.play.view.test_viewer import show
from tests.terminal.watch.tables import ROWS, TIMED, UNTIMED, shops

VALIDATION = f"{TIMED} --horizon 3 --validate 4"


def drawn(scene, size=(80, 24), pages=None, panel_turns=0, is_over=False):
    width, height = size
    console = Console(file=io.StringIO(), width=width, height=height, color_system=None)
    page = (pages or Pages()).describe(scene, is_over)
    console.print(Screen(page, panel_turns=panel_turns))
    return console.file.getvalue()


def watch(script, recorder, events=None):
    """Step through a job that runs in another thread, as the command does."""
    relay = Relay()

    def job():
        for event in events or recorder.events:
            relay.put(event)
        relay.end()

    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    pages = Pages()
    timeline = RelayTimeline(ReplayScene.opening(recorder.subject), relay)
    try:
        show(script, timeline, pages.describe)
    finally:
        relay.close()
    return timeline, pages


@pytest.mark.parametrize("size", [(80, 24), (200, 60), (400, 120), (44, 14), (12, 9), (1, 1)])
def test_every_screen_fills_its_window(record, size):
    scenes = record("forecast", shops(30), VALIDATION).scenes()
    for turns, scene in enumerate([*scenes[:4], *scenes[-2:]]):
        lines = drawn(scene, size, panel_turns=turns, is_over=scene is scenes[-1]).splitlines()
        assert [cell_len(line) for line in lines] == [size[0]] * size[1]


def test_a_large_window_has_every_panel_and_names_stay_text(record):
    shown = drawn(record("forecast", shops(30), VALIDATION).scenes()[-3], (200, 60))
    titles = "History and forecasts", "Coverage by horizon", "Alarms", "The fan from 2030-01-25"
    for text in (*titles, "3 series, troubled first", "The latest labels", "[bold]south[/]", "西"):
        assert text in shown
    assert "\x1b" not in shown


def test_a_scene_looks_the_same_whatever_has_come_since(record):
    recorder = record("forecast", shops(30), VALIDATION)
    scene = ReplayScene.opening(recorder.subject)
    at_the_time = []
    for event in recorder.events:
        scene = scene.after(event)
        at_the_time.append((scene, drawn(scene, (200, 60))))
    for scene, shown in at_the_time:
        assert drawn(scene, (200, 60)) == shown


def test_a_label_shows_nowhere_until_its_delay_has_passed(record):
    frame = shops(12, ["a"]).drop(columns="shop")
    frame.loc[6, "sales"] = 987
    scenes = record("predict", frame, f"{UNTIMED} --delay 2").scenes()
    first = next(k for k, scene in enumerate(scenes) if "987" in drawn(scene, (200, 60)))
    assert "The label for row 7 is 987" in drawn(scenes[first])
    assert "The forecast for row 9 " in drawn(scenes[first - 1])


def test_coverage_by_horizon_is_counted_as_on_paper(record):
    subject = record("forecast", shops(30), VALIDATION).subject
    points = blank_points(np.zeros(4), np.arange(4.0))
    points["horizon"] = 1, 1, 2, 50
    points["label"] = 0, 3, 1, -3
    points["lower"] = -1
    points["upper"] = 1
    points["is_counted"] = True
    scene = ReplayScene.opening(subject).after(Arrival(points, points))
    lines = [line.split() for line in drawn(scene).splitlines() if "% of" in line]
    assert [(line[1], line[3], line[5]) for line in lines] == [
        ("1", "50%", "2"),
        ("2", "100%", "1"),
        ("49-52", "0%", "1"),
    ]


@pytest.mark.parametrize("ends", [(-np.inf, np.inf), (-1e308, 1e308), (5, 5), (0, 1e-300)])
def test_any_interval_can_be_drawn(record, ends):
    subject = record("forecast", shops(30), VALIDATION).subject
    points = blank_points(np.zeros(1), np.zeros(1))
    points["lower"], points["upper"] = ends
    points["forecast"] = points["label"] = min(ends[1], 5)
    issued = ReplayScene.opening(subject).after(Issue(unlabelled(points), 1))
    assert "◆" in drawn(issued).split("╰")[0]
    assert "●" in drawn(issued.after(Arrival(points, points)), (200, 60)).split("╰")[0]


def test_a_fan_has_no_gap_between_its_steps(record):
    subject = record("forecast", shops(30), VALIDATION).subject
    points = blank_points(np.zeros(100), np.arange(100.0))
    points["lower"] = -1
    points["upper"] = 1
    scene = ReplayScene.opening(subject).after(Background(points))
    for width in range(76, 84):
        top = drawn(scene, (width, 24)).splitlines()[3]
        assert set(top.partition("┤")[2].removesuffix(" │")) == {"░"}


def test_numbers_have_the_digits_that_tell_them_apart():
    assert number(1013.264, 0.5) == "1013.26"
    assert number(1_234_567.8, 1e6) == "1,234,568"
    assert number(0.012345, 1) == "0.0123"


def test_the_keys_step_through_the_rounds_and_back(record):
    recorder = record("forecast", shops(30), VALIDATION)
    timeline, _ = watch([("", "rr b"), ("rewound", "q")], recorder)
    assert (timeline.scene.n_done, timeline.scene.move.kind) == (2, Issue)
    assert (timeline.latest.n_moves, timeline.latest.move.kind) == (5, Arrival)


def test_the_job_waits_until_its_next_event_is_wanted():
    relay = Relay()
    done = []

    def job():
        for k in range(3):
            done.append(k)
            relay.put(k)

    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    events = iter(relay)
    assert (next(events), next(events), done) == (0, 1, [0, 1])
    relay.close()
    thread.join()
    assert done == [0, 1, 2]


def test_s_goes_to_the_alarm_and_n_to_the_series_troubled_ones_first(record):
    recorder = record("predict", shops(100, breaks_at=80), ROWS)
    timeline, pages = watch([("", "s"), ("An alarm rings for 西", "q")], recorder)
    assert "forecasts of series 西" in drawn(timeline.scene, pages=pages)

    timeline, pages = watch([("", "en"), ("That was all", "q")], recorder)
    visited = []
    next_series, most_troubled = pages.describe(timeline.scene).actions
    for action in (next_series, next_series, next_series, most_troubled):
        visited.append(drawn(timeline.scene, pages=pages).split("of series ")[1].split()[0])
        action.act()
    assert len(set(visited)) == 3
    assert visited[2] == "西"
    assert "forecasts of series 西" in drawn(timeline.scene, pages=pages)


def test_the_keys_work_while_the_job_waits_for_a_pipe(record):
    recorder = record("forecast", shops(30), VALIDATION)
    rows_come = threading.Event()

    def quiet_pipe():
        yield from recorder.events[:2]
        rows_come.wait()

    script = [("", "e"), ("waiting", "v"), ("Alarms", "b"), ("rewound", "q")]
    timeline, _ = watch(script, recorder, quiet_pipe())
    rows_come.set()
    assert (timeline.scene.n_moves, timeline.latest.n_moves) == (1, 2)


def test_memory_does_not_grow(record):
    recorder = record("predict", shops(30), f"{ROWS} --every 1w")
    timeline = SceneTimeline(ReplayScene.opening(recorder.subject), cycle(recorder.events), 20)
    sizes = []
    for n_moves in (1900, 6000):  # The curve of the coverage is about as full after each.
        for _ in range(n_moves):
            timeline.forward()
        sizes.append(len(pickle.dumps(timeline.latest._replace(subject=None))))
    assert sizes[1] < 1.02 * sizes[0]
