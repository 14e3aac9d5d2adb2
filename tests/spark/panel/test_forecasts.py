"""Each group's forecasts must be one process's to the last bit."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.spark.panel.shops import (
    DAYS,
    MODEL,
    NUMBERS,
    SCHEMA,
    ask,
    listed,
    on_spark,
    one_process,
    shops,
)
from tests.spark.requirements import import_or_skip

import_or_skip()

SEASON = list(pd.date_range("2030-01-01", periods=120).date)  # Long enough for features to count.


@pytest.mark.parametrize("n_partitions", [1, 5])
def test_any_partitions_and_order_give_the_forecasts_of_one_process(spark, n_partitions):
    session, rows = spark.newSession(), shops(regions="abc")
    session.conf.set("spark.sql.shuffle.partitions", n_partitions)
    session.conf.set("spark.sql.adaptive.enabled", False)
    session.conf.set("spark.sql.execution.arrow.useLargeVarTypes", n_partitions > 1)
    answers = ask(on_spark(session, rows, seed=n_partitions))
    assert answers.columns == ["region", "shop", "day", "origin", *NUMBERS, "warning", "error"]
    assert listed(answers) == listed(one_process(rows))


def test_so_do_transactions_whose_sum_depends_on_their_order(spark):
    model, rows = MODEL.clone({"absent": "zero"}), shops(DAYS * 4, regions="a")
    expected = listed(one_process(rows.sort_values(["shop", "day", "sales"]), model))
    for seed in (1, 2):
        assert listed(ask(on_spark(spark, rows, seed=seed), model)) == expected


@pytest.mark.parametrize(
    ("by", "series"),
    [
        (["region"], ["shop", "region"]),
        (["shop", "region"], None),
        (["region", "shop"], "shop"),
    ],
)
def test_a_group_has_one_column_or_several_of_which_any_may_name_the_series(spark, by, series):
    model, rows = MODEL.clone({"series": series}), shops()
    answers = ask(on_spark(spark, rows), model, by=by)
    assert sorted(answers.columns[:2]) == ["region", "shop"]
    assert listed(answers) == listed(one_process(rows, model, by))


def test_null_is_a_group_and_a_series_and_a_missing_label_is_skipped(spark):
    rows = shops(regions=("north", "?"), names=(2**60 + 1, 0)).astype({"sales": object})
    rows.loc[::5, "sales"], rows.loc[3::11, "sales"] = None, math.nan
    rows["shop"] = pd.Series([shop or None for shop in rows.shop], dtype=object)
    # One process with pandas would round the long name, as it stands beside a null.
    expected = one_process(rows).assign(shop=lambda table: table.shop.isna())
    frame = on_spark(spark, rows).replace("?", None, "region")
    answers = ask(frame).cache()
    assert {tuple(row[:2]) for row in answers.collect()} == {
        (region, shop) for region in ("north", None) for shop in (2**60 + 1, None)
    }
    answers = answers.fillna("?", "region").withColumn("shop", answers.shop.isNull())
    assert listed(answers) == listed(expected)


def test_features_of_every_type_come_with_a_future(spark):
    rows = shops(SEASON, regions="a")
    numbers = np.random.default_rng(1).random(len(rows))
    rows = rows.assign(
        sales=[Decimal(f"{sales:.2f}") for sales in rows.sales / 9 + 30 * numbers],
        price=[Decimal(f"{number:.3f}") for number in numbers],
        single=numbers.astype(np.float32).astype(float) // 0.25,
        flag=numbers > 0.5,
        sky=np.where(numbers > 0.3, "sun", "rain"),
        span=pd.Series([dt.timedelta(minutes=round(99 * x)) for x in numbers], dtype=object),
    )
    rows.loc[::30, "price"] = None
    is_past = rows.day < SEASON[-3]
    past, plan = rows[is_past], rows[~is_past].assign(price=Decimal("0.5"), sales=None)
    schema = (
        "region string, shop long, day date, sales decimal(9, 2), price decimal(9, 3), "
        "single float, flag boolean, sky string, span interval day to second"
    )
    future = on_spark(spark, plan, schema).selectExpr("array(1) as unused", "*")
    future = future.withColumn("price", future.price.cast("double"))
    expected = one_process(past, future=plan.drop(columns="sales"))
    assert listed(ask(on_spark(spark, past, schema), future=future)) == listed(expected)
    other = one_process(past, future=plan.assign(price=0.9).drop(columns="sales"))
    assert listed(other) != listed(expected)


def test_history_and_future_may_be_parts_of_one_frame_and_differ_in_width(spark):
    rows = shops(SEASON, regions=(1, 2), names=(3, 4)).assign(price=lambda table: table.sales // 2)
    frame = on_spark(spark, rows, "region int, shop short, day date, sales double, price double")
    is_past, was = frame.day < SEASON[-3], rows.day < SEASON[-3]
    future = frame.where(~is_past).withColumn("region", frame.region.cast("long"))
    answers = ask(frame.where(is_past), future=future)
    assert answers.dtypes[:2] == [("region", "int"), ("shop", "smallint")]
    assert listed(answers) == listed(one_process(rows[was], future=rows[~was]))


def test_any_name_will_do(spark):
    rows, names = shops(regions="a"), ["_1", "the `shop`", "a.day", "forecast"]
    model = MODEL.clone({"series": names[1], "time": names[2]})
    answers = ask(on_spark(spark, rows).toDF(*names), model, by="_1", target="forecast")
    assert listed(answers, *names[:3], "origin") == listed(one_process(rows))


def test_the_model_is_not_changed_and_what_it_has_learned_is_not_used(spark):
    rows, model = shops(regions="a"), MODEL.clone()
    model.learn_many(rows.drop(columns="region").assign(sales=1.0), "sales")
    assert listed(ask(on_spark(spark, rows), model)) == listed(one_process(rows))
    assert model.n_open == 0


def test_no_rows_give_no_forecasts(spark):
    assert ask(spark.createDataFrame([], SCHEMA), quantiles=()).collect() == []
