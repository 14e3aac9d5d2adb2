"""Frames in and out, the backtest, and its pictures."""

import copy
import math
import pickle

import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from river import linear_model

from streamcp.online import AdaptiveConformalRegressor, backtest, calibration_plot, fan_chart
from tests.online.streams import BOUNDS, calm, messy, shops, trained
from tests.online.test_cases import conformal

libraries = pytest.mark.parametrize(
    "library", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"]
)


def table_of(stream, library=pd.DataFrame):
    columns = {name: [x[name] for x, _ in stream] for name in ("income", "form", "paid")}
    return library(columns), [y for _, y in stream]


@conformal
@libraries
def test_without_time_a_batch_gives_what_its_rows_give(make, library):
    stream, one, many = (
        [({k: x[k] for k in ("income", "form", "paid")}, y) for x, y in messy(150)],
        make(),
        make(),
    )
    for start in range(0, 150, 50):
        part, ids = stream[start : start + 50], range(start, start + 50)
        X, labels = table_of(part, library)
        ps = many.predict_distribution_many(X, ids=ids)
        singles = [one.predict_distribution(x, id=i) for (x, _), i in zip(part, ids, strict=True)]
        frame = ps.to_frame(quantiles=[0.1, 0.9])
        assert (type(frame), list(frame.columns)) == (
            library,
            ["forecast", "lower", "upper", "q0.1", "q0.9"],
        )
        assert frame.to_numpy().tolist() == [
            [p.forecast, *p.interval(), *p.quantile([0.1, 0.9])] for p in singles
        ]
        assert ps.cdf(labels).tolist() == [p.cdf(y) for p, y in zip(singles, labels, strict=True)]
        assert (ps.quantile(0.5).shape, ps.interval(0.5).shape, len(ps[3:5].to_frame())) == (
            (50,),
            (50, 2),
            2,
        )
        assert copy.deepcopy(many).predict_many(X, ids=ids).to_list() == ps.forecast.tolist()
        many.learn_many(X if start else None, labels, ids=ids)
        for (x, y), i in zip(part, ids, strict=True):
            one.learn_one(x, y, id=i)
    assert (many.coverage, many.n_unmatched) == (one.coverage, 0)


def test_the_index_of_pandas_is_kept_and_may_hold_the_time():
    frame, labels, _ = shops(3)
    expected, table = (
        backtest(AdaptiveConformalRegressor((0, 30), time="at"), f, labels, "1d")
        for f in (frame, frame.set_index("at"))
    )
    assert table.equals(expected.set_index(frame["at"]))


def test_polars_gives_what_pandas_gives_and_the_labels_may_be_a_column():
    frame, labels, _ = shops(5, (1, 2))
    models = [AdaptiveConformalRegressor((0, math.inf), time="at", series="shop") for _ in "12"]
    polar = pl.DataFrame({name: frame[name].to_numpy() for name in frame} | {"sales": labels})
    found, expected = (
        backtest(models[0], polar, "sales", "1d"),
        backtest(models[1], frame, labels, "1d"),
    )
    assert (type(found), found.to_numpy().tolist()) == (pl.DataFrame, expected.to_numpy().tolist())


@conformal
def test_an_empty_frame_gives_an_empty_one(make):
    X = pd.DataFrame({"a": []})
    make().learn_many(X, [])
    assert make().predict_distribution_many(X).quantile([0.1, 0.9]).shape == (0, 2)
    assert backtest(make(), X, [], quantiles=[0.5]).shape == (0, 4)


