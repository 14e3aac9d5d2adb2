"""Real models in Predictor's seat: river's classifiers, and our own model with its interval."""

import numpy as np
import pytest
from river import datasets, linear_model, naive_bayes, preprocessing

from streamcp.data import Examples
from streamcp.experiments import Tested
from streamcp.experiments.staging import stage
from streamcp.game import (
    AdversarialNature,
    ConstantPredictor,
    ConstantSceptic,
    Game,
    IllegalMove,
    ReplayNature,
    Settlement,
    SyntheticNature,
)
from streamcp.kernels import Poly
from streamcp.online import AdaptiveConformalRegressor
from streamcp.online.players import AdaptivePredictor, as_predictor


def played(nature, predictor, sceptic="kernel", **options):
    players = ("nature", nature), ("predictor", predictor), ("sceptic", sceptic)
    setup, events = stage(*players, kernel=Poly(1, 3), **options)
    return setup, list(events)


def rounds_of(events):
    return [event.round for event in events if isinstance(event, Settlement)]


def scaled_logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


@pytest.mark.parametrize(
    ("choice", "make"),
    [
        ("river.linear_model:LogisticRegression", linear_model.LogisticRegression),
        (scaled_logistic, scaled_logistic),
    ],
)
def test_a_classifier_plays_its_probabilities(choice, make):
    _, events = played(datasets.Phishing, choice, "kelly", n_train=200)
    classifier = make()
    for round in rounds_of(events):
        row = dict(enumerate(round.x.tolist()))
        assert (round.forecast + 1) / 2 == pytest.approx(classifier.predict_proba_one(row)[True])
        classifier.learn_one(row, round.label == 1)
    assert len({round.forecast for round in rounds_of(events)}) > 150


@pytest.mark.parametrize("labels", [[-0.8, -0.2], [0.6, 0.1], [0.5, -1.0, 0.0]])
@pytest.mark.parametrize("quantile", [None, 0.5])
def test_a_classifiers_classes_are_the_labels_wherever_they_lie(labels, quantile):
    y = np.tile(labels, 30)
    X = y[:, np.newaxis] + np.random.default_rng(0).normal(0, 0.01, (len(y), 1))
    predictor = as_predictor(naive_bayes.GaussianNB())
    rounds = Game(ReplayNature(X, y), predictor, ConstantSceptic(), quantile=quantile).play()
    assert [round.forecast for round in rounds[-6:]] == pytest.approx(y[-6:], abs=1e-6)


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        ("river.linear_model:LogisticRegression", "only two classes apart, but round 3"),
        ("river.naive_bayes:GaussianNB", "over 100 values"),
    ],
)
def test_a_classifier_is_refused_labels_that_are_no_classes_of_its(classifier, message):
    with pytest.raises(ValueError, match=message):
        played("linear", classifier)


@pytest.mark.parametrize("predictor", ["river", "mean", "last", "adaptive"])
def test_sets_lie_around_the_forecasts_of_the_predictor_that_played(predictor):
    generator = np.random.default_rng(0)
    hours = generator.uniform(0, 10, 900)
    marks = (5 + hours + generator.normal(0, 1, 900)).round().clip(0, 20)
    rows = (({"hours": x}, y) for x, y in zip(hours.tolist(), marks.tolist(), strict=True))
    _, events = played(Examples.from_rows(rows, (0, 20)), predictor, n_train=300, n_calibration=300)
    tests = [event for event in events if isinstance(event, Tested)]
    for test in tests:
        ((lower, upper),) = test.intervals
        assert lower < test.forecast < upper
        assert lower == -1 or upper == 1 or (lower + upper) / 2 == pytest.approx(test.forecast)
    assert np.mean([test.covered for test in tests]) > 0.85
    if predictor == "last":  # It sees no label after the snapshot.
        assert {test.forecast for test in tests} == {rounds_of(events)[-1].label}


@pytest.mark.parametrize("choice", ["adaptive", "streamcp.online:AdaptiveConformalRegressor"])
def test_the_adaptive_model_plays_as_it_does_outside_the_game(choice):
    setup, events = played("abrupt", choice, n_train=150, confidence_level=0.8)
    model = AdaptiveConformalRegressor((-1, 1), confidence_level=0.8)
    for event in (event for event in events if isinstance(event, Settlement)):
        round, account = event.round, model.accounts.overall
        row = {f"x{j + 1}": value for j, value in enumerate(round.x.tolist())}
        issued = model.open_round(row)
        assert (round.forecast, *round.interval[:2]) == (
            issued.forecast,
            issued.lower,
            issued.upper,
        )
        assert round.interval.debts == (account.below, account.above)
        model.learn_one(row, round.label)
        assert event.debts == (account.below, account.above)
    assert (setup.n_test, len(setup.weights)) == (0, len(events[-1].weights))
    assert np.abs(events[-1].weights[-4:]).min() > 0


def test_the_adaptive_model_plays_its_own_quantile():
    rounds = rounds_of(played("linear", "adaptive", n_train=1000, quantile=0.8)[1])
    assert np.mean([r.label > r.forecast for r in rounds]) == pytest.approx(0.2, abs=0.03)


def test_an_adversary_misses_whenever_it_can_and_still_cannot_break_the_coverage():
    game = Game(AdversarialNature(), AdaptivePredictor(), ConstantSceptic())
    rounds = game.play(1500)
    missed = [not round.interval.covers(round.label) for round in rounds]
    assert missed == [round.interval[:2] != (-1, 1) for round in rounds]
    assert 10 < (np.cumsum(missed) - 0.1 * np.arange(1, 1501)).max() <= 38
    indebted = [r.interval for r in rounds if min(r.interval.debts) > 0]
    assert all(i.lower <= i.without_debts[0] <= i.without_debts[1] <= i.upper for i in indebted)
    assert any(i[:2] != i.without_debts for i in indebted)
    assert game.to_frame("pandas")["upper"].tolist() == [round.interval.upper for round in rounds]


class WithInterval(ConstantPredictor):
    def prediction_interval(self, round):
        return round.forecast - 0.25, round.forecast + 0.25


def test_any_predictor_may_issue_an_interval_which_the_referee_checks():
    (round,) = Game(SyntheticNature(), WithInterval(0.5), ConstantSceptic()).play(1)
    assert round.interval == (0.25, 0.75, None, None)
    with pytest.raises(IllegalMove, match=r"interval's end must be a number in \[-1, 1\]"):
        Game(SyntheticNature(), WithInterval(0.9), ConstantSceptic()).play(1)


@pytest.mark.parametrize("name", ["DefensiveRegressor", "InductiveConformalRegressor"])
def test_our_other_estimators_get_their_bounds_too(name):
    rounds = rounds_of(played("linear", f"streamcp.online:{name}", "kelly", n_train=100)[1])
    assert np.mean([round.loss for round in rounds[50:]]) < 0.08


def test_a_player_that_needs_another_argument_is_refused_with_its_name():
    with pytest.raises(ValueError, match="RegressionJackknife needs a value for regressor"):
        played("linear", "river.conf:RegressionJackknife")
