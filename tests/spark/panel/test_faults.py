"""Groups that fail or warn, and arguments that are refused before a job starts."""

import pandas as pd
import pytest

from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster
from tests.spark.panel.shops import DAYS, MODEL, SCHEMA, ask, listed, on_spark, one_process, shops
from tests.spark.requirements import import_or_skip

import_or_skip()


def errors(answers):
    """The error of each region that has one, with its shops."""
    found = {}
    for row in answers.where("error is not null").orderBy("shop").collect():
        assert set(row[2:-2]) == {None}
        found.setdefault((row.region, row.error), []).append(row.shop)
    return {region: (error, names) for (region, error), names in found.items()}


def test_a_group_that_fails_has_a_row_for_each_series_and_the_others_go_on(spark):
    rows = shops(regions=["good", "negative", "twice", "undated", "blank"], names=(1, 2))
    third = (rows.shop == 2) & (rows.day == DAYS[2])
    rows.loc[third & (rows.region == "negative"), "sales"] = -1.0
    rows.loc[third & (rows.region == "undated"), "day"] = None
    rows.loc[rows.region == "blank", "sales"] = float("nan")
    rows = pd.concat([rows, rows[third & (rows.region == "twice")].assign(sales=1.0)])
    answers = ask(on_spark(spark, rows)).cache()
    assert listed(answers.where("error is null")) == listed(
        one_process(rows[rows.region == "good"])
    )
    found, row = errors(answers), "the row (shop=2, day=2030-01-03)"
    assert [names for _, names in found.values()] == [[1, 2]] * 4
    assert found["negative"][0] == f"{row}: the label -1 is outside the bounds 0 to inf"
    assert found["twice"][0].startswith(f"{row} and {row} have the same series and time")
    assert found["undated"][0].startswith("the row (shop=2, day=None): ")
    assert "no label has been learned" in found["blank"][0]


def test_so_it_is_with_any_exception_and_with_values_that_python_cannot_hold(spark):
    class Broken(ConformalForecaster):
        def learn_many(self, X, y):
            if len(X) > 20:
                raise OSError("no such folder")
            super().learn_many(X, y)

    rows = pd.concat([shops(regions="a"), shops(DAYS[:5], regions="b")])
    answers = ask(on_spark(spark, rows), Broken(3, time="day", series="shop"))
    assert errors(answers) == {"a": ("OSError: no such folder", [7, 2**60 + 1])}
    rows = "values ('a', string(X'FF'), date'2030-01-01', -1), ('b', '', date'12030-01-01', -1)"
    rows += ", ('c', '', date'2030-01-01', 1), ('c', '', date'2030-01-02', 1)"
    answers = ask(spark.sql(rows).toDF("region", "shop", "day", "sales")).where("region != 'c'")
    message = "a row: the label -1 is outside the bounds 0 to inf"
    assert [row.error for row in answers.select("error").collect()] == [message] * 2


def test_a_future_that_does_not_fit_fails_or_warns_in_its_own_group(spark):
    regions = ["good", "no past", "no plan", "no price", "one shop"]
    rows = shops(regions=regions, names=(1, 2))
    rows["price"] = (1.0 + rows.day.map(DAYS.index) % 2).astype(object)  # A constant is carried.
    rows.loc[(rows.region == "no price") & (rows.shop == 2) & (rows.day == DAYS[-1]), "price"] = (
        None
    )
    frame = on_spark(spark, rows, f"{SCHEMA}, price double")
    history = frame.where(frame.day < DAYS[-3]).where("region != 'no past'")
    future = frame.where(frame.day >= DAYS[-3])
    future = future.where("region != 'no plan' and (region, shop) != ('one shop', 2L)")
    answers = ask(history, future=future).cache()
    found = errors(answers)
    assert {region: names for region, (_, names) in found.items()} == {
        region: [1, 2] for region in regions[1:3]
    }
    assert "no label has been learned" in found["no past"][0]
    assert found["no plan"][0] == "the future has no rows"
    assert answers.where("region = 'no price' and forecast is not null").count() == 6
    warned = answers.where("warning is not null").collect()
    assert [(row.region, row.shop, row.error) for row in warned] == [("one shop", 1, None)] * 3
    assert warned[0].warning.startswith("the future has no rows for 1 of the series, such as 2")
    with pytest.raises(Exception, match="needs rows with its future values"):
        ask(history).collect()


