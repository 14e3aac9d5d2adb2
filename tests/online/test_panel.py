"""The panel under a model with a time or a series, as its experts see it. The data is synthetic."""

import io
import math
import pickle

import numpy as np
import pytest

from streamcp.files import dumps, loads
from streamcp.forecasting import LEVELS
from streamcp.online import AdaptiveConformalRegressor, backtest
from streamcp.online.batches import Labelled
from tests.online.streams import shops

FRAME, SALES, _ = shops(12, (1, 5))
DAY = 48  # Rows.

with_and_without_trees = pytest.mark.parametrize("forest", [False, True], ids=["linear", "trees"])
singly_and_in_batches = pytest.mark.parametrize("singly", [True, False], ids=["rows", "batches"])


def ahead(*experts, **options):
    options = {"time": "at", "series": "shop", "forest": False, "experts": experts} | options
    return AdaptiveConformalRegressor((0, math.inf), **options)


def issue(model, frame, ids, singly=False):
    """The forecast and the ends of the interval for each row."""
    if not singly:
        return model.predict_many(frame, with_interval=True, ids=ids).to_numpy().tolist()
    rounds = [model.open_round(x, id=i) for x, i in zip(frame.to_dict("records"), ids, strict=True)]
    return [[pending.forecast, pending.lower, pending.upper] for pending in rounds]


def settle(model, labels, ids, singly=False):
    if not singly:
        model.learn_many(None, labels, ids=ids)
    for label, id in zip(labels, ids, strict=True) if singly else ():
        model.learn_one({}, label, id=id)


def content(model):
    """All that the model holds, whichever of its equal parts are one object."""
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.fast = True
    pickler.dump(model)
    return file.getvalue()


class SeasonalNaive:
    def __init__(self, hours=24):
        self.season = 3600 * hours

    def forecast(self, queries):
        forecasts = np.full(len(queries), np.nan)
        for i, (times, labels) in enumerate(queries.pasts()):
            if len(alike := labels[(queries.times[i] - times) % self.season == 0]):
                forecasts[i] = alike[-1]
        return forecasts


class Spy:
    """It sits every row out, gives these memos in turn, and notes what it is shown."""

    def __init__(self, *memos):
        self.memos, self.asked, self.told, self.returned = list(memos), [], [], []

    def __deepcopy__(self, _):
        return self

    def forecast(self, queries):
        self.asked += self._seen(queries)
        return np.full(len(queries), np.nan), self.memos.pop(0) if self.memos else None

    def learn(self, queries, memos, labels):
        self.told += self._seen(queries)
        self.returned += [] if memos is None else zip(labels.tolist(), memos.tolist(), strict=True)

    def _seen(self, queries):
        origins = [None if math.isnan(origin) else origin for origin in queries.origins]
        pasts = [labels.tolist() for _, labels in queries.pasts()]
        return zip(queries.series, queries.times.tolist(), origins, pasts, strict=True)


@with_and_without_trees
def test_an_expert_earns_weight_only_if_it_is_good(forest):
    """No lag of the regression's fits a season of 31 hours."""
    generator = np.random.default_rng(1)
    pattern = np.resize(generator.uniform(5, 15, 2 * 31), len(FRAME))
    labels = generator.normal(pattern, 0.1)
    good, bad = SeasonalNaive(31), SeasonalNaive(29)
    bad.name = "bad"
    model = ahead(bad, good, forest=forest)
    table = backtest(model, FRAME, labels, "6h")
    assert model.expert_weights["SeasonalNaive"] > 0.85
    assert model.expert_weights["bad"] < 0.05
    assert np.abs(table["forecast"] - labels)[-2 * DAY :].mean() < 0.3


def test_an_expert_that_sits_out_changes_no_forecast():
    model = ahead(Spy())
    assert backtest(model, FRAME, SALES, "1d").equals(backtest(ahead(), FRAME, SALES, "1d"))
    assert model.expert_weights["Spy"] == 0


def test_an_expert_may_give_quantiles_and_sit_out_some_rows():
    class Insider:
        def forecast(self, queries):
            return queries.feature("tip")[:, np.newaxis] + 0.2 * (LEVELS - 0.5)

    labels = np.random.default_rng(1).uniform(5, 15, len(FRAME))
    tips = np.where(FRAME["offer"] < 0.5, labels, np.nan)
    table = backtest(ahead(Insider()), FRAME.assign(tip=tips), labels, "6h")[-2 * DAY :]
    errors, has_tip = np.abs(table["forecast"] - labels[-2 * DAY :]), ~np.isnan(tips[-2 * DAY :])
    assert errors[has_tip].mean() < 0.1
    assert 2 < errors[~has_tip].mean(skipna=False) < 3.5


