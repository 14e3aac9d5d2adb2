import json
import sys
from pathlib import Path

import numpy as np
import pytest

from streamcp.conformal import InductiveConformal
from streamcp.data import synthetic_cohort
from streamcp.experiments import catalog
from streamcp.game import DefensivePredictor, Game, KernelSceptic, ReplayNature
from streamcp.terminal import main

SHORT = ["--n-train", "30", "--n-calibration", "10", "--n-test", "5"]
MARKS = ["marks.csv", "--target", "mark", "--bounds", "0", "20"]
PLAYERS = """\
class High:
    def forecast(self, round):
        return 1.0

class Wild:
    def forecast(self, round):
        return round.number / 2

class Broken:
    def forecast(self, round):
        return 1 / 0

class Interrupted:
    def forecast(self, round):
        raise KeyboardInterrupt

class Bent:
    # "50%" comes true 25% of the time, "27%" 55%, and "73%" always.
    SAID, TRUTH = (0.27, 0.5, 0.5, 0.73), (0.55, 0.25, 0.25, 1)

    def next_object(self):
        return [0.0]

    def forecast(self, round):
        return 2 * self.SAID[round.number % 4] - 1

    def label(self, round):
        from random import Random
        return 1 if Random(round.number).random() < self.TRUTH[round.number % 4] else -1
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "own_players", raising=False)
    Path("own_players.py").write_text(PLAYERS)
    hours = np.random.default_rng(0).uniform(0, 10, 100)
    rows = (f"{h:.2f},{'ab'[n % 2]},{round(5 + h + n % 2)}\n" for n, h in enumerate(hours))
    Path("marks.csv").write_text("hours,school,mark\n" + "".join(rows))

    def run(*arguments):
        return main(["play", *arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def summary(run):
    def summary(*arguments):
        status, out, err = run(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return summary


def test_the_summary_is_that_of_the_library(summary):
    X, y, _ = synthetic_cohort().shuffled(3).encode(375)
    game = Game(ReplayNature(X, y), DefensivePredictor(), KernelSceptic())
    game.play(375)
    conformal = InductiveConformal(game.snapshot(), X[375:500], y[375:500])
    sets = [conformal.prediction_set(x, 0.8) for x in X[500:]]

    result = summary("--seed", "3", "--level", "0.8")
    assert result["capital"] == game.capital
    assert result["coverage"] == np.mean([y[500 + n] in each for n, each in enumerate(sets)])
    assert result["mean_size"] == pytest.approx(np.mean([each.size for each in sets]))


def test_a_table_is_reported_in_its_own_units(summary):
    result = summary(*MARKS, "--keep-order")
    marks = [float(line.split(",")[-1]) for line in Path("marks.csv").read_text().split()[1:]]
    assert (result["n_train"], result["n_calibration"], result["n_test"]) == (60, 20, 20)
    assert [test["label"] for test in result["examples"]] == pytest.approx(marks[80:85])
    for test in result["examples"]:
        inside = any(low <= test["label"] <= high for low, high in test["intervals"])
        assert test["covered"] == inside == (test["p_value"] > 0.1)


def test_the_plain_summary_gives_the_figures_of_the_json(run, summary):
    result, (_, out, _) = summary(*MARKS), run(*MARKS)
    assert f"Coverage   {result['coverage']:.1%}" in out
    assert f"Mean size  {result['mean_size']:.1f}" in out
    assert "\x1b" not in out


def test_the_seed_decides_the_game(summary):
    assert summary(*MARKS) == summary(*MARKS) != summary(*MARKS, "--seed", "1")


@pytest.mark.parametrize(
    ("role", "name"),
    [
        *(("nature", name) for name in catalog.NATURES),
        *(("predictor", name) for name in catalog.PREDICTORS),
        *(("sceptic", name) for name in catalog.SCEPTICS),
    ],
)
def test_every_built_in_player_plays_to_the_end(summary, role, name):
    result = summary(f"--{role}", name, *SHORT)
    assert result[role].endswith(name)
    assert (result["n_train"], result["n_calibration"], result["n_test"]) == (30, 10, 5)


def test_with_no_betting_function_the_whole_table_is_played(summary):
    result = summary(*MARKS, "--predictor", "mean", "--sceptic", "kelly")
    assert (result["n_train"], result["n_test"], result["coverage"]) == (100, 0, None)


def test_a_users_class_is_found_in_the_current_folder(summary):
    result = summary(*MARKS, "--predictor", "own_players:High", "--sceptic", "constant")
    marks = np.loadtxt("marks.csv", delimiter=",", skiprows=1, usecols=2)
    assert result["capital"] == pytest.approx(1 + np.sum((marks - 20) / 10))


@pytest.mark.parametrize(("sceptic", "warns"), [("step", True), ("ramp", False)])
def test_a_function_with_no_root_is_warned_of(run, sceptic, warns):
    assert ("no root for 5 of 5" in run("--sceptic", sceptic, *SHORT)[2]) == warns


@pytest.mark.parametrize(
    ("players", "winner", "finding"),
    [
        ([], "predictor", "defended"),
        (["--predictor", "mean", "--sceptic", "kelly"], "sceptic", "evidence"),
        (["--predictor", "last"], "sceptic", "credit"),
    ],
)
def test_a_game_ends_with_a_verdict(run, summary, players, winner, finding):
    verdict = summary(*MARKS, *players)["verdict"]
    assert (verdict["winner"], verdict["finding"]) == (winner, finding)
    assert " ".join(run(*MARKS, *players)[1].split()).endswith(f"Verdict: {verdict['text']}")


def test_kelly_bets_through_the_kernel_and_so_sees_a_curve_that_bends(summary):
    players = "--nature", "own_players:Bent", "--predictor", "own_players:Bent"
    linear, cubic = (
        summary(*players, "--sceptic", "kelly", "--n-train", "3000", "--kernel", kernel)["capital"]
        for kernel in ("Poly(1, 1)", "Poly(1, 3)")
    )
    assert linear < 20 < 1e50 < cubic


def test_each_scale_is_offered_and_named(run, summary):
    arguments = "--kernel", "Poly(3, 1)", "--n-train", "300"
    shrunk, whole = summary(*arguments), summary(*arguments, "--no-shrink")
    assert (shrunk["shrink"], whole["shrink"]) == (True, False)
    assert shrunk["n_rootless"] < shrunk["n_test"] / 2 < whole["n_rootless"]
    assert "standardised and shrunk" in run(*SHORT, "--shrink")[1]
    _, out, err = run(*arguments, "--no-shrink")
    assert ("not shrunk" in out, "try --shrink" in err) == (True, True)


def test_two_named_labels_get_a_brier_score_and_a_calibration_plot(run, summary):
    Path("rain.csv").write_text("cloud,sky\n" + "1,wet\n0,dry\n0,dry\n0,dry\n" * 10)
    game = ["rain.csv", "--target", "sky", "--stages", "dry,wet", "--predictor", "constant"]
    result = summary(*game, "--keep-order", "--record", "game.jsonl")
    assert result["brier"] == 0.25
    assert result["calibration_curve"] == [{"probability": 0.5, "frequency": 0.25, "n_rounds": 24}]
    _, out, _ = run("--replay", "game.jsonl", "--plot", "game.svg")
    assert all(part in out for part in ("0 (dry), 1 (wet)", "was 1.000 (wet)", "●", "0.1875"))
    assert "Brier score 0.250" in Path("game.svg").read_text()
    assert summary(*MARKS)["brier"] is None


def test_too_few_scores_are_warned_of(run):
    assert "too few for a level of 99%" in run(*SHORT, "--level", "0.99")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", *MARKS[1:]], "absent.csv: No such file"),
        (["marks.csv"], "--target"),
        (["--target", "mark"], "name its file"),
        (["--bounds", "0", "20"], "their own bounds"),
        ([*MARKS, "--nature", "linear"], "not both"),
        ([*MARKS, "--n-train", "100"], "leave none to test"),
        ([*MARKS, "--record", "marks.csv"], "would overwrite"),
        (["--replay", "marks.csv"], "not a transcript"),
        (["--replay", "marks.csv", "--seed", "1"], "takes only --json"),
        (["--kernel", "Cubic"], "not a kernel"),
        (["--sceptic", "oracle"], "no Sceptic is called 'oracle'"),
        (["--sceptic", "human"], "use a terminal"),
        (["--nature", "human"], "use a terminal"),
        (["--nature", "linear", "--no-shrink"], "only a table's features"),
        (["--predictor", "mean", "--sceptic", "kelly", *SHORT], "nothing to calibrate"),
        (["--sceptic", "own_players:High"], "High cannot play Sceptic"),
        (["--predictor", "own_players:Absent"], "cannot load own_players:Absent"),
        (["--predictor", "own_players:Wild"], "illegal move by Predictor in round 3"),
        (["--predictor", "own_players:Broken"], "own_players.py, line 11: ZeroDivisionError"),
    ],
)
def test_a_mistake_gets_one_plain_message(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out, err.count("error: ")) == (1, "", 1)
    assert message in err


def test_an_interrupt_is_quiet(run):
    assert run("--predictor", "own_players:Interrupted") == (130, "", "")


def test_a_columns_name_is_neither_markup_nor_an_escape(run):
    name = "[/bold]\x1b[2J"
    Path("marks.csv").write_text(Path("marks.csv").read_text().replace("mark", name))
    _, out, _ = run("marks.csv", "--target", name, "--bounds", "0", "20")
    assert r"[/bold]\x1b[2J from 0 to 20" in out


def test_a_replay_gives_the_summary_of_its_game(summary):
    assert summary(*MARKS, "--record", "game.jsonl") == summary("--replay", "game.jsonl")


def test_a_transcript_cut_short_replays_up_to_the_cut(run):
    run(*MARKS, "--record", "game.jsonl")
    lines = Path("game.jsonl").read_text().splitlines(keepends=True)
    Path("game.jsonl").write_text("".join(lines[: 1 + 6 * 7]) + lines[1 + 6 * 7][:20])
    status, out, err = run("--replay", "game.jsonl", "--json")
    assert (status, json.loads(out)["n_train"], json.loads(out)["cut_short"]) == (0, 7, True)
    assert "cut short" in err


def test_a_quantile_is_played_summed_up_and_replayed(run, summary):
    game = "--nature", "linear", "--quantile", "0.8"
    result = summary(*game, "--record", "game.jsonl")
    assert (result["quantile"], result["score"]) == (0.8, "above")
    assert result["share_above"] == pytest.approx(0.2, abs=0.02)
    assert result["pinball_loss"] < 0.6 * result["baseline_error"]
    assert all(test["intervals"][0][0] == -1 for test in result["examples"])
    assert result == summary("--replay", "game.jsonl")
    _, out, _ = run(*game, "--predictor", "mean", "--sceptic", "kelly")
    assert "each forecast were its label's 0.8 quantile" in " ".join(out.split())


def test_sceptics_add_up_and_the_defensive_predictor_answers_those_that_announce(run, summary):
    result = summary(*MARKS, "--sceptic", "newton + constant", "--plot", "game.svg")
    newton, constant = result["capitals"]
    assert (newton["sceptic"], constant["sceptic"]) == ("newton", "constant")
    assert newton["capital"] <= 0.5 + 1e-9
    assert newton["capital"] + constant["capital"] == pytest.approx(result["capital"])
    assert result["rmse"] == summary(*MARKS, "--sceptic", "newton")["rmse"]
    assert "Capitals   newton " in run(*MARKS, "--sceptic", "newton+constant")[1]


def test_the_adaptive_models_intervals_are_summed_up_in_the_users_units(summary):
    result = summary(*MARKS, "--predictor", "adaptive", "--record", "game.jsonl")
    lines = map(json.loads, Path("game.jsonl").read_text().splitlines()[1:])
    moves = [line for line in lines if line["event"] in ("forecast", "label")]
    ends = np.array([(move["interval"]["lower"], move["interval"]["upper"]) for move in moves[::2]])
    labels = np.array([move["label"] for move in moves[1::2]])
    assert len(labels) == 100
    assert result["intervals"]["coverage"] == np.mean(
        (ends[:, 0] <= labels) & (labels <= ends[:, 1])
    )
    assert result["intervals"]["width"] == pytest.approx(10 * np.diff(ends).mean())
    assert result == summary("--replay", "game.jsonl")
    assert summary(*MARKS)["intervals"] is None
