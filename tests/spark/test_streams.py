"""Streaming queries, from files to files, with their state in a checkpoint."""

import math
import time

import pytest
from river import linear_model

from streamcp.files import dumps
from streamcp.online import AdaptiveConformalRegressor, DefensiveRegressor
from tests.spark.fleet import Stream, cut, deliver, fleet, one_process, static
from tests.spark.requirements import import_or_skip

import_or_skip()

MODEL = AdaptiveConformalRegressor((0, 1))


@pytest.mark.parametrize(("n_partitions", "cuts"), [(1, (1, 2, 200)), (3, (101, 357))])
def test_any_cut_gives_the_answers_and_models_of_one_process(spark, tmp_path, n_partitions, cuts):
    session, events = spark.newSession(), fleet()
    session.conf.set("spark.sql.shuffle.partitions", n_partitions)
    stream, (expected, models) = Stream(session, tmp_path, MODEL), one_process(events, MODEL)
    assert stream.run(*cut(events, *cuts)) == (expected, [])
    assert stream.bare_states() == {farm: dumps(model) for farm, model in models.items()}


def test_every_option_of_the_model_goes_through_the_state(spark, tmp_path):
    model = AdaptiveConformalRegressor(
        (0, 0.7),
        regressor=DefensiveRegressor((0, 0.7)),
        confidence_level=0.8,
        group_by="crew",
        time="at",
        series="turbines",
        forest=True,
        forecasts=["wind"],
        clip_labels=True,
        max_open_rounds=50,
        seed=3,
    )
    events, stream = fleet(n_farms=1, n_rows=200), Stream(spark, tmp_path, model)
    expected, _ = one_process(events, model)
    assert stream.run(*cut(events, 45, 333)) == (expected, [])
    (saved,) = stream.models().values()
    assert set(saved.coverage_by_series) == {2**60 + 1, 2**60 + 2, None}
    assert b'"forest":{' in dumps(saved)


def test_a_bad_event_is_a_row_with_an_error_and_touches_no_model(spark, tmp_path):
    events, farm = fleet(), {"farm": "farm 0", "arrival": 102}
    bad = {
        "the label 1.5 is outside the bounds 0 to 1": farm | {"row": 10, "power": 1.5},
        "the label must be a finite number, not nan": farm | {"row": 10, "power": math.nan},
        "the label must be a finite number, not inf": farm | {"row": 10, "power": math.inf},
        "the feature 'wind' must be finite, not inf": farm | {"row": 10, "wind": math.inf},
        "the feature 'wind' must be finite, not -inf": farm
        | {"row": 9, "power": 0.5, "wind": -math.inf},
        "the id 'row' is null, NaN or broken text": farm | {"power": 0.5},
        "the key 'farm' is null, NaN or broken text": {"row": 2**62 + 1, "arrival": 0},
        "the order 'arrival' is null, NaN or broken text": {"farm": "farm 1", "row": 11},
        "no round is open for this label's id, and the label -1 is outside the bounds 0 to 1": farm
        | {"farm": "new", "row": 0, "power": -1.0},
    }
    stream, (expected, models) = Stream(spark, tmp_path, MODEL), one_process(events, MODEL)
    first, second = cut(events, 150)
    forecasts, errors = stream.run([*first, *bad.values()], second)
    assert forecasts == expected
    assert errors == sorted(
        ((e.get("farm"), e.get("row"), why) for why, e in bad.items()), key=repr
    )
    assert stream.bare_states() == {farm: dumps(model) for farm, model in models.items()}
    assert static(spark, [*events, *bad.values()], MODEL) == (forecasts, errors)


def test_a_late_event_takes_its_place_in_the_micro_batch_that_brings_it(spark, tmp_path):
    events = fleet(n_farms=1)
    late, (first, second) = events[20:22], cut(events[:20] + events[22:], 60)
    assert {"power" in event for event in late} == {True, False}
    expected, _ = one_process(first + late + second, MODEL)
    assert expected != one_process(events, MODEL)[0]
    assert Stream(spark, tmp_path, MODEL).run(first, late + second) == (expected, [])