@singly_and_in_batches
@pytest.mark.parametrize(
    "memos",
    [
        [[1, 2], [3, 4], [0.5, 5], [6, 7]],
        [[True, 0], [True, 1], [2, 3], [4, 5]],
        ["a", "b", "longer", "longest"],
        [1.5, 2.5, "three", "four"],
        [1, 2, None, {"a": 4}],
    ],
    ids=["fractions later", "counts later", "longer text", "text later", "objects later"],
)
def test_each_label_comes_with_its_own_memo_unchanged(memos, singly):
    spy = Spy([], *([[memo] for memo in memos] if singly else [memos[:2], memos[2:]]))
    model = ahead(spy)
    model.predict_many(FRAME[:0])
    issue(model, FRAME[:2], [0, 1], singly)
    issue(model, FRAME[2:4], [2, 3], singly)
    settle(model, [3, 0, 2, 1], [3, 0, 2, 1], singly)
    assert dict(spy.returned) == dict(enumerate(memos))


class Faulty:
    answer, is_learning = staticmethod(np.ones), True

    def __deepcopy__(self, _):
        return self

    def __getstate__(self):
        return {}

    def forecast(self, queries):
        return self.answer(len(queries))

    def learn(self, queries, memos, labels):
        if not self.is_learning:
            raise ZeroDivisionError


@singly_and_in_batches
@pytest.mark.parametrize(
    "answer",
    [
        lambda n: np.ones(n + 1),
        lambda n: np.ones((n, 3)),
        lambda n: ["high"] * n,
        lambda n: None,
        lambda n: (np.ones(n), np.ones(n + 1)),
        lambda n: (np.ones(n), 7),
        lambda n: (np.ones(n), np.ones(n), np.ones(n)),
    ],
    ids=["too many", "too few levels", "text", "nothing", "too many memos", "one memo", "a triple"],
)
def test_an_answer_of_the_wrong_shape_names_its_expert(answer, singly):
    model = ahead(expert := Faulty())
    expert.answer = answer
    with pytest.raises(
        ValueError, match=r"the expert 'Faulty' must give.* a number or 25 quantiles"
    ):
        issue(model, FRAME[:4], range(4), singly)
    assert model.n_open == 0


@singly_and_in_batches
def test_an_expert_that_raises_leaves_the_model_as_it_was(singly):
    model = ahead(expert := Faulty())
    backtest(model, FRAME[:DAY], SALES[:DAY], "6h")
    issue(model, FRAME[DAY : 2 * DAY], range(DAY), singly)
    before = content(model)
    expert.answer, expert.is_learning = lambda n: 1 / 0, False
    with pytest.raises(ZeroDivisionError):
        issue(model, FRAME[DAY : 3 * DAY], range(2 * DAY), singly)
    with pytest.raises(ZeroDivisionError):
        settle(model, SALES[DAY : 2 * DAY], range(DAY), singly)
    assert content(model) == before


def test_an_expert_of_the_panel_needs_a_time_or_a_series():
    with pytest.raises(TypeError, match="'SeasonalNaive' forecasts from histories"):
        ahead(SeasonalNaive(), time=None, series=None)


@singly_and_in_batches
@pytest.mark.parametrize("time", ["at", None])
def test_a_label_comes_with_the_past_that_its_forecast_had(time, singly):
    """Three days are open at a time, and the first three before their series have any label."""
    model, frame = ahead(spy := Spy(), time=time), FRAME[FRAME["at"].dt.hour == 0]
    for day in range(12):
        if day < 9:
            rows = frame[2 * day : 2 * day + 2].drop(columns=[] if time else "at")
            issue(model, rows, [2 * day, 2 * day + 1], singly)
        if day >= 3:
            settle(model, ids := [2 * day - 6, 2 * day - 5], ids, singly)
    pasts = [list(range(i % 2, i - 6, 2)) for i in range(18)]
    assert [past for *_, past in spy.asked] == pasts
    assert spy.told == spy.asked


def test_a_row_in_the_past_is_shown_neither_its_own_label_nor_a_later_one():
    model = ahead(spy := Spy())
    model.learn_many(FRAME[:DAY], SALES[:DAY])
    model.predict_many(FRAME.iloc[[0, 10, 11]])
    pasts = [[], SALES[0:10:2].tolist(), SALES[1:11:2].tolist()]
    assert [past for *_, past in spy.asked[-3:]] == pasts


