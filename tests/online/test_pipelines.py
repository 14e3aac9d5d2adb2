"""A pipeline stands for its last step, and a keyword reaches a step or is refused."""

import datetime as dt

import pytest
from river import (
    base,
    compose,
    datasets,
    ensemble,
    feature_extraction,
    forest,
    linear_model,
    naive_bayes,
    neighbors,
    preprocessing,
    stats,
    tree,
    utils,
)

from streamcp.online import (
    AdaptiveConformalRegressor,
    Coverage,
    InductiveConformalClassifier,
    PinballLoss,
    VennAbersClassifier,
    Width,
    progressive_interval_score,
)
from tests.online.streams import BOUNDS, calm


def scaled(model):
    return preprocessing.StandardScaler() | model


def nested(model):
    return compose.Pipeline(compose.Discard("note"), scaled(model))


pipelines = pytest.mark.parametrize("wrap", [scaled, nested])
classifiers = pytest.mark.parametrize("kind", [InductiveConformalClassifier, VennAbersClassifier])


@pipelines
def test_late_labels_find_their_rounds_behind_a_scaler(wrap):
    model = AdaptiveConformalRegressor(BOUNDS)
    covered = progressive_interval_score(calm(1000), wrap(model), Coverage(), delay=20)
    assert (model.n_unmatched, model.n_open) == (0, 0)
    assert covered.get() == pytest.approx(model.coverage)
    assert covered.get() == pytest.approx(0.9, abs=0.03)


@pipelines
@pytest.mark.parametrize("metric", [Coverage(), PinballLoss(), Coverage() + Width()], ids=str)
def test_a_metric_works_with_a_pipeline_if_it_does_with_its_last_step(wrap, metric):
    assert metric.works_with(wrap(AdaptiveConformalRegressor(BOUNDS)))
    assert not metric.works_with(wrap(linear_model.LogisticRegression()))


@pipelines
@classifiers
def test_a_pipeline_is_a_classifier_if_its_last_step_is(wrap, kind):
    model, alone = kind(wrap(naive_bayes.GaussianNB())), wrap(naive_bayes.GaussianNB())
    for x, y in datasets.Phishing().take(50):
        model.learn_one(x, y)
        alone.learn_one(x, y)
    assert model.classifier.predict_proba_one(x) == alone.predict_proba_one(x)
    with pytest.raises(TypeError, match="river classifier"):
        kind(wrap(linear_model.LinearRegression()))


@classifiers
@pytest.mark.parametrize(
    "classifier",
    [
        naive_bayes.GaussianNB(),
        linear_model.LogisticRegression(),
        tree.HoeffdingTreeClassifier(),
        forest.ARFClassifier(n_models=2, seed=0),
        ensemble.BaggingClassifier(naive_bayes.GaussianNB(), n_models=2, seed=0),
        nested(linear_model.LogisticRegression()),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_a_keyword_that_a_classifier_would_drop_is_refused(kind, classifier):
    model = kind(classifier)
    with pytest.raises(TypeError, match="alpha"):
        model.predict_proba_one({"a": 1}, alpha=0.5)
    with pytest.raises(TypeError, match="alpha"):
        model.learn_one({"a": 1}, True, alpha=0.5)
    assert model.n_rows == 0


@pytest.mark.parametrize(
    "regressor",
    [
        forest.ARFRegressor(n_models=2, seed=0),
        neighbors.KNNRegressor(),
        scaled(linear_model.LinearRegression()),
        nested(linear_model.LinearRegression()),
    ],
    ids=lambda regressor: type(regressor).__name__,
)
@pytest.mark.parametrize("name", ["alpha", "y"])
def test_so_is_one_that_a_regressor_would_drop(regressor, name):
    model = AdaptiveConformalRegressor(BOUNDS, regressor=regressor)
    with pytest.raises(TypeError, match=f"'{name}'"):
        model.predict_one({"a": 1}, **{name: 0.5})


class Named(base.Regressor):
    def learn_one(self, x, y):
        pass

    def predict_one(self, x, shift=0.0):
        return 10 + shift


class Open(Named):
    def predict_one(self, x, **options):
        return 10 + options.get("shift", 0.0)


@pytest.mark.parametrize("kind", [Named, Open])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        nested,
        lambda model: preprocessing.PredClipper(model, 0, 20),
        lambda model: ensemble.BaggingRegressor(model, n_models=2, seed=0),
    ],
    ids=["alone", "pipeline", "wrapper", "ensemble"],
)
def test_a_keyword_reaches_a_model_inside_rivers_own(kind, wrap):
    model = AdaptiveConformalRegressor(BOUNDS, regressor=wrap(kind()))
    assert model.predict_one({"a": 1}, shift=2) == 12


def test_a_keyword_reaches_a_transformer_in_a_union():
    window = utils.TimeRolling(stats.Mean, period=dt.timedelta(days=2))
    recent = feature_extraction.Agg(on="a", by=None, how=window)
    pipeline = (compose.Select("a") + recent) | linear_model.LinearRegression()
    model = AdaptiveConformalRegressor(BOUNDS, regressor=pipeline)
    for day in range(1, 6):
        model.learn_one({"a": day}, 10, t=dt.datetime(2030, 1, day))
    assert pipeline.transform_one({"a": 0})["a_mean"] == pytest.approx(4.5)


def test_a_keyword_reaches_the_search_for_neighbours():
    regressor = neighbors.KNNRegressor(engine=neighbors.SWINN(seed=0))
    model = AdaptiveConformalRegressor(BOUNDS, regressor=regressor)
    regressor.learn_one({"a": 1}, 7)
    assert model.predict_one({"a": 1}, epsilon=0.5) == 7
