"""Years of two digits, and a year with a number in one cell, are settled by their column."""

import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from streamcp.files.saved.state import read_state
from streamcp.terminal import main


def rows(name, times):
    return pd.DataFrame({name: list(times), "y": [7 * i % 11 for i in range(len(times))]})


def next_time(run, name, times, options=""):
    options = f"--target y --time {name} --horizon 1 --state f {options}"
    (row,) = run("forecast", rows(name, times), options)
    return row[name]


def months(first, last, codes):
    return pd.date_range(first, last, freq="MS").strftime(codes)


def fiscal(first, last, mark="-"):
    return [f"{year}{mark}{(year + 1) % 100:02}" for year in range(first, last + 1)]


@pytest.mark.parametrize(
    ("times", "options", "expected"),
    [
        (months("1950", "1979-12", "%d-%b-%y"), "", "1980-01-01"),
        (months("1950", "1979-12", "%d-%b-%y")[::-1], "", "1980-01-01"),
        (months("1949", "1960-12", "%b-%y"), "--time-format %b-%y", "1961-01-01"),
        (months("1955", "1957-12", "%m/%d/%y"), "--date-order mdy", "1958-01-01"),
        (months("1967", "1970-12", "%y-%m-%d"), "--date-order ymd", "1971-01-01"),
        (months("1940", "2024-12", "%d %b %y")[::12], "", "2025-01-01"),
        (months("1998", "2001-12", "%d-%b-%y"), "", "2002-01-01"),
        (months("2029", "2030-12", "%d-%b-%y"), "", "2031-01-01"),
        (months("2060", "2061-12", "%d-%b-%Y"), "", "2062-01-01"),
    ],
)
def test_years_of_two_digits_are_one_stretch(run, times, options, expected):
    assert next_time(run, "t", times, options) == expected


@pytest.mark.parametrize(
    ("name", "times", "expected"),
    [
        ("yearweek", range(202001, 202013), "2020-03-23"),
        ("YYYYWW", range(202001, 202013), "2020-03-23"),
        ("year_week", [f"2020-{n:02}" for n in range(1, 21)], "2020-05-18"),
        ("week", [f"{n}/2020" for n in range(1, 13)], "2020-03-23"),
        ("t", [*range(202045, 202054), 202101], "2021-01-11"),
        ("yearquarter", [20201, 20202, 20203, 20204, 20211], "2021-04-01"),
        ("t", ["2020-1", "2020-2", "2020-3", "2020-4", "2021-1"], "2021-04-01"),
        ("quarter", ["2020-01", "2020-04", "2020-07"], "2020-10-01"),
        ("quarter", ["2020-01", "2020-04"], "2020-07-01"),
        ("t", fiscal(2000, 2011), "2012-01-01"),
        ("t", fiscal(2000, 2011, ""), "2012-01-01"),
        ("weekyear", range(202001, 202013), "2020-03-23"),
        ("t", [201112, 201201, 201202], "2012-03-01"),
        ("season", fiscal(1995, 2023, "/"), "2024-01-01"),
        ("t", range(202001, 202013), "2021-01-01"),
        ("yearmonth", range(202001, 202013), "2021-01-01"),
        ("year", months("2000", "2001-02", "%Y-%m"), "2001-03-01"),
        ("t", [f"{year}-04" for year in range(2000, 2012)], "2012-04-01"),
        ("week", range(43836, 43906, 7), "2020-03-16"),  # A spreadsheet's dates.
    ],
)
def test_the_number_after_a_year_is_what_the_column_shows(run, name, times, expected):
    assert next_time(run, name, times) == expected


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (fiscal(2000, 2011), "2012-01-01"),
        ([*range(202045, 202054), 202101], "2021-01-11"),
        ([f"01-Jan-{year}" for year in [*range(40, 51), 51]], "1952-01-01"),
        ([f"01-Jan-{year}" for year in range(40, 51)], "2051-01-01"),
    ],
)
def test_a_state_reads_a_lone_row_as_it_read_those_before(run, times, expected):
    next_time(run, "t", times[:-1])
    assert next_time(run, "t", times[-1:]) == expected


@pytest.mark.parametrize(
    ("name", "times", "message"),
    [
        ("t", [f"01-Jan-{year % 100:02}" for year in range(1920, 2020)], "years in full"),
        ("t", range(202001, 202021), "call the column week"),
        ("yearweek", [202152, 202153], "is no week of that year"),
    ],
)
def test_what_stays_in_doubt_is_refused(run, name, times, message):
    run("forecast", rows(name, times), f"--target y --time {name} --horizon 1", 1)
    assert message in run.said


@pytest.mark.parametrize(("name", "status"), [("t", 1), ("fiscal_year", 0)])
def test_a_pipe_of_fiscal_years_needs_their_name(monkeypatch, capsys, name, status):
    reader, writer = os.pipe()
    os.write(writer, rows(name, fiscal(2000, 2011)).to_csv(index=False).encode())
    os.close(writer)
    with open(reader) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert main(f"forecast - --target y --time {name} --horizon 1".split()) == status
    said = capsys.readouterr()
    assert "a fiscal year" in said.err if status else "2012-01-01" in said.out


def test_a_state_of_version_3_keeps_its_way_of_reading():
    state = read_state(Path(__file__).parents[2] / "files/saved/models-v3/forecast.state")
    assert state.form.first_year == 1969
    assert state.form.period == "month"
