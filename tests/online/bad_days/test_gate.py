"""Rows that are wrong in the ordinary ways: both models that have a time meet them alike."""

import math
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcp.files import dumps, loads
from streamcp.forecasting.panel.gate.times import BelievedTimes
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, backtest

DAYS = pd.date_range("2023-01-01", periods=41)


def sales(keys=("small", "large")):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"at": DAYS.repeat(2), "shop": [*keys] * len(DAYS)})
    rows["price"] = random.uniform(1, 2, len(rows))
    return rows.assign(y=np.tile([53, 5272], len(DAYS)) * random.normal(1, 0.02, len(rows)))


class Regressor:
    def __init__(self):
        self.model = AdaptiveConformalRegressor(
            (0, math.inf), time="at", series="shop", forest=False
        )

    def learn(self, rows, **options):
        self.model.learn_many(rows.drop(columns="y"), rows.y, **options)
        return self

    def forecast(self, rows):
        return loads(dumps(self.model)).predict_many(rows.drop(columns="y")).tolist()


class Forecaster:
    def __init__(self):
        self.model = ConformalForecaster(1, (0, math.inf), time="at", series="shop")

    def learn(self, rows, **options):
        self.model.learn_many(rows, "y", **options)
        return self

    def forecast(self, rows):
        return loads(dumps(self.model)).what_if(rows).forecast.tolist()


@pytest.fixture(params=[Regressor, Forecaster])
def kind(request):
    return request.param


ROWS = sales()
PAST, TOMORROW = ROWS[:-2], ROWS[-2:]


@pytest.mark.parametrize("year", [2203, 9999, 2032, 1923])
@pytest.mark.parametrize("is_later", [False, True])
def test_a_mistyped_year_is_named_and_changes_nothing(kind, year, is_later):
    typo = PAST[-1:].assign(at=np.datetime64(f"{year}-02-09", "us"))
    with pytest.warns(UserWarning, match=f"{year}-02-09.* set aside"):
        job = kind().learn(PAST).learn(typo) if is_later else kind().learn(pd.concat([PAST, typo]))
    assert job.forecast(TOMORROW) == kind().learn(PAST).forecast(TOMORROW)


def test_so_it_is_for_single_rows_and_in_a_backtest():
    clean, model = Regressor().learn(PAST), Regressor().learn(PAST).model
    with pytest.warns(UserWarning, match="2203-02-09 of the series 'small'"):
        model.learn_one({"at": "2203-02-09", "shop": "small", "price": 1.0}, 50)
    assert model.predict_many(TOMORROW.drop(columns="y")).tolist() == clean.forecast(TOMORROW)
    rows = pd.concat([PAST[:1].assign(at=pd.Timestamp("2203-01-01")), ROWS])
    with pytest.warns(UserWarning, match="set aside"):
        table = backtest(model := Regressor().model, rows, "y", every="1d")
    assert table[1:].equals(backtest(other := Regressor().model, ROWS, "y", every="1d"))
    assert model.coverage == other.coverage


def test_a_stream_that_was_stopped_for_years_goes_on(kind):
    later = ROWS.assign(at=ROWS["at"] + pd.Timedelta(days=1092), y=ROWS.y * 2)
    with warnings.catch_warnings(action="error", category=UserWarning):
        kind().learn(PAST).learn(later[:6])
    with pytest.warns(UserWarning, match="set aside"):
        job = kind().learn(PAST).learn(later[:2])
    for start in range(2, 12, 2):
        job.learn(later[start : start + 2])
    assert job.model.forget(later) == 10


@pytest.mark.parametrize("step", [86_400 * 365.25, 86_400 * 30.4, 60])
def test_even_steps_of_any_length_are_believed(step):
    believed = BelievedTimes()
    for time in step * np.arange(40)[:, None]:
        believed.learn(time, believed.is_far(time))
    assert believed.n_times == 40


