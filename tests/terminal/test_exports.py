"""Exports with other columns, repeated names or notes in them, and logs with no quantity."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from streamcp.terminal import main

DAYS = pd.date_range("2024-03-01", periods=28)
FORECAST = "forecast", "--target", "y", "--time", "day", "--horizon", "1"
PREDICT = "predict", "--target", "y", "--bounds", "0", "inf"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, command, *options, status=0):
        """The rows that were written or, after a refusal, the message."""
        Path("table.csv").write_text(content, "utf-8")
        assert main([command, "table.csv", *options]) == status
        out, err = capsys.readouterr()
        return " ".join(err.split()) if status else list(csv.DictReader(io.StringIO(out)))

    return run


def table(header, row):
    return header + "\n" + "".join(f"{day:%Y-%m-%d},{row(i)}\n" for i, day in enumerate(DAYS))


CLEAN = table("day,y", lambda i: 100 + i % 7)


@pytest.mark.parametrize("leaving_out", [("--drop", "change"), ("--features", "a")])
@pytest.mark.parametrize("n_before", [0, 3])
def test_a_column_that_is_left_out_shows_the_decimal_mark(run, leaving_out, n_before):
    content = "a,y,change\n" + "1,119.380,\n" * n_before + '"2","119.380","0,10%"\n'
    assert {row["label"] for row in run(content, *PREDICT, *leaving_out)} == {"119380.0"}


def test_the_columns_that_are_read_have_the_last_word_on_the_mark(run):
    content = 'y,list\n119.380,"1,2"\n0.5,"3,4"\n'
    assert [row["label"] for row in run(content, *PREDICT, "--drop", "list")] == ["119.38", "0.5"]


@pytest.mark.parametrize(
    ("header", "cells", "dropped"),
    [
        ("note,note", "a,b", "note"),
        ("note,note", "a,b", "3,4"),
        ("note,Note,note.1,note", "a,b,c,d", "note,note.1,Note"),
        ("note", '"a, b" ', "note"),
        ("note", '"two\nlines"  ', "note"),
        ("note", '"a" and b', "note"),
    ],
)
def test_a_fault_in_what_is_dropped_does_not_count(run, header, cells, dropped):
    content = table(f"day,y,{header}", lambda i: f"{100 + i % 7},{cells}")
    assert run(content, *FORECAST, "--drop", dropped) == run(CLEAN, *FORECAST)


def test_a_dropped_column_may_be_nested(run):
    frame = pd.read_csv(io.StringIO(CLEAN)).assign(tags=[["a"]] * len(DAYS))
    content = frame.to_json(orient="records", lines=True)
    assert "line 1, column 'tags'" in run(content, *FORECAST, status=1)
    assert run(content, *FORECAST, "--drop", "tags") == run(CLEAN, *FORECAST)


def test_a_name_that_is_used_must_not_come_twice(run):
    content = "a,y,y\n1,2,3\n"
    for options in ((), ("--features", "a")):
        assert "--drop 'y.1'" in run(content, *PREDICT, *options, status=1)
    assert run(content, *PREDICT, "--drop", "y.1")[0]["label"] == "2.0"


def test_a_stray_quote_swallows_no_rows(run):
    content = 'note,y\n"open,1\nb,2\n"c",3\n'
    assert "line 2: a quote is unclosed" in run(content, *PREDICT, "--drop", "note", status=1)


def test_a_wide_export_gets_one_message(run):
    def row(i):
        cells = [str(i * k % 10) for k in range(68)]
        cells[5] = "tbd" if i == 3 else cells[5]
        cells[30] = "x" if i in (9, 12) else cells[30]
        cells[60] = "#REF!" if i == 27 else cells[60]
        return ",".join([str(100 + i % 7), *cells])

    names = [f"c{k}" for k in range(67)]
    content = table(",".join(["day", "y", *names, "c40"]), row)
    message = run(content, *PREDICT, status=1)
    for part in ("line 5, column 'c5'", "'c30'", "line 29, column 'c60'", "'c40'", "--features"):
        assert part in message
    narrow = table("day,y,c1", lambda i: f"{100 + i % 7},{i % 10}")
    assert run(content, *PREDICT, "--features", "c1") == run(narrow, *PREDICT)
    assert run(content, *FORECAST, "--features", "none") == run(CLEAN, *FORECAST)


def test_features_without_a_future_are_all_named(run):
    names = [f"c{k}" for k in range(30)]
    content = table(",".join(["day,y", *names]), lambda i: ",".join([str(i % 7)] * 31))
    message = run(content, *FORECAST, status=1)
    assert "--features" in message
    assert "c29" in message


def test_naming_the_features_does_not_hide_that_the_newest_rows_are_first(run):
    header, *rows = table("day,y,a", lambda i: f"{i},1").splitlines()
    content = "\n".join([header, *rows[::-1]])
    for command in (PREDICT, ("forecast", "--target", "y", "--horizon", "1")):
        assert "newest dates first" in run(content, *command, "--features", "a", status=1)


def test_a_log_with_no_quantity_is_counted(run):
    sales = [f"{day:%Y-%m-%d} 1{k}:0{day.day % 9}:07,x{k}" for day in DAYS for k in range(3)]
    content = "\n".join(["Sales log", "at,customer", *sales])
    command = "forecast", "--count", "--time", "at", "--horizon", "1"
    assert "--step" in run(content, *command, status=1)
    (row,) = run(content, *command, "--step", "1d")
    assert row["at"].startswith("2024-03-29")
    assert float(row["forecast"]) == pytest.approx(3, abs=0.1)
    assert "--count" in run(content, "forecast", *command[2:], status=1)


@pytest.mark.parametrize(
    "footer",
    [
        "Source: the till\n",
        "Source: the till,\nPrinted by head office,\n",
        "Notes: one, two, and three\n",
        "A note\n" * 9,
        "Source:,the till\n",
        "* provisional,\n",
        "1) provisional,\n",
    ],
)
def test_a_footer_is_named_and_can_be_left_out(run, footer):
    content = f"{CLEAN}\n{footer}"
    assert "--skip-lines 31-" in run(content, *FORECAST, status=1)
    assert run(content, *FORECAST, "--skip-lines", "31-") == run(CLEAN, *FORECAST)


@pytest.mark.parametrize("footer", ["Source: the till,,\n", "Source: the till\n"])
def test_a_footer_is_not_forecast_as_a_row(run, footer):
    content = table("day,a,y", lambda i: f"{i % 3},{i}") + footer
    assert "--skip-lines 30-" in run(content, *PREDICT, status=1)
