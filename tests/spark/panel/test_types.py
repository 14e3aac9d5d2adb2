"""Times of every type, and keys of every type."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pytest

from tests.spark.panel.shops import MODEL, SCHEMA, ask, listed, on_spark, one_process, shops
from tests.spark.requirements import import_or_skip
from tests.spark.test_columns import PAIRS

import_or_skip()


def hours(last, zone=None):
    return list(pd.date_range(end=last, periods=60, freq="h", tz=zone).to_pydatetime())


def one_shop(times):
    return shops(times, regions="a", names=[1])


@pytest.mark.parametrize(
    ("setting", "times"),
    [
        ("Europe/Berlin", hours("2030-10-27 01:00", "Europe/Berlin")),
        ("Europe/Berlin", hours("2030-10-28 01:00", "Europe/Berlin")),
        ("Europe/Berlin", list(pd.date_range(end="2030-03-30", periods=30, tz="Europe/Berlin"))),
        ("GMT+8", list(pd.date_range(end="2030-03-31", periods=30, freq="ME", tz="+08:00"))),
    ],
    ids=["repeated hour ahead", "repeated hour behind", "days", "months in a zone of Java's"],
)
def test_a_timestamp_is_read_in_the_zone_of_the_session(spark, setting, times):
    session, rows = spark.newSession(), one_shop(times)
    session.conf.set("spark.sql.session.timeZone", setting)
    seconds = rows.assign(day=[at.timestamp() for at in times])
    frame = on_spark(session, seconds, SCHEMA.replace("date", "double"))
    answers = ask(frame.withColumn("day", frame.day.cast("timestamp")))
    assert answers.dtypes[2:4] == [("day", "timestamp"), ("origin", "timestamp")]
    expected = one_process(rows.assign(day=pd.DatetimeIndex(times)))
    expected["day"] = [at.timestamp() for at in expected.day]
    assert expected.day.is_unique
    answers = answers.withColumn("day", answers.day.cast("double"))
    assert listed(answers, "day") == listed(expected, "day")


def test_a_zone_that_only_java_knows_is_refused(spark):
    session = spark.newSession()
    session.conf.set("spark.sql.session.timeZone", "JST")
    with pytest.raises(ValueError, match="only Java knows the time zone 'JST'"):
        ask(session.createDataFrame([], SCHEMA.replace("date", "timestamp")))


def test_a_timestamp_without_a_zone_may_be_in_the_hour_that_the_session_skips(spark):
    rows = one_shop(hours("2030-03-31 01:00"))
    answers = ask(on_spark(spark, rows, SCHEMA.replace("date", "timestamp_ntz")))
    assert (found := listed(answers)) == listed(one_process(rows))
    assert found[0][2] == dt.datetime(2030, 3, 31, 2)


@pytest.mark.parametrize(
    ("kind", "number"), [("byte", int), ("double", float), ("decimal(38, 0)", Decimal)]
)
def test_whole_numbers_come_back_as_longs(spark, kind, number):
    rows = one_shop(range(100, 128))
    frame = on_spark(spark, rows.assign(day=rows.day.map(number)), SCHEMA.replace("date", kind))
    assert (found := listed(ask(frame))) == listed(one_process(rows))
    assert found[0][2:4] == (128, 127)


@pytest.mark.parametrize(
    ("times", "next_time", "origin"),
    [
        ([f"2030-{month:02}" for month in range(1, 13)], "2031-01-01", "2030-12-01"),
        (list(map(str, hours("2030-05-01 23:00"))), "2030-05-02T00:00:00", "2030-05-01T23:00:00"),
        (
            list(map(str, hours("2030-05-01 12:00", "Asia/Tokyo"))),
            "2030-05-01T04:00:00+00:00",
            "2030-05-01T03:00:00+00:00",
        ),
    ],
    ids=["months", "hours", "offsets"],
)
def test_text_comes_back_as_text(spark, times, next_time, origin):
    rows = one_shop(times)
    found = listed(ask(on_spark(spark, rows, SCHEMA.replace("date", "string"))), "day", "origin")
    assert found[0][:2] == (next_time, origin)
    moments = [(pd.Timestamp(day), pd.Timestamp(start), *rest) for day, start, *rest in found]
    assert moments == listed(one_process(rows), "day", "origin")


def test_groups_and_series_of_every_type_come_back_as_they_were(spark):
    from pyspark.sql import functions

    names, sides = list(PAIRS), [", ".join(side) for side in zip(*PAIRS.values(), strict=True)]
    keys = spark.sql(f"values ({sides[0]}), ({sides[1]}), ({', '.join(['null'] * len(names))})")
    keys = keys.toDF(*names)
    history = keys.crossJoin(spark.range(4).selectExpr("id as day", "1 as one", "id as sales"))
    for by, series, label in [(names, "one", 1), ("one", names, 1), (names, names, -1)]:
        signs = f"if({names[0]} is null, 1, {label})"  # One group must succeed.
        frame = history.withColumn("sales", functions.expr(signs) * history.sales)
        answers = ask(frame, MODEL.clone({"series": series}), by=by).cache()
        assert answers.select(*names).dtypes == keys.dtypes
        assert answers.select(*names).distinct().exceptAll(keys).count() == 0
        assert answers.select(*names).distinct().count() == 3
        assert answers.where("error is null").count() == (9 if label > 0 else 3)