@conformal
@pytest.mark.parametrize(
    ("X", "labels", "ids", "named"),
    [
        ({"a": [1, 2, math.inf]}, [1, 2, 3], None, "row 2 of the batch: the feature 'a'"),
        ({"a": [1, 2, 3]}, [1, math.nan, 3], None, "row 1 of the batch: the label"),
        ({"a": [1, 2, 3]}, [1, 2, 21], None, "row 2 .* outside the bounds"),
        ({"a": [1, 2, 3]}, [1, 2], None, "3 rows, but the labels"),
        ({"a": [1, 2, 3]}, [1, 2, 3], [1, 2], "3 rows, but 2 ids"),
        ({"a": [1, 2, 3]}, [1, 2, 3], "xyx", "rows 0 and 2 .* the same id"),
    ],
)
def test_a_bad_batch_is_named_and_changes_nothing(make, X, labels, ids, named):
    model = trained(make(), calm(30))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=named):
        model.learn_many(pd.DataFrame(X), labels, ids=ids)
    assert pickle.dumps(model) == before


def test_nor_does_one_that_the_wrapped_regressor_cannot_take():
    model = AdaptiveConformalRegressor(BOUNDS, regressor=linear_model.LinearRegression())
    with pytest.raises(TypeError):
        model.learn_many(pd.DataFrame({"a": [1, "text"]}), [1, 2])
    assert (model.n_labels, model.regressor.weights) == (0, {})


def test_a_backtest_is_the_daily_loop_and_leaves_the_model_ready():
    frame, labels, _ = shops(10, (1, 3))
    labels[100] = math.nan
    by_hand, model = (
        AdaptiveConformalRegressor((0, math.inf), time="at", series="shop") for _ in "12"
    )
    days, tables = [frame[i : i + 48] for i in range(0, 480, 48)], []
    for d in range(12):
        if d >= 2:
            known = days[d - 2].index.drop(100, errors="ignore")
            by_hand.learn_many(None, labels[known], ids=known)
        if d < 10:
            tables.append(
                by_hand.predict_distribution_many(days[d], ids=days[d].index).to_frame([0.5])
            )
    assert backtest(model, frame, labels, every="1d", delay="1d", quantiles=[0.5]).equals(
        pd.concat(tables)
    )
    assert (model.n_open, model.n_labels) == (0, 479)
    assert model.predict_many(days[9]).equals(by_hand.predict_many(days[9]))


def test_without_time_it_counts_rows():
    X, labels = table_of(messy(100))
    one, other = (
        backtest(AdaptiveConformalRegressor(BOUNDS), X, y, delay=5)
        for y in (labels, [*labels[:50], *[0] * 50])
    )
    assert (one != other).any(axis=1).idxmax() == 56
    with pytest.raises(ValueError, match="needs a model with time="):
        backtest(AdaptiveConformalRegressor(BOUNDS), X, labels, every="1d")
    with pytest.raises(ValueError, match="20 rounds would be open at once"):
        backtest(AdaptiveConformalRegressor(BOUNDS, max_open_rounds=19), X, labels, 10, 10)


def test_it_shows_its_progress_on_a_terminal(capsys, monkeypatch):
    for is_terminal in (False, True):
        monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
        backtest(AdaptiveConformalRegressor(BOUNDS), *table_of(messy(20)))
        assert ("Backtest" in capsys.readouterr().err) == is_terminal


def test_the_pictures_draw_the_table():
    table = pd.DataFrame(
        {"forecast": [2, 3], "lower": 0, "upper": 9, "q0.1": 1, "q0.5": [2, 3], "q0.9": 5}
    )
    times = pd.to_datetime(["2030-05-02", "2030-05-01"])
    fan = fan_chart(table, [2, 4], times=times, ax=Figure().add_subplot())
    assert [text.get_text() for text in fan.get_legend().texts] == [
        "10 to 90%",
        "forecast",
        "label",
    ]
    assert [line.get_ydata().tolist() for line in fan.lines] == [[3, 2], [4, 2]]
    plot = calibration_plot(table, [1.5, 4], ax=Figure().add_subplot())
    assert plot.lines[1].get_xydata().tolist() == [[0.1, 0], [0.5, 0.5], [0.9, 1]]
    with pytest.raises(ValueError, match="no quantiles"):
        calibration_plot(table[["forecast"]], [1, 2])
