"""Labels without ids whose rows have been changed, and labels that come after many forecasts."""

import math

import numpy as np
import pandas as pd
import pytest
from river import datasets, forest, preprocessing

from streamcp.files import dumps, loads
from streamcp.forecasting import row_rounds
from streamcp.online import AdaptiveConformalRegressor
from tests.online.streams import BOUNDS, calm, run, trained


def wandering(n_rows):
    """The last label says much of the next, so a forecast on the spot is far too good."""
    generator = np.random.default_rng(0)
    level = 50 + np.cumsum(generator.normal(0, 0.3, n_rows))
    return [(x, y) for (x, _), y in zip(calm(n_rows), level.tolist(), strict=True)]


def played(model, rows, delays):
    """The coverage of the intervals that were given. A label with a delay of -1 never comes."""
    due, covered = {}, []
    for i, ((x, y), delay) in enumerate(zip(rows, delays, strict=False)):
        is_covered = y in model.predict_one(x, with_interval=True)
        due.setdefault(i + delay, []).append((x, y, is_covered))
        for row, label, was_covered in due.pop(i, []):
            model.learn_one(row, label)
            covered.append(was_covered)
    return np.mean(covered)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rows", "scaler"),
    [
        (wandering(1500), preprocessing.StandardScaler),
        (wandering(1500), preprocessing.MinMaxScaler),
        (list(datasets.TrumpApproval()), preprocessing.StandardScaler),
    ],
    ids=["standard", "min-max", "rows that trend"],
)
def test_behind_a_scaler_late_labels_are_covered_as_is_reported(rows, scaler):
    model = AdaptiveConformalRegressor((0, 100))
    covered = played(scaler() | model, rows, [20] * len(rows))
    assert covered == pytest.approx(0.9, abs=0.03)
    assert model.coverage == pytest.approx(covered, abs=0.015)
    assert model.n_open == 20


@pytest.mark.filterwarnings("error")
def test_so_they_are_if_some_never_come():
    model = AdaptiveConformalRegressor((0, 100))
    delays = np.where(np.random.default_rng(1).random(2000) < 0.1, -1, 20)
    covered = played(preprocessing.StandardScaler() | model, wandering(2000), delays)
    assert covered == pytest.approx(0.9, abs=0.03)
    assert model.coverage == pytest.approx(covered, abs=0.015)
    assert model.n_open < 50


def test_where_the_rounds_cannot_be_told_it_says_so_and_reports_no_coverage():
    model = AdaptiveConformalRegressor((0, 100), group_by="ipsos")
    rows = list(datasets.TrumpApproval().take(400))
    delays = np.random.default_rng(0).integers(5, 40, len(rows))
    with pytest.warns(UserWarning, match="give the same id="):
        played(preprocessing.StandardScaler() | model, rows, delays)
    assert math.isnan(model.coverage)
    assert np.isnan(list(model.coverage_by_group.values())).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [1, 3])
def test_rows_that_were_never_forecast_take_no_other_rows_round(width):
    model = AdaptiveConformalRegressor(BOUNDS)
    for x, _ in calm(300, seed=1, width=width):
        model.predict_one(x)
    trained(model, calm(1000, width=width))
    assert (model.n_open, model.n_unmatched) == (300, 1000)
    assert model.coverage == pytest.approx(0.9, abs=0.03)


def test_a_saved_model_goes_on_following_changed_rows():
    scaler, model = preprocessing.StandardScaler(), AdaptiveConformalRegressor(BOUNDS)
    rows = calm(300)
    run(scaler | model, rows[:200])
    loaded = loads(dumps(model))
    run(scaler | loaded, rows[200:])
    assert loaded.n_unmatched == model.n_unmatched


@pytest.mark.filterwarnings("error")
def test_each_label_of_a_large_batch_is_judged_against_its_own_interval():
    rows = wandering(6200)
    model = trained(AdaptiveConformalRegressor((0, 100)), rows[:200])
    X, y = pd.DataFrame([x for x, _ in rows[200:]]), pd.Series([y for _, y in rows[200:]])
    issued, n_before = model.predict_many(X, with_interval=True), model.accounts.overall.n_covered
    model.learn_many(X, y)
    assert model.n_unmatched == 200
    assert (
        model.accounts.overall.n_covered - n_before == y.between(issued.lower, issued.upper).sum()
    )


def test_a_label_that_the_table_had_no_room_for_is_not_lost_in_silence():
    model, rows = AdaptiveConformalRegressor(BOUNDS, max_open_rounds=100), calm(400)
    for x, _ in rows:
        model.predict_one(x)
    with pytest.warns(UserWarning, match="raise max_open_rounds"):
        trained(model, rows)
    assert math.isnan(model.coverage)


def test_by_default_wide_rows_get_fewer_places(monkeypatch):
    monkeypatch.setattr(row_rounds, "MIN_ROOM", 10)
    monkeypatch.setattr(row_rounds, "MAX_CELLS", 200)
    models = (
        AdaptiveConformalRegressor(BOUNDS),
        AdaptiveConformalRegressor(BOUNDS, max_open_rounds=90),
    )
    for x, _ in calm(100, width=10):
        for model in models:
            model.predict_one(x)
    assert [model.n_open for model in models] == [20, 90]


def test_trees_learn_a_sharp_growing_pattern_a_day_late_as_well_as_a_mondrian_forest():
    generator = np.random.default_rng(0)
    profiles = generator.gamma(1, 50, (2, 24))
    rows = []
    for i in range(3000):
        x = {"hour": i % 24, "is_off": int(i // 24 % 7 > 4), "heat": generator.random()}
        mean = profiles[x["is_off"], x["hour"]] * (1 + x["heat"]) * (1 + i / 2000)
        rows.append((x, float(generator.poisson(mean))))

    def error(model):
        errors = []
        for i, (x, y) in enumerate(rows):
            errors.append(abs((model.predict_one(x) or 0) - y))
            if i >= 24:
                model.learn_one(*rows[i - 24])
        return np.mean(errors)

    ours = AdaptiveConformalRegressor((0, math.inf), forest=True)
    assert error(ours) < error(forest.AMFRegressor(seed=0))


@pytest.mark.parametrize("time", [None, "at"])
def test_a_batch_that_is_larger_than_the_table_stays_open_whole(time):
    rows = pd.DataFrame({"at": range(30)})
    model = AdaptiveConformalRegressor((0, 100), time=time, max_open_rounds=10)
    model.predict_many(rows, ids=range(30))
    model = loads(dumps(model))
    model.learn_many(None, rows["at"], ids=range(30))
    assert (model.n_evicted, model.n_unmatched) == (0, 0)
