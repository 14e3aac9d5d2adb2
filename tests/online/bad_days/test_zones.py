"""Instants put rows in order, and a series' own wall clock describes them."""

import numpy as np
import pandas as pd
import pytest

from streamcp.files import dumps, loads
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, backtest


def habit(start, n_times, zone, step="h"):
    """A peak at eight in the morning, by the wall clock."""
    times = pd.date_range(start, periods=n_times, freq=step, tz=zone)
    noise = np.random.default_rng(0).normal(0, 0.5, n_times)
    return pd.DataFrame({"at": times, "y": 10 + 20 * (times.hour == 8) + times.day_of_week + noise})


def in_zone(rows, zone):
    return rows.assign(at=rows["at"].dt.tz_convert(zone))


def regressor(**options):
    return AdaptiveConformalRegressor((0, 1000), time="at", forest=False, **options)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin"])
@pytest.mark.parametrize(("step", "n_ahead"), [("h", 24), ("D", 3)])
def test_another_zone_gives_the_same_instants_on_the_series_own_clock(zone, step, n_ahead):
    rows = habit("2023-11-01", 100 if step == "D" else 240, zone, step)
    past, future = rows[:-n_ahead], rows[-n_ahead:]
    (model := regressor()).learn_many(past[["at"]], past.y)
    own = loads(dumps(model)).predict_many(future[["at"]])
    model.learn_many(in_zone(past, "UTC")[["at"]], past.y)
    assert model.n_labels == len(past)
    assert model.predict_many(in_zone(future, "UTC")[["at"]]).equals(own)

    first, second = (ConformalForecaster(n_ahead, time="at") for _ in range(2))
    for model, other in ((first, zone), (second, "UTC")):
        model.learn_many(past[:-n_ahead], "y")
        model.learn_many(in_zone(past, other), "y")
    assert (frame := second.what_if().to_frame()).equals(first.what_if().to_frame())
    assert frame["at"].tolist() == future["at"].tolist()


def test_days_in_utc_find_their_places_across_a_change_of_the_clock():
    rows = habit("2023-02-01", 90, "Europe/Berlin", "D")
    texts = rows.assign(at=rows["at"].astype(str))
    first, second = (ConformalForecaster(2, time="at") for _ in range(2))
    for model, again in ((first, texts), (second, in_zone(rows, "UTC"))):
        model.learn_many(texts[:40], "y")
        model.learn_many(again, "y")
    assert np.array_equal(first.what_if().forecast, second.what_if().forecast)


@pytest.mark.parametrize("start", ["2023-03-06", "2023-10-09"])
@pytest.mark.parametrize("n_days", [20, 22])
def test_habits_follow_the_wall_clock_across_its_change(start, n_days):
    rows = habit(start, 24 * (n_days + 1), "Europe/Berlin")
    past, future = rows[:-24], rows[-24:]
    (model := regressor()).learn_many(past[["at"]], past.y)
    (other := ConformalForecaster(24, time="at")).learn_many(past, "y")
    for forecasts in (model.predict_many(future[["at"]]), other.what_if().forecast):
        assert np.abs(forecasts - future.y).max() < 7


def test_a_daily_time_that_the_clock_skips_is_still_forecast():
    model = ConformalForecaster(3, time="at")
    model.learn_many(habit("2023-03-01 02:30", 24, "Europe/Berlin", "D"), "y")
    times = model.what_if().to_frame()["at"]
    assert (times.dt.day.tolist(), times.dt.hour[::2].tolist()) == ([25, 26, 27], [2, 2])


def test_no_label_of_the_repeated_hour_changes_an_earlier_forecast():
    rows = habit("2023-10-28 20:00", 48, "Europe/Berlin", "15min")
    table = backtest(regressor(), rows, "y")
    for i in range(24, 33):
        changed = rows.assign(y=rows.y.mask(rows.index == i, 30))
        other = backtest(regressor(), changed, "y")
        assert other[: i + 1].equals(table[: i + 1])
        assert not other[i + 1 : i + 2].equals(table[i + 1 : i + 2])


@pytest.mark.parametrize("every", [None, "1d"])
def test_nor_does_a_label_of_a_series_in_another_zone(every):
    parts = [
        habit("2023-03-09", 120, zone).assign(city=zone)
        for zone in ("Asia/Tokyo", "America/New_York")
    ]
    rows = pd.concat([part.astype({"at": object}) for part in parts], ignore_index=True)
    instants = pd.to_datetime(rows["at"], utc=True)
    cut = pd.Timestamp("2023-03-12 20:00", tz="UTC")
    changed = rows.assign(y=rows.y.mask(instants >= cut, rows.y + 9))
    first, second = (
        backtest(regressor(series="city"), own, "y", every=every) for own in (rows, changed)
    )
    assert first[instants <= cut].equals(second[instants <= cut])
    assert not first.equals(second)


def test_days_are_those_of_the_wall_clock_on_both_sides_of_its_change():
    rows = habit("2023-03-23", 24 * 6, "Europe/Berlin")
    changed = rows.assign(y=rows.y.mask(rows["at"] == "2023-03-27 23:00+02:00", 30))
    first, second = (backtest(regressor(), own, "y", every="1d") for own in (rows, changed))
    assert rows["at"][(first != second).any(axis=1)].min() == pd.Timestamp("2023-03-28 00:00+02:00")