def test_the_job_fails_if_every_group_does_whatever_is_asked_of_it(spark, tmp_path):
    answers = ask(on_spark(spark, shops().assign(sales=-1.0)))
    actions = (
        answers.count,
        answers.where("error is null").select("forecast").collect,
        lambda: answers.write.parquet(str(tmp_path / "out")),
    )
    for action in actions:
        with pytest.raises(Exception, match=r"every group failed.*-1 is outside the bounds"):
            action()
    assert ask(spark.createDataFrame([], SCHEMA)).count() == 0


def test_every_group_gets_its_own_warnings_though_they_share_a_worker(spark):
    session = spark.newSession()
    session.conf.set("spark.sql.shuffle.partitions", 1)
    rows = shops(range(60), regions="abc")
    rows.loc[(rows["region"] != "b") & (rows["day"] == 50), "sales"] = 10**7
    with pytest.warns(UserWarning, match="wildly far") as caught:
        expected = one_process(rows)
    answers = ask(on_spark(session, rows, SCHEMA.replace("date", "int"))).cache()
    assert listed(answers) == listed(expected)
    said = str(caught[0].message)
    assert {row.region: row.warning for row in answers.collect()} == {
        "a": said,
        "b": None,
        "c": said,
    }


@pytest.fixture
def history(spark):
    return spark.createDataFrame([], SCHEMA)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"by": "Region"}, ValueError, "by names the column 'Region'.*did you mean 'region'"),
        ({"by": []}, ValueError, "by needs at least one column"),
        ({"by": "day"}, ValueError, "by cannot take the time 'day'"),
        ({"by": "sales"}, ValueError, "the target 'sales' cannot also be"),
        ({"target": "y"}, ValueError, "target names the column 'y', which the rows of the history"),
        ({"by": "shop", "target": "region"}, TypeError, "of type string. Cast it to a number"),
        ({"quantiles": [1.5]}, ValueError, "the level of a quantile"),
        ({"quantiles": [0.1, 0.1]}, ValueError, "a level twice"),
        ({"future": shops()}, TypeError, r"the future are a DataFrame.*spark\.createDataFrame"),
        ({"model": MODEL.clone({"time": None})}, ValueError, "no order, so the model needs a time"),
        ({"model": MODEL.clone({"time": "week"})}, ValueError, "time names the column 'week'"),
        ({"model": MODEL.clone({"series": "item"})}, ValueError, "series names the column 'item'"),
        ({"model": AdaptiveConformalRegressor((0, 1))}, TypeError, "is a ConformalForecaster"),
    ],
)
def test_a_bad_argument_is_refused_before_the_job_starts(history, options, error, message):
    with pytest.raises(error, match=message):
        ask(history, **options)


def test_so_are_frames_and_columns_that_cannot_be_used(spark, history, tmp_path):
    with pytest.raises(ValueError, match="a stream needs forecast_stream"):
        ask(spark.readStream.schema(SCHEMA).json(str(tmp_path)))
    with pytest.raises(TypeError, match=r"'tags', of type array<int>.*cast it or drop it"):
        ask(history.selectExpr("*", "array(1) as tags"))
    with pytest.raises(TypeError, match=r"of type boolean\. A time is a timestamp"):
        ask(history.withColumn("day", history.day.isNull()))
    with pytest.raises(ValueError, match="rename the column 'Warning'"):
        ask(history.withColumnRenamed("region", "Warning"), by="Warning")
    with pytest.raises(ValueError, match="'region', which the rows of the future lack"):
        ask(history, future=history.drop("region"))
    for name, kind in {"shop": "string", "day": "timestamp"}.items():
        with pytest.raises(TypeError, match=f"'{name}' is of type .* but {kind} in the future"):
            ask(history, future=history.withColumn(name, history[name].cast(kind)))