@pytest.mark.parametrize("wrong", [50_000, 150])
def test_a_revised_label_takes_the_place_of_the_first_but_not_of_its_score(kind, wrong):
    job, last = kind().learn(PAST[:-2]), PAST[-2:]
    job.model.forecast_distribution(last) if kind is Forecaster else job.model.predict_many(
        last.drop(columns="y")
    )
    with warnings.catch_warnings(action="ignore"):
        job.learn(last.assign(y=[wrong, last.y.iloc[1]]))
    coverage = job.model.coverage
    assert job.learn(last, revise=True).model.coverage == coverage
    assert job.forecast(TOMORROW) == pytest.approx(kind().learn(PAST).forecast(TOMORROW), rel=0.04)
    assert job.model.forget(ROWS) == len(PAST)


def test_named_rows_and_whole_series_can_be_taken_back(kind):
    job = kind().learn(PAST).learn(TOMORROW.assign(y=[500, 100]))
    coverage = job.model.coverage_by_series
    assert job.model.forget(TOMORROW[["shop", "at"]]) == 2
    assert job.forecast(TOMORROW) == pytest.approx([53, 5272], rel=0.06)
    assert (job.model.forget(series="small"), job.model.forget(series="small")) == (40, 0)
    assert job.model.coverage_by_series == coverage
    job.model = loads(dumps(job.model))
    job.learn(PAST[::2].assign(y=PAST.y[::2] * 10))
    assert job.forecast(TOMORROW) == pytest.approx([530, 5272], rel=0.06)
    with pytest.raises(ValueError, match="either a frame of rows"):
        job.model.forget()
    with pytest.warns(UserWarning, match="no series 'larg' to take back: the nearest is 'large'"):
        assert job.model.forget(series="larg") == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="shop"), "'shop'"),
        (lambda rows: rows.rename(columns={"shop": "Shop"}), "'shop'.*'Shop'"),
        (lambda rows: rows.rename(columns={"price": "Price"}), "'price'.*'Price'"),
        (lambda rows: rows.drop(columns="price"), "'price'"),
    ],
)
def test_a_column_that_has_gone_or_is_renamed_is_named(kind, change, message):
    job = kind().learn(PAST)
    for act in (job.forecast, job.learn):
        with pytest.raises(ValueError, match=message):
            act(change(TOMORROW))


def test_a_dict_row_may_lack_a_feature_but_not_misspell_one():
    model, row = Regressor().learn(PAST).model, {"at": DAYS[-1], "shop": "small"}
    assert model.predict_one(row) == pytest.approx(53, rel=0.1)
    with pytest.raises(ValueError, match="'price': is it 'Price'"):
        model.predict_one(row | {"Price": 1.0})
    with pytest.warns(UserWarning, match="is blank"):
        model.predict_one({"at": DAYS[-1], "price": 1.0})


@pytest.mark.parametrize(
    ("keys", "later"),
    [
        (("7", "8"), (7, 8)),
        (("007", "008"), (7, 8)),
        ((7, 8), ("7", "8")),
        ((1.5, 2.5), ("1.50", "2.5")),
        ((7, 8), (7.0, 8.0)),
    ],
)
@pytest.mark.filterwarnings("ignore:the series .* is taken for")
def test_a_key_of_another_type_is_the_same_series(kind, keys, later):
    job = kind().learn(sales(keys)[:-2])
    assert job.forecast(sales(later)[-2:]) == job.forecast(sales(keys)[-2:])
    assert job.learn(sales(later)[-2:]).model.forget(series=keys[0]) == 41


@pytest.mark.parametrize(
    ("keys", "key", "message"),
    [
        (("1.5", "2.5"), "1.50", "kept apart from '1.5'"),
        (("small", "large"), "Small ", "kept apart from 'small'"),
        (("small", "large"), "", "is blank"),
        (("a7", "b8"), 7, "another type.* 'a7'"),
    ],
)
def test_a_doubtful_key_brings_the_nearest_name(kind, keys, key, message):
    with pytest.warns(UserWarning, match=message):
        kind().learn(sales(keys)[:-2]).learn(TOMORROW[:1].assign(shop=key))


