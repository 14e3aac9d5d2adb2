import math
import pickle

import numpy as np
import pandas as pd
import pytest

from streamcp.game import KellySceptic, KernelSceptic, NewtonSceptic, StarSceptic
from streamcp.kernels import Gaussian, Linear, Poly
from streamcp.online import DefensiveRegressor
from tests.online.streams import BOUNDS, calm, messy, trained


class Perceptron:
    """A user's Sceptic, which takes its size from the first object that it is shown."""

    weights = None

    def announce(self, round):
        if self.weights is None:
            self.weights = np.zeros(len(round.x))
        level = self.weights @ round.x
        return lambda y: level - y

    def observe(self, round):
        self.weights += 0.1 * round.residual * round.x


SCEPTICS = [
    None,
    KernelSceptic(Poly(1, 3)),
    KernelSceptic(Gaussian()),
    StarSceptic(Linear()),
    NewtonSceptic(Poly(2, 1)),
    Perceptron(),
]
sceptics = pytest.mark.parametrize("sceptic", SCEPTICS, ids=lambda s: type(s).__name__)


def frame(stream):
    return pd.DataFrame([x for x, _ in stream]), pd.Series([y for _, y in stream])


def with_gaps(n):
    return [
        (x | {"x1": math.nan if i < 9 or i % 4 == 0 else x["x1"]}, y)
        for i, (x, y) in enumerate(calm(n))
    ]


@pytest.mark.parametrize(
    ("sceptic", "most_error"), list(zip(SCEPTICS, [0.95, 1.5, 1.5, 1.5, 1.0, 1.3], strict=True))
)
def test_it_learns_while_the_capital_never_rises_and_the_original_is_not_trained(
    sceptic, most_error
):
    before = pickle.dumps(sceptic)
    model, capitals = DefensiveRegressor(BOUNDS, sceptic=sceptic), [1.0]
    errors = []
    for x, y in messy(300):
        errors.append(abs(model.predict_one(x) - y))
        model.learn_one(x, y)
        capitals.append(model.capital)
    assert np.diff(capitals).max() < 1e-9
    # The noise alone gives 0.8, and the best constant 1.8.
    assert np.mean(errors[150:]) < most_error
    assert model.predict_one({"income": 6e4}) > model.predict_one({"income": 4e4})
    assert pickle.dumps(sceptic) == before
    assert model.clone().n_labels == 0


@sceptics
@pytest.mark.parametrize(
    "stream", [calm(60), with_gaps(60), messy(60)], ids=["calm", "gaps", "messy"]
)
@pytest.mark.parametrize("asked", [slice(0), slice(30, 40)])
def test_batches_equal_rows_to_the_last_bit(sceptic, stream, asked):
    one, many = (DefensiveRegressor(BOUNDS, sceptic=sceptic) for _ in "12")
    trained(one, stream[:20])
    many.learn_many(*frame(stream[:20]))
    X, _ = frame(stream)
    assert many.predict_many(X[asked]).tolist() == [one.predict_one(x) for x, _ in stream[asked]]
    trained(one, stream[20:])
    many.learn_many(*frame(stream[20:]))
    assert (many.capital, many.weights, many.n_unmatched) == (
        one.capital,
        one.weights,
        one.n_unmatched,
    )
    assert many.predict_many(X).tolist() == [one.predict_one(x) for x, _ in stream]


def test_a_batch_keeps_its_index():
    X = pd.DataFrame({"a": [1, 2]}, index=["p", "q"])
    assert DefensiveRegressor(BOUNDS).predict_many(X).index.tolist() == ["p", "q"]


@pytest.mark.parametrize(
    ("column", "labels", "named"),
    [
        ([1, 2, math.inf], [1, 2, 3], "'a'"),
        ([1, 2, 3], [1, 2, 21], "21"),
        ([1, 2, 3], [1, 2], "3 rows"),
    ],
)
def test_a_bad_row_refuses_the_whole_batch(column, labels, named):
    model = DefensiveRegressor(BOUNDS, sceptic=KernelSceptic())
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=named):
        model.learn_many(pd.DataFrame({"a": column}), pd.Series(labels))
    assert pickle.dumps(model) == before


def test_the_first_rounds_are_the_papers():
    model = DefensiveRegressor(BOUNDS, sceptic=KernelSceptic(Poly(1, 1)))
    assert model.predict_one({}) == 10
    model.learn_one({}, 15)  # r = 1/2 and K = 2, so S is 1 everywhere.
    assert model.betting_function({})(0.3) == pytest.approx(1)
    assert model.predict_one({}) == 20
    model.learn_one({}, 10)
    assert model.capital == pytest.approx(0)


@pytest.mark.parametrize("sceptic", [None, NewtonSceptic(Poly(1, 1))])
def test_weights_have_the_features_names(sceptic):
    model = DefensiveRegressor(BOUNDS, sceptic=sceptic)
    for n, (x, y) in enumerate(messy(200)):
        model.learn_one(x | {"y": n % 7}, y)
        assert model.weights
    assert model.weights["income"] > 3 * abs(model.weights["form=a"])
    assert {"y", "y′"} <= set(model.weights)


def test_the_papers_widest_kernel_keeps_the_history():
    model = DefensiveRegressor(BOUNDS, sceptic=KernelSceptic(Poly(3, 1)))
    model.predict_one({})
    assert trained(model, calm(30, width=115)).weights == {}


def test_without_memory_the_order_of_rows_tells_nothing():
    alternating = [({}, 5 + 10 * (i % 2)) for i in range(300)]
    assert trained(DefensiveRegressor(BOUNDS), alternating).predict_one({}) == pytest.approx(
        5, abs=0.3
    )
    forgetful = trained(DefensiveRegressor(BOUNDS, memory=False), alternating)
    assert forgetful.predict_one({}) == pytest.approx(10, abs=1.5)


def test_a_sceptic_must_announce():
    with pytest.raises(TypeError, match="announces no betting function"):
        DefensiveRegressor(BOUNDS, sceptic=KellySceptic())
