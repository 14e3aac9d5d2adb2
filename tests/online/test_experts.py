"""Trees, others' forecasts and users' experts in the mixture, and what the model says of them."""

import pickle

import numpy as np
import pytest
from river import linear_model

from streamcp.data.bounds import LabelRange
from streamcp.files import dumps
from streamcp.forecasting import Context
from streamcp.forecasting.experts.row_stack import RowStack
from streamcp.online import AdaptiveConformalRegressor, PinballLoss, progressive_interval_score
from tests.online.streams import BOUNDS, calm, run, trained


def loss(rows, **options):
    model = trained(AdaptiveConformalRegressor(BOUNDS, **options), rows[:1000])
    return progressive_interval_score(rows[1000:], model, PinballLoss()).get(), model


def hidden(n, told):
    """The label's cause is known only to a vendor."""
    noise = np.random.default_rng(1).normal(size=n)
    return [
        (told(10 + 2 * x["x0"], e, i), y)
        for i, ((x, y), e) in enumerate(zip(calm(n), noise, strict=True))
    ]


IDEAL = 0.286  # The loss of the true quantiles of a standard normal.


def test_trees_find_what_the_linear_expert_cannot():
    rows = [(x, y / 10 + 6 + 8 * (x["x1"] * x["x2"] > 0)) for x, y in calm(2000)]
    with_trees, model = loss(rows, forest=True)
    assert with_trees < 0.7 * loss(rows)[0]
    assert model.expert_weights["linear"] < 0.1
    assert sum(model.expert_weights.values()) == pytest.approx(1)
    assert set(list(model.feature_importances)[:2]) == {"x1", "x2"}


def test_trees_follow_the_seed():
    models = [AdaptiveConformalRegressor(BOUNDS, forest=True, seed=seed) for seed in (0, 0, 1)]
    first, again, other = (run(model, calm(300)) for model in models)
    assert first == again != other


def test_the_size_of_the_trees_goes_flat():
    stack, sizes = RowStack.new(LabelRange(*BOUNDS), 0.05, True, 0, capacity=200), []
    for i, (x, y) in enumerate(calm(2100), 1):
        context = Context(x, x, None, {})
        stack.update(context, stack.predict(context)[1], y, 0.0)
        sizes += [len(pickle.dumps(stack))] if i in (900, 1500, 2100) else []
    assert max(sizes) < 1.1 * min(sizes)


@pytest.mark.parametrize(
    ("forecasts", "told"),
    [
        (["vendor"], lambda truth, e, i: {"vendor": truth + 3}),
        ("vendor", lambda truth, e, i: {"vendor": truth}),
        (
            {"low": 0.05, "high": 0.95},
            lambda truth, e, i: {"low": truth - 0.2, "high": truth + 0.2},
        ),
        ({"low": 0.9, "high": 0.1}, lambda truth, e, i: {"low": truth - 4, "high": truth + 4}),
        (["vendor", "junk"], lambda truth, e, i: {"vendor": truth, "junk": 1e4 * e}),
    ],
    ids=["biased", "one name", "too narrow", "crossed", "beside junk"],
)
@pytest.mark.parametrize("options", [{}, {"series": "shop"}], ids=str)
def test_others_forecasts_are_calibrated(forecasts, told, options):
    found, model = loss(hidden(2000, told), forecasts=forecasts, **options)
    assert found < 1.07 * IDEAL
    assert model.coverage == pytest.approx(0.9, abs=0.01)
    assert model.expert_weights.get("junk", 0) < 0.05


def test_a_vendors_knowledge_of_the_spread_is_kept():
    generator = np.random.default_rng(0)
    spreads, noise = generator.choice([0.1, 2], 2000), generator.normal(size=2000)
    rows = [({"a": 10 - s, "b": 10 + s}, 10 + s * e) for s, e in zip(spreads, noise, strict=True)]
    found, _ = loss(rows, forecasts={"a": 0.16, "b": 0.84})
    assert found < 1.1 * IDEAL * spreads[1000:].mean()


def test_a_vendor_may_miss_rows():
    rows = hidden(2000, lambda truth, e, i: {"vendor": truth if i % 2 else None})
    assert loss(rows, forecasts=["vendor"])[0] < 1.1 * IDEAL * (1 + 5**0.5) / 2


def test_a_wrapped_regressor_is_one_expert_among_others():
    found, model = loss(calm(2000), regressor=linear_model.LinearRegression(), forest=True)
    assert found < 1.07 * IDEAL
    assert list(model.expert_weights) == ["linear", "label forest", "error forest", "regressor"]
    assert model.regressor.weights["x0"] == pytest.approx(2, abs=0.3)


class Oracle:
    def __init__(self, answer=None):
        self.answer, self.memos = answer, []

    def predict(self, context):
        return self.answer or {0.1: context.id - 0.1, 0.9: context.id + 0.1}, context.id

    def update(self, context, memo, label):
        assert memo == label
        self.memos.append(memo)


def test_a_users_expert_is_copied_gets_its_memo_back_and_earns_its_weight():
    expert = Oracle()
    model, labels = AdaptiveConformalRegressor(BOUNDS, experts=[expert]), [y for _, y in calm(300)]
    for first in range(0, 300, 3):
        intervals = [model.predict_one({}, True, id=y) for y in labels[first : first + 3]]
        for y in labels[first : first + 3][::-1]:
            model.learn_one({}, y, id=y)
    assert (model.expert_weights["Oracle"] > 0.95, intervals[-1].width < 0.5, expert.memos) == (
        True,
        True,
        [],
    )
    with pytest.raises(ValueError, match="use pickle"):
        dumps(model)


@pytest.mark.parametrize("answer", ["text", {2: 1.0, 3: 2.0}, [1, 2]])
def test_a_bad_answer_names_its_expert(answer):
    with pytest.raises(ValueError, match="the expert 'Oracle' must give"):
        AdaptiveConformalRegressor(BOUNDS, experts=[Oracle(answer)]).predict_one({})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"forecasts": {"q5": 5}}, "between 0 and 1"),
        ({"forecasts": {"a": 0.5, "b": 0.5}}, "level of its own"),
        ({"forecasts": [["a"]]}, "holds names"),
        ({"experts": [Oracle]}, "an object with predict and update"),
        ({"forest": 100}, "True, False or None"),
        ({"time": "a", "series": "a"}, "both"),
        ({"series": [["a"], "b"]}, "one feature"),
    ],
)
def test_bad_arguments_are_named(options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        AdaptiveConformalRegressor(BOUNDS, **options)


@pytest.mark.parametrize("options", [{}, {"forest": True}, {"series": "shop"}], ids=str)
def test_the_features_that_matter_come_first(options):
    rows = [
        (x | {"form": "ab"[i % 7 < 3]}, min(y + 1.5 * (i % 7 < 3), 20))
        for i, (x, y) in enumerate(calm(1000))
    ]
    model = AdaptiveConformalRegressor(BOUNDS, **options)
    assert model.feature_importances == {}
    shares = trained(model, rows).feature_importances
    assert list(shares)[:2] == ["x0", "form"]
    assert sum(shares.values()) == pytest.approx(1)
