"""The histories beside a plain dict of lists, and a panel with more series than its cap."""

import math

import numpy as np
import pytest

from streamcp.data.bounds import LabelRange
from streamcp.data.features import objects
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.data.times import DAY, HOUR, as_datetime
from streamcp.files import dumps, loads
from streamcp.forecasting.panel.histories import KEPT_TIME, MIN_KEPT, SLACK, Histories
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.forecasting.panel.summaries import LABEL, N_LEADING, TIME

BOUNDS = LabelRange(0, math.inf)


def kept(histories, key):
    codes = histories.codes(objects([key]))
    (start,), (stop,) = histories.starts(codes), histories.stops(codes, np.array([math.inf]))
    return histories.table[start:stop]


@pytest.mark.parametrize("seed", range(4))
def test_observations_in_any_order_are_kept_as_a_dict_of_lists_keeps_them(seed):
    generator, histories, plain = np.random.default_rng(seed), Histories(BOUNDS, 5), {}
    keys = objects([None, 1, "1", ("a", 2), "b", "c", "d"])
    for turn in range(60):
        n = generator.integers(25)
        series = keys[generator.integers(min(2 + turn // 5, len(keys)), size=n)]
        times, labels = HOUR * generator.integers(80, size=n), 1.0 * generator.integers(3, size=n)
        numbers = np.repeat((times + labels)[:, np.newaxis], 1 + turn // 20, axis=1)
        histories.widen(numbers.shape[1])
        places = histories.add(histories.register(series.tolist()), times, labels, numbers)
        for key, time, label, place in zip(series, times, labels, places, strict=True):
            if key not in plain and len(plain) == 5:
                assert place == -1
                continue
            assert histories.table[place, [TIME, LABEL]].tolist() == [time, label]
            if [time, label] not in plain.setdefault(key, []):
                plain[key] = sorted([*plain[key], [time, label]], key=lambda pair: pair[0])

        histories = loads(dumps(histories)) if turn % 25 == 24 else histories
        asked = HOUR * generator.integers(80, size=len(keys))
        origins = histories.origins(histories.codes(keys), asked)
        for key, time, origin in zip(keys, asked, origins, strict=True):
            table, pairs = kept(histories, key), plain.get(key, [])
            assert table[:, [TIME, LABEL]].tolist() == pairs
            assert table[:, N_LEADING].tolist() == list(map(sum, pairs))
            latest = max((t for t, _ in pairs if t < time), default=math.nan)
            assert origin == pytest.approx(latest, nan_ok=True)
    assert len(histories) == 5


def test_without_times_a_series_labels_are_a_day_apart_even_if_they_are_equal():
    histories = Histories(BOUNDS)
    for _ in range(2):
        histories.add(
            histories.register(list("aba")), np.full(3, np.nan), np.ones(3), np.empty((3, 0))
        )
    assert (kept(histories, "a")[:, TIME] / DAY).tolist() == [0, 1, 2, 3]
    assert (kept(histories, "b")[:, TIME] / DAY).tolist() == [0, 1]


@pytest.mark.parametrize(("budget", "n_kept"), [(1 << 28, int(KEPT_TIME / HOUR)), (0, MIN_KEPT)])
def test_two_years_of_hours_are_kept_if_the_budget_allows_and_the_table_stops_growing(
    budget, n_kept, monkeypatch
):
    monkeypatch.setattr("streamcp.forecasting.panel.histories.BUDGET", budget)
    histories = Histories(BOUNDS)
    for hours in np.arange(60_000.0).reshape(-1, 100):
        histories.add(histories.register(list("a" * 100)), HOUR * hours, hours, np.empty((100, 0)))
    labels = kept(histories, "a")[:, LABEL].tolist()
    assert n_kept <= len(labels) <= SLACK * n_kept
    assert labels == list(range(60_000 - len(labels), 60_000))
    assert len(histories.table) < 2 * n_kept


def test_one_wild_label_or_date_sets_neither_the_units_nor_the_step():
    histories, hours = Histories(BOUNDS), np.arange(20.0)
    times, labels = np.append(HOUR * hours, -1e9), np.append(hours, 1e12)
    histories.add(histories.register(list("a" * 21)), times, labels, np.empty((21, 0)))
    units = histories.units(codes := histories.codes(objects("a")))
    ((low, high),) = units.labels(np.array([[0.0, 1.0]]))
    assert 0 <= low <= 1 < 19 <= high < 100
    assert histories.steps(codes).tolist() == [HOUR]


@pytest.mark.parametrize("forest", [False, True])
def test_a_series_past_the_cap_is_forecast_as_new_and_counts_only_towards_the_whole(
    forest, monkeypatch
):
    monkeypatch.setattr("streamcp.forecasting.panel.settings.MAX_SERIES", 2)
    roles, generator = Roles("at", "shop"), np.random.default_rng(0)
    panel = Panel(PanelSettings(BOUNDS, 0.9, roles, max_open=10, forest=forest))
    for hour in range(200):
        for shops in ("abc", "d"):
            table = Table.of_rows(
                [{"at": as_datetime(HOUR * hour), "shop": s} for s in shops], roles
            )
            lesson = panel.forecast(table).columns["lesson"]
            is_past = [shop in "cd" for shop in shops]
            assert hour == 0 or lesson["is_new"].tolist() == is_past
            table.labels = generator.normal(10, 1, len(table)) + 1000 * np.array(is_past)
            panel.learn(table)
    assert 5 < lesson["low"].item() ** 2 < 10  # It has borrowed the others' units.
    assert (len(panel.memory.histories), list(panel.accounts.coverage_by("shop"))) == (
        2,
        ["a", "b"],
    )
    assert panel.accounts.overall.n_labels == 800
