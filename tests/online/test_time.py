"""Forecasts ahead of time, for one series or many. All streams are synthetic."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

from streamcp.files import dumps, loads
from streamcp.online import AdaptiveConformalRegressor, backtest
from tests.online.streams import shops

NOISE = 0.5 * math.sqrt(2 / math.pi)  # The mean absolute error of the ideal forecast.


def ahead(**options):
    return AdaptiveConformalRegressor((0, math.inf), **{"time": "at", "series": "shop"} | options)


def late_error(table, labels, size=1):
    return (np.abs(np.asarray(table["forecast"]) - labels) / size)[len(labels) * 2 // 3 :].mean()


@pytest.mark.parametrize("forest", [True, False])
def test_one_model_serves_series_of_any_size(forest):
    frame, labels, _ = shops(45, sizes := (1, 30, 1000))
    model = ahead(forest=forest)
    table = backtest(model, frame, labels, "1d", "1d", [0.1, 0.9])
    for shop, size in enumerate(sizes):
        rows = frame["shop"] == shop
        assert late_error(table[rows], labels[rows], size) < (1.25 if forest else 1.4) * NOISE
        error = math.sqrt(0.9 * 0.1 / rows.sum())  # That of a share of so many independent draws.
        assert model.coverage_by_series[shop] == pytest.approx(0.9, abs=3 * error)
    assert (labels < table["q0.9"])[1500:].mean() == pytest.approx(0.9, abs=0.05)
    assert model.coverage == ((table["lower"] <= labels) & (labels <= table["upper"])).mean()
    assert "offer" in list(model.feature_importances)[:2]


@pytest.mark.parametrize(("delay", "first_changed"), [(None, 11), ("2d", 13), ("1h", 12)])
def test_no_label_leaks_into_an_earlier_forecast(delay, first_changed):
    frame, labels, _ = shops(15, (1, 2))
    day = (frame["at"] - frame["at"][0]).dt.days
    one, other = (
        backtest(ahead(), frame, y, "1d", delay, [0.3])
        for y in (labels, np.where(day >= 10, 0, labels))
    )
    assert day[(one != other).any(axis=1)].min() == first_changed


@pytest.mark.parametrize(
    ("step", "season", "n", "every"),
    [
        ("min", 60, 1500, "30min"),
        ("30min", 48, 1500, "1d"),
        ("B", 5, 600, "1w"),
        ("W", 52, 700, "4w"),
        ("MS", 12, 500, "1q"),
    ],
)
def test_the_season_follows_the_step(step, season, n, every):
    generator = np.random.default_rng(0)
    times = pd.date_range("1980-01-01", periods=n, freq=step)
    phase = (times.day_of_year // 7).to_numpy() if step == "W" else np.arange(n) % season
    pattern = 3 * np.sin(np.arange(53) / 2) if step == "W" else generator.normal(0, 3, season)
    labels = 20 + pattern[phase] + generator.normal(0, 0.5, n)
    table = backtest(ahead(series=None), pd.DataFrame({"at": times}), labels, every)
    assert late_error(table, labels) < 1.6 * NOISE


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t.dt.strftime("%Y-%m-%dT%H:%M"),
        lambda t: t.dt.tz_localize("Asia/Tokyo"),
        lambda t: t.astype("M8[s]"),
    ],
    ids=["text", "zone", "seconds"],
)
def test_every_spelling_of_the_time_gives_the_same(spell):
    frame, labels, _ = shops(8)
    expected = backtest(ahead(), frame, labels, "1d")
    assert backtest(ahead(), frame.assign(at=spell(frame["at"])), labels, "1d").equals(expected)


def test_gaps_a_repeated_hour_and_rows_out_of_order_do_no_harm():
    generator = np.random.default_rng(0)
    times = pd.date_range("2030-09-28", "2030-11-10", freq="h", tz="Europe/Paris")
    times = times[(generator.random(len(times)) > 0.1) | (times.hour == 2)].delete(slice(200, 300))
    assert times.tz_localize(None).duplicated().sum() == 1
    labels = 10 + 5 * (times.hour == 8) + generator.normal(0, 0.5, len(times))
    order, model = generator.permutation(len(times)), ahead(series=None)
    table = backtest(
        model, pd.DataFrame({"at": times}).iloc[order], labels[order], "1d"
    ).sort_index()
    assert late_error(table, labels) < 1.3 * NOISE
    assert table["forecast"][(times > "2030-10-27 04:00+01") & (times.hour == 8)].min() > 14
    assert (model.n_labels, model.n_open, model.n_unmatched) == (len(times), 0, 0)


@pytest.mark.parametrize("was_forecast", [False, True])
def test_a_history_that_is_learned_at_once_teaches_the_day_ahead(was_forecast):
    frame, labels, ideal = shops(31, (1, 1))
    model, (past, tomorrow) = ahead(), (frame[:-48].sample(frac=1, random_state=0), frame[-48:])
    if was_forecast:
        model.predict_many(past)
    model.learn_many(past, labels[past.index])
    assert np.abs(model.predict_many(tomorrow) - ideal[-48:]).mean() < NOISE


def test_rows_may_come_one_by_one_and_resume_from_a_file():
    frame, labels, _ = shops(12, (1, 5))
    models, rows = [ahead()], frame.to_dict("records")
    for i, x in enumerate(rows):
        if i == 400:
            models.append(loads(dumps(models[0])))
        assert len({(*m.predict_distribution(x, id=i).quantile([0.2, 0.8]),) for m in models}) == 1
        for model in models * (i >= 30):
            model.learn_one({}, labels[i - 30], id=i - 30)
    assert dumps(models[0]) == dumps(models[1])
    assert set(models[1].coverage_by_series) == {0, 1}


def test_a_new_series_borrows_from_the_others():
    frame, labels, _ = shops(33, (1, 1, 1, 1))
    is_old = (frame["shop"] < 3) | (frame["at"] >= "2030-02-06")
    table = backtest(ahead(), frame[is_old], labels[is_old], "1d")[frame["shop"][is_old] == 3]
    y = labels[table.index]
    assert np.abs(table["forecast"] - y)[24:].mean() < 2 * NOISE
    assert 6 < table["forecast"][:24].min() < table["forecast"][:24].max() < 20
    assert (table["upper"] - table["lower"]).max() < 20


def test_each_series_has_its_own_alarm():
    frame, labels, _ = shops(41, (1, 100, 1))
    model = ahead()
    backtest(model, frame[:-72], labels[:-72], "1d")
    before = {shop: alarm.n_alarms for shop, alarm in model.alarms.items()}
    backtest(model, frame[-72:], labels[-72:] * (frame["shop"][-72:] != 2), "1d")
    assert [model.alarms[shop].n_alarms > before[shop] for shop in range(3)] == [False, False, True]


def test_the_bound_holds_in_a_series_by_its_own_delay():
    model, frame = (
        AdaptiveConformalRegressor((0, 1), time="at", series="shop", forest=False),
        shops(25, [1] * 8)[0],
    )
    for _, rows in frame.groupby("at"):
        table = model.predict_many(rows, with_interval=True)
        model.learn_many(
            rows, np.where(rows["shop"] == 0, 1.0 * (table["upper"] < 1), rows["offer"])
        )
    assert 600 * (1 - model.coverage_by_series[0]) <= 60 + 38


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (
            lambda f: f.assign(at=f["at"].where(f.index != 101)),
            "row 5 of the batch: the feature 'at'",
        ),
        (lambda f: f.assign(at="01/02/2030"), "ISO text"),
        (lambda f: f.rename(columns={"at": "AT"}), "did you mean 'AT'"),
        (lambda f: f.assign(offer=np.where(f.index == 119, np.inf, 0)), "row 23 .*'offer'"),
    ],
)
def test_a_bad_row_is_named_and_its_batch_changes_nothing(spoil, named):
    (frame, labels, _), model = shops(5), ahead()
    backtest(model, frame[:96], labels[:96], "1d")
    before, bad = pickle.dumps(model), spoil(frame[96:])
    for call in (
        model.predict_many,
        lambda X: model.learn_many(X, labels[96:]),
        lambda X: backtest(model, X, labels[96:], "1h"),
    ):
        with pytest.raises(ValueError, match=named):
            call(bad)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(("every", "patience"), [("1h", 1), ("2d", 4)])
def test_an_alarm_waits_longer_when_labels_come_many_at_a_time(every, patience):
    hours = pd.date_range("2030-01-01", periods=400, freq="h")
    model = AdaptiveConformalRegressor((0, 1), time="at", series="shop", forest=False)
    backtest(model, pd.DataFrame({"at": hours, "shop": "a"}), np.arange(400) % 7 / 7, every=every)
    assert model.alarms["a"].patience == loads(dumps(model)).alarms["a"].patience == patience


@pytest.mark.parametrize("has_scattered", [True, False])
def test_labels_that_scatter_ring_the_alarm_and_steady_growth_does_not(has_scattered):
    days = np.arange(130)
    noise = np.random.default_rng(0).normal(size=len(days))
    labels = 100 * np.exp(days / 50 + 0.03 * noise)
    if has_scattered:
        labels = 500 + noise * np.where(days < 90, 3, 30 * 1.05 ** (days - 90.0))
    model = AdaptiveConformalRegressor((0, 5000), time="day", forest=False)
    backtest(model, pd.DataFrame({"day": days}), labels.clip(0))
    assert (model.alarm.n_alarms > 0) == has_scattered