def test_an_expert_cannot_write_into_the_histories():
    class Vandal:
        def forecast(self, queries):
            queries.pasts()[0][1][:] = 0

    with pytest.raises(ValueError, match="read-only"):
        ahead(Vandal()).predict_many(FRAME[:1])


@with_and_without_trees
def test_with_a_series_and_no_time_a_batch_gives_what_its_rows_give(forest):
    frame = FRAME.drop(columns="at")
    one, many = (ahead(SeasonalNaive(24 * 24), time=None, forest=forest) for _ in "12")
    for ids in np.arange(360).reshape(-1, 12).tolist():
        found = issue(many, frame.iloc[ids], ids)
        assert np.allclose(found, issue(one, frame.iloc[ids], ids, singly=True), rtol=1e-6)
        settle(many, SALES[ids], ids)
        settle(one, SALES[ids], ids, singly=True)
    assert many.coverage_by_series == one.coverage_by_series


@with_and_without_trees
def test_dict_rows_that_come_together_give_what_their_frame_gives(forest):
    rows, frames = ahead(forest=forest), ahead(forest=forest)
    for ids in np.arange(8 * DAY).reshape(-1, DAY).tolist():
        rounds = rows.open_rounds(FRAME.iloc[ids].to_dict("records"), ids)
        assert [[p.forecast, p.lower, p.upper] for p in rounds] == issue(
            frames, FRAME.iloc[ids], ids
        )
        rows.close_rounds([Labelled({}, SALES[i], i) for i in ids])
        settle(frames, SALES[ids], ids)


@with_and_without_trees
@singly_and_in_batches
@pytest.mark.parametrize("n_together", [1, 7])
def test_seven_forecasts_of_one_observation_are_all_settled_and_it_is_kept_once(
    n_together, singly, forest
):
    model, frame = ahead(spy := Spy(), forest=forest), FRAME[FRAME["shop"] == 0]
    labels, ends = SALES[frame.index], []
    model.learn_many(frame[:200], labels[:200])
    for id in range(7):
        model.learn_many(frame[200 + id : 201 + id], labels[200 + id : 201 + id])
        ends += issue(model, frame[207:208], [id], singly)
    n_covered = model.coverage * model.n_labels + sum(a <= labels[207] <= b for _, a, b in ends)
    for ids in np.arange(7).reshape(-1, n_together).tolist():
        settle(model, [labels[207]] * n_together, ids, singly)

    assert [past for *_, past in spy.told[-7:]] == [labels[:n].tolist() for n in range(201, 208)]
    assert (model.n_open, model.n_labels, model.n_unmatched, model.n_replaced) == (0, 214, 207, 0)
    assert model.coverage == pytest.approx(n_covered / 214)
    model.predict_many(frame[208:209])
    assert spy.asked[-1][-1] == labels[:208].tolist()


class Reader:
    """A row expert that notes the features that it is shown."""

    def __init__(self):
        self.seen = []

    def __deepcopy__(self, _):
        return self

    def predict(self, context):
        self.seen.append(context.features.tolist())
        return None, None

    def update(self, context, memo, label):
        self.seen.append(context.features.tolist())


@singly_and_in_batches
@pytest.mark.parametrize(
    "options",
    [{"time": None, "series": None}, {"time": None}, {"series": None}, {}, {"forest": True}],
    ids=["neither", "series", "time", "both", "trees"],
)
def test_a_row_expert_is_shown_the_row_as_a_vector(options, singly):
    model = ahead(reader := Reader(), **options)
    frame = FRAME[:12].assign(offer=np.arange(12.0), price=[*range(20, 31), np.nan])
    frame = frame[[name for name in (model.time, model.series, "offer", "price") if name]]
    model.learn_many(frame[:10], SALES[:10])
    reader.seen.clear()
    issue(model, frame[10:], [0, 1], singly)
    settle(model, SALES[10:12], [0, 1], singly)
    np.testing.assert_array_equal(reader.seen, [[10, 30], [11, np.nan]] * 2)


@singly_and_in_batches
def test_a_saved_open_round_weighs_under_a_kilobyte(singly):
    (frame, labels, _), model = shops(12, range(1, 31)), ahead(forest=True, experts=None)
    model.learn_many(frame[:2160], labels[:2160])
    empty, ids = len(dumps(model)), [f"order {i}" for i in range(200 if singly else 4000)]
    ends = issue(model, frame[2160 : 2160 + len(ids)], ids, singly)
    assert (len(saved := dumps(model)) - empty) / len(ids) < 1000
    assert [[p.forecast, p.lower, p.upper] for p in loads(saved).open_now()] == ends
