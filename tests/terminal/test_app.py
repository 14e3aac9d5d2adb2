import os
import subprocess
import sys

import pytest

import streamcp
from streamcp.experiments import catalog
from streamcp.terminal import main, players
from streamcp.terminal.app import _COMMANDS
from tests.slow import slow

MAIN = "import sys; from streamcp.terminal import main; status = main(sys.argv[1:]); "


def python(code, *arguments, **options):
    command = [sys.executable, "-c", MAIN + code, *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)


def test_help_loads_neither_numba_nor_river():
    report = "print('ended:', status, {'numba', 'river'} & set(sys.modules))"
    code = f"{report}\nfor name in {[*_COMMANDS]}: status = main([name, '--help']); {report}"
    printed = python(code, "--help", stdout=subprocess.PIPE).stdout
    *pages, rest = printed.split("ended: 0 set()\n")
    assert (len(pages), rest) == (1 + len(_COMMANDS), "")
    assert all(page.startswith("Usage: streamcp") for page in pages)


def test_a_plain_game_loads_no_slow_library_that_it_does_not_use():
    slow = "{'river', 'joblib', 'matplotlib', 'prompt_toolkit', 'scipy.optimize'}"
    result = python(f"print({slow} & set(sys.modules))", "play", stdout=subprocess.PIPE)
    assert result.stdout.endswith("set()\n")


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.strip() == streamcp.__version__


@pytest.mark.parametrize("role", ["NATURES", "PREDICTORS", "SCEPTICS"])
@pytest.mark.parametrize("command", ["play", "tournament"])
def test_help_describes_every_built_in_player(capsys, command, role):
    assert list(getattr(players, role)) == list(getattr(catalog, role))
    main([command, "--help"])
    shown = capsys.readouterr().out
    assert all(f"{name}: " in shown for name in getattr(catalog, role))


@pytest.mark.parametrize(
    "arguments",
    [["plya"], ["play", "--bogus"], ["play", "--seed", "-1"], ["play", "--bounds", "1"]],
)
def test_a_mistake_in_the_options_gets_one_line(capsys, arguments):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err[:7], err.count("\n")) == ("", "error: ", 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe otherwise")
@pytest.mark.parametrize("options", [[], slow(["--json"])])
def test_a_closed_pipe_is_quiet(options):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = python("sys.exit(status)", "play", "--nature", "linear", *options, stdout=pipe)
    assert result.returncode == 141
    assert [line for line in result.stderr.splitlines() if "Compiling" not in line] == []


def test_a_narrow_encoding_does_not_abort_a_report():
    options = ["--nature", "linear", "--n-rounds", "5", "--n-seeds", "2"]
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = python("sys.exit(status)", "tournament", *options, env=narrow, stdout=subprocess.PIPE)
    assert (result.returncode, result.stdout.count("linear")) == (0, 6)


@pytest.mark.parametrize(
    "arguments",
    [
        "predict a.csv --n-train 0.8",
        "predict a.csv --delay 2.7",
        "predict a.csv --delay -1",
        "play --seed 1.5",
        "play --n-train 0.8",
        "audit a.csv --lag 0.5",
        "study --jobs 1.5",
        "tournament --n-rounds 10.5",
    ],
)
def test_a_fraction_is_no_count(capsys, arguments):
    assert main(arguments.split()) == 2
    assert "whole number" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a Unix shell")
@pytest.mark.parametrize(("closing", "stream"), [("<&-", "input"), (">&-", "output")])
def test_a_closed_stream_gets_a_message(closing, stream):
    script = f'"$0" -c "$1" play - --target y --bounds 0 1 {closing}'
    command = ["sh", "-c", script, sys.executable, MAIN + "sys.exit(status)"]
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"standard {stream} is closed" in result.stderr