def test_keys_that_come_together_stay_apart(kind):
    assert kind().learn(sales(("007", 7))[:-2]).forecast(sales(("007", 7))[-2:]) == pytest.approx(
        [53, 5272], rel=0.1
    )


def test_scalars_of_pyarrow_are_ids_like_any():
    model = Regressor().learn(PAST).model
    model.predict_many(TOMORROW.drop(columns="y"), ids=pa.array([1, 2]))
    model.learn_many(None, TOMORROW.y.to_numpy(), ids=[1, 2])
    assert model.n_open == 0


def test_a_series_past_the_cap_brings_a_warning():
    model = AdaptiveConformalRegressor((0, 9), time="at", series="shop", forest=False)
    model.panel.memory.histories.max_series = 2
    model.learn_many(pd.DataFrame({"at": DAYS[0], "shop": [1, 2]}), [1, 2])
    with pytest.warns(UserWarning, match="up to 2 series.* such as 3"):
        model.predict_one({"at": DAYS[1], "shop": 3})


def test_the_past_that_is_forecast_from_the_future_counts_in_no_score():
    model = Regressor().model
    backtest(model, ROWS[40:], "y", every="1d")
    counts = model.accounts.overall.n_labels, model.coverage
    for rows in (ROWS[:40], ROWS[:-2]):
        with pytest.warns(UserWarning, match="count in no score"):
            backtest(model, rows, "y", every="1d")
    assert (model.accounts.overall.n_labels, model.coverage) == counts
    assert model.forget(ROWS) == len(ROWS)


def test_nor_do_rows_for_which_the_delay_did_not_hold():
    model = Regressor().model
    backtest(model, ROWS[:40], "y", every="1d", delay="2d")
    with pytest.warns(UserWarning, match="count in no score"):
        backtest(model, ROWS[40:], "y", every="1d", delay="2d")
    assert model.accounts.overall.n_labels == len(ROWS) - 4


@pytest.mark.filterwarnings("ignore:the column 'y' is the labels")
@pytest.mark.parametrize("labels", [ROWS.y, ROWS.y.to_numpy()])
def test_the_label_is_never_a_feature(labels):
    assert backtest(Regressor().model, ROWS, labels).equals(backtest(Regressor().model, ROWS, "y"))
    (job := Forecaster()).model.learn_many(ROWS, labels)
    assert job.model.panel.memory.names == ["price"]
    with pytest.raises(ValueError, match="the labels' own column, 'y'"):
        Regressor().model.learn_many(ROWS, ROWS.y)


def test_labels_in_another_order_are_lined_up_or_refused():
    models = [Regressor().learn(PAST).model for _ in range(2)]
    for model, labels in zip(models, (TOMORROW.y, TOMORROW.y[::-1]), strict=True):
        model.predict_many(TOMORROW.drop(columns="y"), ids=TOMORROW.index)
        model.learn_many(None, labels, ids=TOMORROW.index)
    assert dumps(models[0]) == dumps(models[1])
    for model in (Regressor().model, Forecaster().model):
        with pytest.raises(ValueError, match="in another order"):
            model.learn_many(ROWS.drop(columns="y"), ROWS.y[::-1])


def test_labels_that_share_a_period_with_the_future_bring_a_warning():
    rows = pd.DataFrame({"at": pd.date_range("2021-01", "2023-11", freq="MS"), "y": 5.0})
    rows.loc[len(rows) - 1, "y"] = np.nan
    with pytest.warns(UserWarning, match="the last 10 labels share a period"):
        backtest(
            AdaptiveConformalRegressor((0, 9), time="at", forest=False), rows, "y", every="12mo"
        )


def test_minutes_are_refused_as_the_step_of_months():
    rows = pd.DataFrame({"at": pd.date_range("2021-01", periods=9, freq="MS"), "y": 5.0})
    with pytest.raises(ValueError, match="1mo"):
        ConformalForecaster(1, time="at", step="1m").learn_many(rows, "y")
