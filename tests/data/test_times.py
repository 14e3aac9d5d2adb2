import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from streamcp.data.times import Duration, as_datetime, read_time

MAY = dt.datetime(2030, 5, 1)


def wall_clock(value):
    return read_time(value)[0]


@pytest.mark.parametrize(
    "value",
    [
        MAY.date(),
        MAY.replace(tzinfo=ZoneInfo("Asia/Tokyo")),
        pd.Timestamp(MAY, tz="Europe/Paris"),
        pd.Period("2030-05"),
        *(np.datetime64(MAY, unit) for unit in ("M", "D", "s", "ns")),
        *("2030-05", "2030-05-01", " 2030-05-01 00:00", "2030-05-01T00:00:00Z", "20300501T00+02"),
    ],
    ids=repr,
)
def test_every_spelling_of_a_moment_is_its_wall_clock(value):
    assert as_datetime(wall_clock(value)) == MAY


@pytest.mark.parametrize(
    "value", [None, pd.NaT, np.datetime64("NaT", "s"), 2.5, 20300501, 1.9e7, "01/05/2030", ""]
)
def test_what_is_no_moment_is_refused(value):
    with pytest.raises(ValueError, match="ISO text"):
        wall_clock(value)


@pytest.mark.parametrize(
    ("every", "start", "end"),
    [
        ("15min", "2030-05-15 10:30", "2030-05-15 10:45"),
        ("6 hours", "2030-05-15 06:00", "2030-05-15 12:00"),
        ("D", "2030-05-15", "2030-05-16"),
        (dt.timedelta(days=1), "2030-05-15", "2030-05-16"),
        (np.timedelta64(1, "W"), "2030-05-13", "2030-05-20"),
        ("1mo", "2030-05", "2030-06"),
        ("1q", "2030-04", "2030-07"),
        ("1y", "2030-01", "2031-01"),
    ],
)
def test_a_period_has_its_start_and_its_end(every, start, end):
    period = Duration.of(every)
    floor = period.floor(np.array([wall_clock("2030-05-15 10:40")]))
    assert [*floor, *period.after(floor)] == [wall_clock(start), wall_clock(end)]


@pytest.mark.parametrize("value", [2, "2", "1M", "5ms", "1.5mo", "-1d", "a day", dt.timedelta(-1)])
def test_what_is_no_duration_is_refused(value):
    with pytest.raises(ValueError, match="a duration is such as"):
        Duration.of(value)
