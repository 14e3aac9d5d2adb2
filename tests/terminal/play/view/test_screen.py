import io
import re
from dataclasses import replace
from itertools import accumulate

import pytest
from rich.cells import cell_len
from rich.console import Console

from streamcp.data import Examples
from streamcp.experiments.staging import stage
from streamcp.game import Settlement
from streamcp.kernels import Gaussian, Linear, Poly
from streamcp.terminal.play.view.game_panels import bet_panel
from streamcp.terminal.play.view.pages import game_page
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.screen import Screen
from tests.slow import slow

MARKS = Examples.from_rows((({"hours": n % 7}, 8 + n % 7) for n in range(16)), (0, 20))
WIDE = Examples.from_rows(
    (({"school": "ab"[n % 2], **{f"q{j}": n + 100 * j for j in range(90)}}, n) for n in range(16)),
    (0, 20),
)
KEYS = "space move  r round  p run/pause  +/- speed  b back  s snapshot  e end  q quit"
PLAY_ONLY = {"n_calibration": None, "n_test": 0}
COINS = Examples.from_rows((({"hours": n % 7}, n % 7 > 3) for n in range(16)), (0, 1))


def scenes(nature=MARKS, predictor="defensive", sceptic="kernel", kernel=None, **sizes):
    setup, events = stage(
        ("marks", nature),
        (predictor, predictor),
        (sceptic, sceptic),
        kernel=kernel or Linear(),
        keep_order=True,
        **({"n_train": 2, "n_calibration": 9, "n_test": 2} | sizes),
    )
    return list(accumulate(events, GameScene.after, initial=GameScene.opening(setup, events.rows)))


def screen(scene, is_over=False, **state):
    return Screen(game_page(scene, is_over), **state)


def draw(renderable, width=80, height=24):
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(renderable, height=height)
    return console.file.getvalue()


def test_a_round_shows_each_move_in_the_users_units_and_whose_turn_is_next():
    frames = [draw(screen(scene)) for scene in scenes()[:7]]
    turns = ["Nature", "Sceptic", "Predictor", "Sceptic", "Nature", "settlement", "Nature"]
    assert all(f"next: {turn}" in frame for turn, frame in zip(turns, frames, strict=True))
    assert ["◆ forecast 10.0" in frame for frame in frames] == [False] * 3 + [True] * 4
    assert ["● label 8.0" in frame for frame in frames] == [False] * 5 + [True] * 2
    assert "the forecast was 2.0 too high" in frames[5]


def test_the_weights_are_named_with_what_the_round_did_to_them():
    scene = scenes()[6]
    (line,) = (line for line in draw(screen(scene)).splitlines() if "│ hours" in line)
    step = scene.settlement.update[scene.setup.weights.index("hours")]
    assert step > 0
    assert f"▲{step:.3f}" in line


def test_the_object_is_shown_in_the_tables_units_from_its_move_on():
    game = scenes()
    assert "x:" not in draw(screen(game[0]))
    assert " x:  hours 1 " in draw(screen(game[7]))
    assert " x:  hours 5 " in draw(screen(game[24]))


def test_without_the_table_the_object_is_shown_as_the_players_saw_it():
    assert " x, scaled:  hours 1.00 " in draw(screen(scenes()[7]._replace(rows=())))
    scene = scenes("linear")[1]
    assert f"x4 {scene.round.x[3]:.2f}" in draw(screen(scene))


def test_a_wide_object_opens_for_a_person_and_its_pages_hold_every_feature():
    scene = scenes(WIDE)[7]
    assert "more: press x" in draw(screen(scene))
    *pages, closed = (draw(screen(scene, is_asking=True, page_turns=n)) for n in range(3))
    cells = ["school b", *(f"q{j} {1 + 100 * j} " for j in range(90))]
    assert all(cell in "".join(pages) for cell in cells)
    assert "Largest weights" in closed


def test_the_constant_is_named_unless_it_is_a_column_called_1():
    table = Examples.from_rows((({"1": n % 7}, 15) for n in range(16)), (0, 20))
    poly, linear = (draw(screen(scenes(table, kernel=k)[12])) for k in (Poly(1, 1), Linear()))
    assert ("│ (constant) " in poly, "│ (constant) " in linear) == (True, False)
    assert poly.count("│ 1   ") == linear.count("│ 1   ") == 1


