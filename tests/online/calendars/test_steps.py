"""Calendars as businesses keep them: closed times, uneven periods, and clocks that change."""

import numpy as np
import pandas as pd
import pytest

from streamcp.online import ConformalForecaster, cross_validate


def shop(end="2030-04-27", seed=0):
    """It is closed on Sundays, and sells most on Saturdays."""
    days = pd.date_range("2030-01-07", end)
    days = days[days.day_of_week < 6]
    sales = np.random.default_rng(seed).normal(100 + 100 * (days.day_of_week == 5), 5).round()
    return pd.DataFrame({"at": days, "y": sales})


def taught(frame, horizon, **options):
    model = ConformalForecaster(horizon, time="at", **options)
    model.learn_many(frame, "y")
    return model


def test_a_closed_day_is_not_forecast_and_is_nothing_in_a_total():
    model = taught(shop(), 7)
    outlook = model.forecast_distribution()
    table = outlook.to_frame()
    assert list(table["at"].dt.day_of_week) == [0, 1, 2, 3, 4, 5]
    assert list(table["forecast"]) == pytest.approx([100] * 5 + [200], rel=0.08)
    assert outlook.total(over=7).mean.item() == pytest.approx(table["mean"].sum())
    assert (model.n_open, outlook.sample(5).shape) == (6, (5, 6))


def test_a_series_that_is_closed_for_the_whole_horizon_is_forecast_for_when_it_opens():
    assert list(taught(shop(), 1).forecast_distribution().to_frame()["at"].dt.day_name()) == [
        "Monday"
    ]


def test_a_future_may_leave_out_the_closed_days():
    frame = shop("2030-05-04")
    frame["price"] = np.random.default_rng(1).random(len(frame))
    table = taught(frame[:-6], 7).forecast_distribution(frame[-6:].drop(columns="y")).to_frame()
    assert list(table["at"]) == list(frame["at"][-6:])


def test_closed_hours_are_not_forecast():
    times = pd.date_range("2030-01-07", "2030-01-20 20:55", freq="5min")
    times = times[(times.hour >= 7) & (times.hour < 21)]
    calls = pd.DataFrame({"at": times, "y": np.random.default_rng(0).poisson(130, len(times))})
    hours = taught(calls, 288).forecast_distribution().to_frame()["at"].dt.hour
    assert (len(hours), hours.min(), hours.max()) == (168, 7, 20)


def test_each_series_has_its_own_closed_days():
    always = pd.DataFrame({"at": pd.date_range("2030-01-07", "2030-04-27"), "y": 50.0, "shop": "b"})
    outlook = taught(pd.concat([shop().assign(shop="a"), always]), 2, series="shop").what_if()
    assert list(outlook.to_frame()["shop"]) == ["a", "b", "b"]
    assert list(outlook.total(by=[]).forecast) == pytest.approx([50, 150], rel=0.08)


@pytest.mark.parametrize("seed", range(5))
def test_gaps_at_random_close_no_day(seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame({"at": pd.date_range("2030-01-01", periods=28), "y": generator.random(28)})
    assert len(taught(frame[generator.random(28) < 0.5], 7).what_if()) == 7


def test_the_scale_and_the_baseline_go_by_time():
    table = cross_validate(ConformalForecaster(7, time="at"), shop(), "y", windows=3)
    assert table["scale"].tolist() == pytest.approx([5 * 2 / np.sqrt(np.pi)] * len(table), rel=0.2)
    week_before = shop().set_index("at")["y"][table["at"] - pd.Timedelta(days=7)]
    assert list(table["baseline"]) == list(week_before)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2028-01-01", periods=48, freq="SMS"),
        pd.Timestamp("2028-01-01") + pd.to_timedelta(np.cumsum([28, 28, 35] * 12), "D"),
    ],
)
def test_an_uneven_step_is_named(dates):
    with pytest.raises(ValueError, match=r"the step is uneven: the times lie from (14|28) to"):
        taught(pd.DataFrame({"at": dates, "y": 1.5}), 3)


@pytest.mark.parametrize("n_days", [4, 40])
@pytest.mark.parametrize("kind", ["24 hours apart", "midnights in UTC"])
@pytest.mark.parametrize("last", ["2030-04-01", "2030-10-29"])
def test_days_across_a_change_of_the_clock_are_days(kind, last, n_days):
    zone = "UTC" if kind == "24 hours apart" else "Europe/Berlin"
    times = pd.date_range(
        end=pd.Timestamp(last) + pd.Timedelta(days=1), periods=n_days + 1, tz=zone
    )
    times = times.tz_convert("Europe/Berlin" if zone == "UTC" else "UTC")
    model = taught(pd.DataFrame({"at": times[:-1], "y": 1.5}), 1)
    assert model.found_step == "1d"
    assert model.forecast_distribution().to_frame()["at"].item() == times[-1]
    model.learn_many(pd.DataFrame({"at": times[-1:], "y": 1.5}), "y")
    assert model.n_open == 0


