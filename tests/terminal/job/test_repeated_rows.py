"""Rows without ids that come again are not learned again."""

from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from streamcp.files import load, save

START = "--target y --bounds 0 1"
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RANDOM.random(1500), "y": RANDOM.random(1500)})
COINS = ROWS.round()


@pytest.mark.parametrize("rows", [ROWS, COINS], ids=["distinct", "coins"])
@pytest.mark.parametrize(
    ("first", "again"),
    [(np.s_[:200], np.s_[:200]), (np.s_[:200], np.s_[:300]), (np.s_[:200], np.s_[100:300])],
    ids=["same", "grown", "sliding"],
)
def test_a_table_that_starts_with_learned_rows_is_refused(run, monkeypatch, rows, first, again):
    run("predict", rows[first], START)
    before = Path("s").read_bytes()
    clock = SimpleNamespace(monotonic=count(step=1000).__next__)  # The first row makes a save due.
    monkeypatch.setattr("streamcp.files.saved.state.time", clock)
    run("predict", rows[again], status=1)
    assert "have been learned already" in run.said
    assert Path("s").read_bytes() == before
    run("predict", rows[200:300])
    assert load("s").n_labels == 300


@pytest.mark.parametrize("n_rows", [5, 1400])
def test_so_is_a_short_or_a_long_one_after_a_program_has_saved_the_state(run, n_rows):
    run("predict", ROWS[:n_rows], START)
    run("predict", ROWS[-3:])
    save(load("s"), "s")
    run("predict", ROWS[:n_rows], status=1)
    assert load("s").n_labels == n_rows + 3


def test_labels_are_not_learned_again_by_rounds_that_were_opened_twice(run):
    run("predict", ROWS[:5], START)
    for _ in range(2):
        run("predict", ROWS[5:30].drop(columns="y"))
    run("learn", ROWS[5:30])
    for command in ("learn", "predict"):
        run(command, ROWS[5:30], status=1)
        assert "have been learned already" in run.said
    assert load("s").n_labels == 30


@pytest.mark.parametrize("pattern", [[0.5], [0, 1], np.linspace(0, 1, 7)])
def test_rows_that_repeat_by_nature_are_learned(run, pattern):
    rows = pd.DataFrame({"x": 1, "y": np.resize(pattern, 140)})
    for _ in range(3):
        run("predict", rows, START)
    assert load("s").n_labels == 420


def test_equal_rows_are_told_apart_by_a_column_that_is_dropped(run):
    for batch in "ab":
        run("predict", ROWS[:20].assign(batch=batch), f"{START} --drop batch")
    assert load("s").n_labels == 40


@pytest.mark.parametrize("again", [ROWS[:200][::-1], ROWS[:200].sort_values("y")])
def test_learned_rows_in_another_order_are_refused(run, again):
    run("predict", ROWS[:200], START)
    run("predict", again, status=1)
    assert load("s").n_labels == 200


def test_a_table_that_starts_within_a_long_ones_first_rows_is_refused(run):
    run("predict", ROWS, START)
    run("predict", ROWS[100:], status=1)
    assert load("s").n_labels == len(ROWS)


def rare_sales(random):
    return random.random((12, 30)) < 0.04


def slow_prices(random):
    return (random.integers(0, 80, 60) + (random.random((12, 60)) < 0.1).cumsum(axis=0)) / 100


@pytest.mark.parametrize("draw", [rare_sales, slow_prices])
def test_a_daily_table_of_the_same_shops_is_learned_though_most_labels_repeat(run, draw):
    days = draw(np.random.default_rng(0)).astype(float)
    shops = [f"shop {n}" for n in range(days.shape[1])]
    for labels in days:
        run("predict", pd.DataFrame({"shop": shops, "y": labels}), START)
    assert load("s").n_labels == days.size


def test_new_rows_that_equal_old_ones_are_learned_as_the_refusal_advises(run):
    run("predict", ROWS[:20], START)
    run("predict", ROWS[:20], status=1)
    assert "their date, and --drop it" in run.said
    for day in ("2030-01-02", "2030-01-03"):
        run("predict", ROWS[:20].assign(date=day), "--drop date")
    assert load("s").n_labels == 60
