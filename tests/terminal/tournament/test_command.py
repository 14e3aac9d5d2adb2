import csv
import json
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from streamcp.experiments import tournament
from streamcp.terminal import main
from streamcp.terminal.figures import amount
from streamcp.terminal.tournament.figure import draw_capitals

SHORT = ["--n-rounds", "20", "--n-seeds", "2"]
PAIRINGS = ["--nature", "linear", "--predictor", "defensive,mean", "--sceptic", "kernel"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    return lambda *arguments: (main(["tournament", *SHORT, *arguments]), *capsys.readouterr())


@pytest.fixture
def standings():
    result = tournament(["linear"], ["defensive", "mean"], ["kernel"], n_rounds=20, n_seeds=2)
    return result.standings()


def test_json_and_csv_hold_the_librarys_standings(run, standings):
    _, out, _ = run(*PAIRINGS, "--json", "--csv", "standings.csv")
    assert json.loads(out)["standings"] == [row._asdict() for row in standings]
    assert [game["seed"] for game in json.loads(out)["games"]] == [0, 1, 0, 1]
    rows = csv.DictReader(Path("standings.csv").read_text().splitlines())
    assert [float(row["capital"]) for row in rows] == [row.capital for row in standings]


def test_the_table_gives_each_loss_with_its_spread(run, standings):
    _, out, _ = run(*PAIRINGS)
    assert all(f"{row.loss:.4f} ± {row.loss_sd:.4f}" in " ".join(out.split()) for row in standings)


def test_the_table_gives_kellys_median_and_growth_and_not_its_mean(run):
    (row,) = tournament(["linear"], ["last"], ["kelly"], n_rounds=20, n_seeds=2).standings()
    _, out, _ = run("--nature", "linear", "--predictor", "last", "--sceptic", "kelly")
    assert out.splitlines()[2].split()[-2:] == [amount(row.median_capital), f"{row.log_growth:.4f}"]


def test_two_valued_labels_get_a_brier_score_and_a_calibration_plot(run):
    name = "a_table_whose_name_takes_up_much_of_the_line.csv"
    Path(name).write_text("x,y\n" + "1,1\n0,0\n0,0\n0,0\n" * 5)
    game = [name, "--target", "y", "--bounds", "0", "1", "--predictor", "constant"]
    _, out, _ = run(*game)
    assert all(part in out for part in (name, "0.2500", "constant vs kernel", "●", "shrunk"))
    result = json.loads(run(*game, "--json", "--no-shrink", "--plot", "plot.svg")[1])
    assert {(game["brier"], game["shrink"]) for game in result["games"]} == {(0.25, False)}
    mark = {"probability": 0.5, "frequency": 0.25, "n_rounds": 40}
    assert [each["curve"] for each in result["calibration_curves"]] == [[mark]] * 2
    assert "constant: Brier score 0.250" in Path("plot.svg").read_text()


def test_curves_that_coincide_do_not_hide_each_other():
    result = tournament(["linear"], ["defensive", "k29"], ["kernel"], n_rounds=20, n_seeds=2)
    draw_capitals(result, figure := Figure())
    under, over, _ = figure.axes[0].lines
    assert under.get_ydata().tolist() == over.get_ydata().tolist()
    assert under.get_linewidth() > over.get_linewidth()
    assert under.get_linestyle() != over.get_linestyle()
    assert under.get_markevery() != over.get_markevery()


def test_more_jobs_give_the_same_results(run):
    assert run(*PAIRINGS, "--json", "--jobs", "2")[:2] == run(*PAIRINGS, "--json")[:2]


def test_a_table_plays_as_a_nature(run):
    Path("[b]t.csv").write_text("x,y\n" + "1,10\n" * 8)
    table = ["[b]t.csv", "--target", "y", "--bounds", "0", "10"]
    players = ["--predictor", "constant", "--sceptic", "constant"]
    (row,) = json.loads(run(*table, *players, "--json")[1])["standings"]
    assert (row["loss"], row["capital"]) == (1, 9)
    assert "[b]t.csv" in run(*table, *players)[1]


def test_a_players_exception_names_its_pairing_and_spares_the_others(run):
    Path("faulty.py").write_text("class Sceptic:\n    def stake(self, round): return 1 / 0\n")
    status, out, err = run(*PAIRINGS, "--sceptic", "faulty:Sceptic", "--json")
    assert status == 1
    assert [row["n_games"] for row in json.loads(out)["standings"]] == [2, 0, 2, 0]
    assert "Nature linear, Predictor mean, Sceptic faulty:Sceptic, seed 0: ZeroDivisionError" in err


def test_the_image_is_written(run):
    assert run(*PAIRINGS, "--plot", "capital.png")[0] == 0
    assert Path("capital.png").read_bytes().startswith(b"\x89PNG")


def test_a_capital_that_compounds_is_drawn_on_a_log_scale():
    result = tournament(["adversary"], ["last"], ["kelly", "ramp"], n_rounds=20, n_seeds=2)
    draw_capitals(result, figure := Figure())
    assert [axes.get_yscale() for axes in figure.axes[:2]] == ["log", "linear"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--nature", "calm"], "no Nature is called 'calm'"),
        (["--jobs", "0"], "at least 1"),
        (["--csv", "a.png", "--plot", "a.png"], "would overwrite"),
        (["--target", "y"], "name its file"),
    ],
)
def test_a_mistake_gets_one_plain_message(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_the_table_gives_regret_and_calibration_error(run, standings):
    cells = [line.split() for line in run(*PAIRINGS)[1].splitlines()[2:4]]
    assert [row[7:9] for row in cells] == [
        [f"{row.regret:.4f}", f"{row.calibration_error:.3f}"] for row in standings
    ]


def test_a_quantile_has_its_own_baseline_and_loss(run):
    result = json.loads(run("--nature", "linear", "--quantile", "0.9", "--json")[1])
    assert result["quantile"] == 0.9
    assert {row["predictor"] for row in result["standings"]} == {"defensive", "quantile", "last"}
    assert "pinball loss of the 0.9 quantile" in run(*PAIRINGS, "--quantile", "0.9")[1]