def test_the_hour_that_the_clock_repeats_is_learned_twice_and_only_once_each():
    times = pd.date_range("2030-10-20", "2030-10-29", freq="h", tz="Europe/Berlin").tz_localize(
        None
    )
    frame = pd.DataFrame({"at": times, "y": np.random.default_rng(0).normal(100, 1, len(times))})
    model = taught(frame, 2)
    model.learn_many(frame, "y")
    assert model.panel.memory.histories.lengths.tolist() == [len(frame)]
    assert model.forecast_distribution().to_frame()["at"].iloc[0] == pd.Timestamp(
        "2030-10-29 01:00"
    )
    with pytest.raises(ValueError, match="have the same series and time"):
        taught(pd.concat([frame, frame[5:6].assign(y=0)]), 2)


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (1_700_000_000 + 3600 * np.arange(50), 1_700_180_000),
        (1_700_000_000_000 + 60_000 * np.arange(50), 1_700_003_000_000),
        (736_389 + np.arange(50), 736_439),
    ],
)
def test_times_may_be_numbers(times, following):
    model = taught(pd.DataFrame({"at": times, "y": 1.5}), 1)
    assert model.forecast_distribution().to_frame()["at"].item() == following


def stores(n_behind, names="ab"):
    days = pd.date_range("2030-01-01", periods=60)
    parts = [pd.DataFrame({"at": days, "store": name, "y": 100.0}) for name in names]
    frame = pd.concat([*parts[:-1], parts[-1][: 60 - n_behind]])
    return frame.assign(y=np.random.default_rng(0).normal(frame["y"], 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("horizon", "n_behind"), [(1, 1), (7, 1), (3, 5)])
def test_a_late_series_catches_up_in_a_total(horizon, n_behind):
    model = taught(stores(n_behind), horizon, series="store")
    outlook = model.forecast_distribution()
    assert len(outlook) == model.n_open == 2 * horizon
    totals = outlook.total(by=[]).to_frame()
    assert list(totals["at"]) == list(pd.date_range("2030-03-02", periods=horizon))
    assert list(totals["forecast"]) == pytest.approx([200] * horizon, rel=0.02)
    assert outlook.total(horizon, []).mean.item() == pytest.approx(200 * horizon, rel=0.02)


def test_a_what_if_says_whom_its_total_leaves_out():
    future = pd.DataFrame({"at": [pd.Timestamp("2030-03-02")], "store": "a"})
    outlook = taught(stores(0), 1, series="store").what_if(future)
    with pytest.warns(UserWarning, match="leave out 1 series that were not forecast: 'b'"):
        outlook.total(by=[])


@pytest.mark.parametrize(
    ("name", "is_constant"), [("Total", True), ("Total", False), ("EU", False)]
)
def test_a_series_that_is_the_sum_of_the_others_is_not_added_to_them(name, is_constant):
    frame = stores(0).assign(y=100.0) if is_constant else stores(0)
    sums = frame.groupby("at", as_index=False)["y"].sum().assign(store=name)
    outlook = taught(pd.concat([frame, sums]), 1, series="store").what_if()
    with pytest.warns(UserWarning, match=f"'{name}' is the sum of the others"):
        assert outlook.total(by=[]).forecast.item() == pytest.approx(200, rel=0.02)


@pytest.mark.parametrize("weekdays", [[0, 1, 2, 3], [0, 2, 4], [0, 1, 3, 4]])
def test_a_working_day_that_is_closed_is_not_forecast(weekdays):
    days = pd.date_range("2030-01-07", periods=26 * 7)
    days = days[days.day_of_week.isin(weekdays)]
    sales = np.random.default_rng(0).poisson(100, len(days))
    outlook = taught(pd.DataFrame({"at": days, "y": sales}), 5).forecast_distribution()
    assert outlook.to_frame()["at"].dt.day_of_week.tolist() == weekdays


def test_rivers_next_steps_are_those_at_which_the_series_is_open():
    hours = pd.date_range("2030-01-07", periods=24 * 28, freq="h")
    hours = hours[(hours.hour >= 9) & (hours.hour <= 16)]
    calls = np.random.default_rng(0).normal(10 * hours.hour.to_numpy())
    model = taught(pd.DataFrame({"at": hours, "y": calls}), 3)
    assert model.forecast(3) == pytest.approx([90, 100, 110], abs=3)
    xs = [{"at": pd.Timestamp("2030-02-04") + pd.Timedelta(hours=hour)} for hour in (15, 9)]
    assert model.forecast(2, xs) == pytest.approx([150, 90], abs=3)


def test_a_whole_horizon_that_starts_after_a_closed_day_is_forecast():
    model = taught(shop(), 3)
    monday = shop()["at"].max() + pd.Timedelta(days=2)
    future = pd.DataFrame({"at": pd.date_range(monday, periods=3)})
    assert model.forecast_distribution(future).to_frame()["at"].tolist() == future["at"].tolist()
