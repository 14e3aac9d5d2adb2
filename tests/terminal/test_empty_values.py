"""An empty value, as from an unset shell variable, is refused by every option of every command."""

from pathlib import Path

import pandas as pd
import pytest

from streamcp.files import dumps
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster
from streamcp.terminal import main
from streamcp.terminal.app import app

COMMANDS = [name for name in app if not name.startswith("-")]
SALES = pd.DataFrame(
    {"shop": ["a", "b"] * 6, "day": pd.date_range("2030-01-01", periods=6).repeat(2), "y": 3.0}
)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_refuses_an_empty_value(command, capsys):
    arguments = app[command].assemble_argument_collection()
    options = [a.name for a in arguments if a.name.startswith("--") and not a.is_flag()]
    assert options
    for option in options:
        for words in ([option, ""], [f"{option}="]):
            assert main([command, *words]) == 2
            assert f"the value of {option} is empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    "words",
    [
        ["--series", ""],
        ["--series", ","],
        ["--series", " "],
        ["--series", "a,"],
        ["--at", ""],
        ["--at", ", ,"],
        ["--series", "a", "--since", ""],
        ["--series", "", "--at", "2030-01-02"],
        ["--since", "2030-01-02", "--until="],
    ],
)
def test_forget_takes_nothing_back_for_an_empty_value(words, capsys):
    SALES.to_csv("rows.csv", index=False)
    options = "--target y --time day --series shop --horizon 1 --state s"
    assert main(["forecast", "rows.csv", *options.split()]) == 0
    before = Path("s").read_bytes()
    assert main(["forget", "--state", "s", *words]) in (1, 2)
    assert "empty" in capsys.readouterr().err
    assert Path("s").read_bytes() == before


def test_an_empty_file_name_is_not_the_working_folder(capsys):
    assert main(["play", ""]) == 2
    assert "an argument is empty" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--missing", "--stages"])
def test_an_option_without_its_value_does_not_swallow_the_next(option, capsys):
    assert main(["predict", "rows.csv", option, "--no-header"]) == 2
    assert "'--no-header' is an option" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "words"),
    [("x y\n1 0,5\n", ["--separator", " ", "--decimal", ","]), ("x,y\n1,0.5\n", ["--separator=,"])],
)
def test_a_mark_on_its_own_is_a_value_where_one_is_wanted(text, words, capsys):
    Path("rows.csv").write_text(text)
    assert main(["predict", "rows.csv", "--target", "y", "--bounds", "0", "1", *words]) == 0
    assert capsys.readouterr().out.splitlines()[1].split(",")[3] == "0.5"


@pytest.mark.parametrize(
    "model",
    [
        ConformalForecaster(1, time="day", series="shop"),
        AdaptiveConformalRegressor((0, 9), time="day", series="shop", forest=False),
    ],
    ids=["forecaster", "regressor"],
)
def test_forget_in_python_takes_nothing_back_for_nothing(model):
    model.learn_many(SALES.drop(columns="y"), SALES["y"])
    before = dumps(model)
    for series in ([], (), set()):
        with pytest.raises(ValueError, match="the key of one series"):
            model.forget(series=series)
    with pytest.raises(TypeError, match="expected a data frame"):
        model.forget([])
    assert dumps(model) == before
    assert model.forget(SALES[:0]) == 0
    assert model.forget(series="a") == model.forget(series="b") == 6