def test_a_stage_has_its_name_beside_its_number():
    game = scenes(stages=[f"s{mark}" for mark in range(21)])
    assert "reveals 8.0 (s8)" in draw(screen(game[5]))
    assert "Label      10.0 (s10)" in draw(screen(game[14]))


def test_the_snapshots_forecasts_are_marked_as_its_own():
    game = scenes(predictor="mean")
    assert "◇" not in draw(screen(game[12]))
    for frame in (draw(screen(game[n])) for n in (14, 24)):
        assert ("◇ snapshot" in frame, "◆" in frame, "· mean" in frame) == (True, False, False)


def test_a_negative_capital_is_called_a_debt_and_the_end_has_a_verdict():
    scene = scenes(COINS, "constant", "constant", n_calibration=None, n_test=None)[10]
    assert "now -1, a debt" in draw(screen(scene))
    assert "bets on credit" in draw(screen(scene))
    assert "Predictor won." in draw(screen(scene, is_over=True))


def test_a_debt_is_explained_and_the_sceptic_whose_capital_is_evidence_is_named():
    game = scenes(COINS, "constant", "constant", n_calibration=None, n_test=None)
    for frame in (draw(screen(game[10])), draw(screen(game[10], is_over=True))):
        said = " ".join(frame.replace("│", " ").split())
        assert "Debt is allowed" in said
        assert "--sceptic kelly." in said


def test_the_rule_of_the_game_is_shown_with_the_rounds_numbers():
    scene = scenes(predictor="constant", sceptic="constant", n_calibration=None, n_test=None)[5]
    assert "Cₙ = Cₙ₋₁ + sₙ(yₙ - ŷₙ) = 1 + 1 × ((-0.2) - 0) = 0.8," in draw(screen(scene))


@pytest.mark.parametrize(("sceptic", "is_on_the_axis"), [("kernel", True), ("constant", False)])
def test_the_label_stands_on_the_axis_unless_the_curve_is_its_payoff(sceptic, is_on_the_axis):
    game = scenes(predictor="last", sceptic=sceptic, n_train=9, n_calibration=None, n_test=None)
    scene = next(s for s in game if s.ends_round and s.round.number == 8)
    (line,) = (line for line in draw(bet_panel(scene), 60, 16).splitlines()[:-1] if "●" in line)
    assert (" 0┤" in line) == is_on_the_axis


def test_two_valued_labels_end_with_a_calibration_plot():
    end = scenes(COINS, "constant", n_train=7, n_calibration=4)[-1]
    assert "Brier score 0.250" in draw(screen(end, is_over=True))


def test_each_phase_has_its_panels():
    game = scenes()
    snapshot, calibration, test = (draw(screen(game[n])) for n in (13, 22, 24))
    assert "▶ Snapshot" in snapshot
    assert "▶ Calibrate 9/9" in calibration
    assert "Calibration scores" in calibration
    assert all(title in test for title in ("p-value of each label", "Running coverage", "Set "))
    assert f"{game[24].tally.n_covered} of 2" in test


@pytest.mark.parametrize(
    "size", [(80, 24), slow((160, 50)), slow((50, 24)), slow((80, 12)), (20, 6), (3, 2)]
)
@pytest.mark.parametrize("state", [{}, {"page_turns": 1}, {"is_over": True}])
def test_a_frame_fills_the_window_exactly(size, state):
    for scene in scenes(COINS if "is_over" in state else WIDE if state else MARKS)[::4]:
        lines = draw(screen(scene, **state), *size).splitlines()
        assert [cell_len(line) for line in lines] == [size[0]] * size[1]


@pytest.mark.slow
def test_the_smallest_full_window_cuts_nothing_and_lists_every_key():
    for scene in scenes():
        frame = draw(screen(scene))
        assert "…" not in frame
        assert KEYS in frame


@pytest.mark.parametrize(
    ("players", "words"),
    [
        ({"sceptic": "step", "nature": "adversary"}, "where S is not 0"),
        ({"sceptic": "ramp", "nature": "adversary"}, "a root of S"),
        ({"sceptic": "constant"}, "it gains if the label is above"),
        ({"kernel": Gaussian(1)}, "No Sceptic here keeps"),
    ],
)
def test_other_players_are_explained(players, words):
    assert any(words in draw(screen(scene)) for scene in scenes(**players)[:7])


