"""The linear expert and the model of its errors, on many rows at once."""

import copy
import math

import numpy as np
import pytest

from streamcp.data.bounds import LabelRange
from streamcp.files.saved.schema import from_plain, to_plain
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.scaled import SHORT_MEMO, ScaledLinear
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.errors import ErrorModel

WIDTH, NOISE = 6, 0.05


def new_model(width=WIDTH, memory=False, **options):
    unbounded = LabelRange(-math.inf, math.inf)
    expert = LinearExpert(unbounded, memory=memory, seed=0, least_relevance=1.0, **options)
    model = ScaledLinear(expert, ErrorModel(unbounded, 0.05))
    model.widen(width)
    return model


def rows(n, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n, WIDTH))
    return X, 0.5 + 0.2 * X[:, 0] - 0.1 * X[:, -1] + generator.normal(0, NOISE, n)


def taught(model, X, labels, batch=20):
    for start in range(0, len(X), batch):
        x, y = X[start : start + batch], labels[start : start + batch]
        memos = model.predict_many(x)[2].astype(np.float32)
        model.update_many(x, memos, y, np.ones(len(y)), batch)
    return model


def error_of(model):
    X, labels = rows(500, seed=1)
    return np.sqrt(np.mean((model.predict_many(X)[0] - labels) ** 2))


def states(model):
    return model.expert.state.tobytes(), model.errors.state.tobytes()


@pytest.mark.parametrize("max_slots", [3, 128])
def test_it_learns_the_signal_and_its_quantiles(max_slots):
    model, (X, labels) = taught(new_model(max_slots=max_slots), *rows(2000)), rows(2000, seed=2)
    assert error_of(model) < 1.1 * NOISE
    shares = (labels[:, None] <= model.predict_many(X)[1]).mean(axis=0)
    assert shares == pytest.approx(LEVELS, abs=0.05)


def test_it_forecasts_as_a_single_row_does_and_changes_nothing():
    model, X = taught(new_model(), *rows(200)), rows(5, seed=1)[0]
    before = states(model)
    forecasts, quantiles, memos = model.predict_many(np.asfortranarray(X))
    assert states(model) == before
    assert memos.shape == (5, SHORT_MEMO)
    for x, many, many_quantiles in zip(X, forecasts, quantiles, strict=True):
        (one, _, _), memo = model.predict(x.tobytes(), 0.0, math.nan, 0.05, 0.0, 0.0)
        assert many == pytest.approx(one)
        assert many_quantiles == pytest.approx(model.quantiles(memo, one))


def test_with_no_label_between_the_short_memo_teaches_what_the_long_one_does():
    short = taught(new_model(), *rows(200))
    long, (X, labels) = copy.deepcopy(short), rows(50, seed=1)
    for x, y in zip(X, labels.tolist(), strict=True):
        short.update_many([x], short.predict_many([x])[2], [y], [0.7], 30.0)
        (forecast, _, _), memo = long.predict(x.tobytes(), 0.0, math.nan, 0.05, 0.0, 0.0)
        long.update(x.tobytes(), 0.0, memo, forecast, y, 0.7, 30.0)
    assert short.predict_many(X)[1] == pytest.approx(long.predict_many(X)[1], abs=1e-6)


def test_labels_that_came_after_a_forecast_do_not_leak_into_its_lesson():
    """Each batch repeats one row and a label of pure noise, so neighbours would seem perfect."""
    X, labels = rows(300)[0], np.random.default_rng(1).normal(size=300)
    model = taught(new_model(), X.repeat(10, axis=0), labels.repeat(10), batch=10)
    weights = dict(model.expert.weights(list("abcdef")))
    assert weights["neighbours"] < 0.2


def test_rows_may_gain_columns_before_their_labels():
    model, (X, labels) = new_model(WIDTH - 1), rows(1500)
    taught(model, X[:200, :-1], labels[:200])
    memos = model.predict_many(X[200:220, :-1])[2]
    model.widen(WIDTH)
    model.update_many(X[200:220], memos, labels[200:220], np.ones(20), 20.0)
    assert error_of(taught(model, X[220:], labels[220:])) < 1.15 * NOISE


def test_a_relevant_column_wins_a_slot():
    model = taught(new_model(max_slots=2), *rows(500))
    assert set(model.expert.to_fields()["slots"]["column"]) == {0, WIDTH - 1}


def test_a_saved_model_has_a_row_for_every_term_and_comes_back_the_same():
    model = taught(new_model(max_slots=4), *rows(300))
    assert model.expert.to_fields()["inverse"].shape == (39 + 2 * 4,) * 2
    assert states(from_plain(to_plain(model))) == states(model)


@pytest.mark.parametrize("value", [math.nan, math.inf, -1e308, 1e30, -1.0, 0.0])
def test_the_forecasts_recover_from_a_forged_memo(value):
    model, (X, labels) = taught(new_model(), *rows(300)), rows(SHORT_MEMO, seed=3)
    memos = model.predict_many(X)[2]
    np.fill_diagonal(memos, value)
    model.update_many(X, memos, labels, np.ones(len(X)), 1.0)
    assert np.isfinite(model.predict_many(X)[1]).all()
    assert error_of(taught(model, *rows(1000, seed=4))) < 2 * NOISE


def test_no_rows_change_nothing():
    model = taught(new_model(), *rows(100))
    before, X = states(model), np.empty((0, WIDTH))
    model.update_many(X, model.predict_many(X)[2], [], [], 0.0)
    assert states(model) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.zeros((2, WIDTH + 1))}, "6 columns"),
        ({"X": np.zeros(WIDTH)}, "6 columns"),
        ({"memos": np.zeros((2, SHORT_MEMO - 1))}, "needs a memo"),
        ({"labels": [1.0]}, "needs a memo"),
        ({"labels": [1.0, math.nan]}, "must be finite"),
        ({"weights": [1.0, -1.0]}, "not negative"),
        ({"delay": math.nan}, "the delay"),
    ],
)
def test_what_does_not_fit_is_refused(change, message):
    arguments = {"X": np.zeros((2, WIDTH)), "memos": np.zeros((2, SHORT_MEMO)), "delay": 0.0}
    with pytest.raises(ValueError, match=message):
        new_model().update_many(**arguments | {"labels": [0, 1], "weights": [1, 1]} | change)


def test_an_expert_with_memory_is_refused():
    with pytest.raises(ValueError, match="without memory"):
        new_model(memory=True).predict_many(np.zeros((1, WIDTH)))