def test_a_model_with_another_s_code_is_pickled_only_by_leave(spark, tmp_path):
    class Gusts:
        def predict(self, context):
            return context.row.get("wind", 0) / 12, None

        def update(self, context, memo, label):
            pass

    model = MODEL.clone({"regressor": linear_model.LinearRegression(), "experts": [Gusts()]})
    events, options = fleet(n_farms=1), {"features": ["wind"]}
    first, second = cut(events, 50)
    expected, _ = one_process(events, model, **options)
    assert static(spark, events, model, **options) == (expected, [])
    stream = Stream(spark, tmp_path, model, allow_pickle=True, **options)
    assert stream.run(first, second) == (expected, [])
    with pytest.raises(Exception, match="holds pickled models, so it needs allow_pickle=True"):
        Stream(spark, tmp_path, MODEL, **options).run(second)


def test_a_quiet_key_expires_and_then_starts_afresh(spark, tmp_path):
    session, events = spark.newSession(), fleet(n_farms=2, n_rows=30)
    session.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", False)
    stream = Stream(session, tmp_path, MODEL, expire_after="0.001s")
    again = [{"farm": f"farm {n}", "row": 99, "arrival": 999} for n in range(2)]
    stream.run(events, again[:1])
    assert {farm: model.n_labels for farm, model in stream.models().items()} == {"farm 0": 30}
    expected = one_process(events + again[:1], MODEL)[0] + one_process(again[1:], MODEL)[0]
    assert stream.run(again[1:]) == (sorted(expected), [])


def test_a_key_stays_until_its_time_is_up(spark, tmp_path):
    stream = Stream(spark, tmp_path, MODEL, expire_after="1d")
    deliver(tmp_path, fleet(n_rows=5))
    query = stream.start()
    while query.isActive and (query.lastProgress or {"batchId": 0})["batchId"] < 2:
        time.sleep(0.1)
    query.stop()
    assert len(stream.states()) == 3


def test_after_a_long_stop_every_key_keeps_its_model_and_its_open_rounds(spark, tmp_path):
    session, events = spark.newSession(), fleet(n_farms=3, n_rows=10)
    session.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", False)
    asked = [{"farm": f"farm {n}", "row": 50, "arrival": 500} for n in range(3)]
    Stream(session, tmp_path, MODEL, expire_after="0.001s").run(events + asked)
    labels = [event | {"arrival": 600, "power": 0.5} for event in asked[:2]]
    stream = Stream(session, tmp_path, MODEL, expire_after="1d", learn_unmatched=False)
    assert stream.run(labels[:1], labels[1:])[1] == []
    _, models = one_process(events + asked + labels, MODEL)
    assert stream.bare_states() == {farm: dumps(model) for farm, model in models.items()}


def test_a_key_that_stays_quiet_expires_though_the_query_is_restarted_often(spark, tmp_path):
    session = spark.newSession()
    session.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", False)
    stream = Stream(session, tmp_path, MODEL, expire_after="0.001s")
    asked = {"farm": "farm 0", "row": 50, "arrival": 500}
    stream.run(fleet(n_farms=3, n_rows=2))
    stream.run([asked])
    assert len(stream.states()) == 3
    stream.run([asked, {"farm": "farm 1", "row": 7, "arrival": 501, "power": 7.0}])
    assert set(stream.states()) == {"farm 0", "farm 1"}  # Even a bad event keeps a key.


@pytest.mark.parametrize("together", [False, True])
def test_a_label_that_is_delivered_again_is_not_learned_again(spark, tmp_path, together):
    events = fleet(n_farms=1, n_rows=10)
    history = {"farm": "farm 0", "row": 99, "arrival": -1, "power": 0.25, "wind": 3.0}
    reused = {"farm": "farm 0", "row": 2, "arrival": 900}
    again = [history, *(event for event in events if event["row"] == 1)]
    stream = Stream(spark, tmp_path, MODEL, together=together)
    later = [reused, reused | {"arrival": 901, "power": 0.5}]
    _, errors = stream.run([history, history, *events], again + later)
    assert [row for _, row, _ in errors] == [1, 99, 99]
    assert all(error.endswith("label has been learned already") for *_, error in errors)
    assert stream.models()["farm 0"].n_labels == 12