def test_a_capital_that_compounds_gets_a_log_scale():
    game = scenes("adversary", "last", "kelly", n_train=40, n_calibration=None, n_test=None)
    assert "log scale" in draw(screen(game[-1]))


def test_names_are_neither_markup_nor_escapes():
    scene, name = scenes()[6], "[/b]\x1bc"
    setup = replace(scene.setup, nature=name, target=name, weights=(name, "y"))
    frame = draw(screen(scene._replace(setup=setup)), 160, 50)
    assert frame.count(r"[/b]\x1bc") == 3
    named = scene._replace(setup=replace(scene.setup, stages=(name,) * 21), rows=[{name: 1}])
    assert draw(screen(named, page_turns=1), 160, 50).count(r"[/b]\x1bc") == 3


def words(scene, *size, **state):
    return " ".join(draw(screen(scene, **state), *size).replace("│", " ").split())


@pytest.mark.parametrize(
    "players",
    [
        {},
        {"quantile": 0.8},
        {"quantile": 0.2, "predictor": "quantile", "sceptic": "kelly", **PLAY_ONLY},
        {"sceptic": "kernel+star"},
        {"sceptic": "ramp+kelly", "nature": COINS},
        {"predictor": "adaptive"},
        {"predictor": "adaptive", "sceptic": "kelly+constant", "quantile": 0.5, **PLAY_ONLY},
        {"predictor": "mean"},
    ],
)
@pytest.mark.parametrize("size", [(80, 24), (200, 60), slow((44, 13))])
def test_every_move_of_every_kind_of_game_fills_the_window(players, size):
    game = scenes(**players)
    shown = [screen(scene, panel_turns=n) for n, scene in enumerate(game[:16] + game[-2:])]
    for each in [*shown, screen(game[-1], is_over=True)]:
        lines = draw(each, *size).splitlines()
        assert [cell_len(line) for line in lines] == [size[0]] * size[1]


def test_the_default_game_shows_its_error_falling_beside_the_running_means():
    marks = Examples.from_rows((({"hours": n % 7}, 4 + 2 * (n % 7)) for n in range(200)), (0, 20))
    game = scenes(marks, kernel=Poly(1, 3), n_train=200, **PLAY_ONLY)
    (early, _), (late, baseline) = (
        map(float, re.search(r"Recent error ([\d.]+).*running mean ([\d.]+)", words(s)).groups())
        for s in (game[60], game[-1])
    )
    assert baseline == pytest.approx(4, abs=0.2)
    assert late < min(early, baseline) / 2


def test_a_quantiles_game_shows_the_ticket_and_the_share_of_labels_above():
    game = scenes(predictor="constant", sceptic="constant", quantile=0.75, n_train=7, **PLAY_ONLY)
    assert "0.75 quantile" in words(game[0])
    assert "it is below the forecast, as 75% should be" in words(game[4])
    assert "sₙ(1{yₙ > ŷₙ} - 0.25) = 1 + 1 × (-0.25) = 0.75." in words(game[5])
    assert "a tie counts against the stake" in words(game[14])
    assert all(part in words(game[-1]) for part in ("Labels above 57.1%", "with ties 71.4%"))


def test_a_sum_shows_each_sceptics_capital():
    scene = scenes(predictor="constant", sceptic="constant+step", **PLAY_ONLY)[5]
    assert all(part in words(scene) for part in ("1: constant 0.3", "2: step 0.7", "together 1"))


def test_the_adaptive_model_shows_a_miss_its_debt_and_the_end_that_the_debt_moved():
    game = scenes("adversary", "adaptive", n_train=300, **PLAY_ONLY)
    scene = next(
        scene
        for scene in reversed(game)
        if isinstance(scene.event, Settlement) and scene.round.label > scene.round.interval.upper
    )
    interval, (_, debt), frame = scene.round.interval, scene.tally.debts, words(scene)
    assert f"above {scene.tally.intervals.n_above} {debt:+.2f}" in frame
    assert f"{interval.without_debts[1]:.2f} → {interval.upper:.2f}" in frame
    assert f"that side's debt rises to {debt:.2f}" in frame
    assert all(part in frame for part in ("×", "░", "The model's weights", "v more"))
    assert "guaranteed" in words(scene, panel_turns=1)
    assert any("The debts have moved it out to the bounds" in words(each) for each in game[-60:])
    assert "No Nature can make them miss over 38 more" in words(game[-1], is_over=True)
