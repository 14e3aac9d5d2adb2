"""On synthetic days, a holiday keeps its effect under any name, and a calendar is followed."""

from pathlib import Path

import holidays
import numpy as np
import pandas as pd
import pytest

from streamcp.data.public_holidays import public_calendar
from streamcp.files import dumps, load, loads
from streamcp.online import ConformalForecaster


def doubled_on(is_special, start, stop, horizon, calendar):
    """The model that has learned all days but the last, and what those should be."""
    days = pd.date_range(start, stop)
    truth = 100.0 + 100 * np.array([is_special(day) for day in days])
    rows = pd.DataFrame({"at": days, "y": truth + np.random.default_rng(0).normal(0, 2, len(days))})
    model = ConformalForecaster(horizon, time="at", holidays=calendar)
    model.learn_many(rows[:-horizon], "y")
    return model, pytest.approx(truth[-horizon:], rel=0.1)


def is_before_christmas(day):
    return day.month == 12 and 20 <= day.day <= 24


@pytest.mark.parametrize("start", ["2020", "2023"])  # It was observed on the 24th in 2021 too.
def test_the_days_before_christmas_keep_their_effect_when_it_is_observed_early(start):
    model, truth = doubled_on(is_before_christmas, start, "2027-12-27", 10, "US")
    assert model.what_if().forecast == truth


def test_a_feast_keeps_its_effect_when_its_date_is_only_estimated():
    calendar = holidays.PK(years=range(2020, 2040), language="en_US")
    feasts = sorted(calendar.get_named("Fitr"))
    first = next(day for day in feasts if "estimated" in calendar[day])
    stop = pd.Timestamp(first) + pd.Timedelta(days=5)
    model, truth = doubled_on(lambda day: day.date() in feasts, str(first.year - 4), stop, 10, "PK")
    assert model.what_if().forecast == truth


def test_a_saved_effect_outlives_a_release_of_holidays_that_renames_the_day(monkeypatch, request):
    model, truth = doubled_on(is_before_christmas, "2023", "2026-12-27", 10, "US")
    saved = dumps(model)
    set_name = holidays.HolidayBase.__setitem__
    monkeypatch.setattr(
        holidays.HolidayBase,
        "__setitem__",
        lambda calendar, day, name: set_name(calendar, day, name.replace("Christmas", "Yule")),
    )
    public_calendar.cache_clear()
    request.addfinalizer(public_calendar.cache_clear)
    assert holidays.US()["2026-12-25"] == "Yule Day"
    assert loads(saved).what_if().forecast == truth


def test_a_file_of_version_3_keeps_the_effects_of_a_countrys_holidays():
    """Release ed219bc learned 200 for 100 on 20 to 24 December, from November 2025 on."""
    model = load(Path(__file__).parents[2] / "files/saved/models-v3/christmas.state")
    forecasts = model.predict_many(pd.DataFrame({"at": pd.date_range("2026-12-18", periods=10)}))
    assert forecasts.tolist() == pytest.approx([100] * 2 + [200] * 5 + [100] * 3, rel=0.1)


@pytest.mark.parametrize(
    ("make", "stop"),
    [
        (lambda: holidays.financial_holidays("NYSE"), "2030-04-21"),  # Good Friday.
        (lambda: holidays.US() + holidays.CA(), "2030-07-05"),  # Canada Day, and the Fourth.
        (lambda: holidays.US(observed=False), "2027-07-07"),  # The Fourth is a Sunday.
    ],
)
def test_a_calendar_object_is_followed_also_after_saving(make, stop):
    calendar = make()
    model, truth = doubled_on(calendar.__contains__, str(int(stop[:4]) - 4), stop, 7, make())
    assert model.what_if().forecast == truth
    loaded = loads(dumps(model))
    assert loaded.what_if().forecast == truth
    assert loads(dumps(loaded.clone())).holidays == loaded.holidays
