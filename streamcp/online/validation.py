"""Progressive validation of intervals and sets."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from river import base, stream, utils
from river.metrics.base import Metrics

from streamcp.online.metrics import PinballLoss, plain_metrics
from streamcp.online.round_keeper import RoundKeeper
from streamcp.online.through import predict_interval, predict_quantiles, predict_set

AnyMetric = TypeVar("AnyMetric")


def progressive_interval_score(
    dataset: Iterable[Any], model: Any, metric: AnyMetric, moment: Any = None, delay: Any = None
) -> AnyMetric:
    """River's `progressive_val_score`, for any model that gives intervals or sets of classes.

    Each label is judged against the interval that was issued when its row arrived. Our estimators
    are given ids, so rows may repeat.

    >>> from river import datasets
    >>> from streamcp.online import AdaptiveConformalRegressor, Coverage
    >>> model = AdaptiveConformalRegressor(bounds=(0, 100))
    >>> coverage = progressive_interval_score(datasets.TrumpApproval(), model, Coverage(), delay=7)
    >>> coverage.get() > 0.88
    True

    Args:
        dataset: pairs of a row and a label, or triples with keyword arguments for the model.
        model: one whose `predict_one` takes `with_interval`, or that has `prediction_set`. It may
            be inside any wrappers that `predict_interval` sees through, and is trained in place.
        metric: an interval metric or `PinballLoss`, alone, in river's `Rolling` or `TimeRolling`,
            or in a sum. It is updated and returned.
        moment: the feature or function that gives a row's time, as in `stream.simulate_qa`.
            `TimeRolling` needs it, and dates each result by its row.
        delay: how long after that its label comes; by default, before the next row.
    """
    terms = list({id(term): term for term in _terms(metric)}.values())
    if moment is None and any(isinstance(term, utils.TimeRolling) for term in terms):
        raise ValueError("TimeRolling needs the time of each row: give `moment`")
    predict = _question(model, metric)
    takes_ids = isinstance(base.unwrap_estimator(model), RoundKeeper)
    order = (None, 0) if delay is None else (moment, delay)
    issued = {}
    for i, x, y, *extra in stream.simulate_qa(dataset, *order):
        keywords = ({"id": i} if takes_ids else {}) | dict(*extra)
        weight = {"w": keywords.pop("w")} if "w" in keywords else {}
        if i not in issued:
            issued[i] = predict(x, **keywords)
            continue
        prediction = issued.pop(i)
        if y is None:
            continue
        model.learn_one(x, y, **keywords, **weight)
        for term in terms:
            if isinstance(term, utils.TimeRolling):
                term.update(y, prediction, t=_time_of(x, moment))
            else:
                term.update(y, prediction)
    return metric


def _terms(metric: Any) -> Iterator[Any]:
    """The terms of a sum, which are updated one by one since river's sum passes on no time.

    A term may come twice, because river adds two sums by putting a term of one into the other.
    """
    if isinstance(metric, Metrics):
        for term in metric:
            yield from _terms(term)
    else:
        yield metric


def _question(model: Any, metric: Any) -> Callable[..., Any]:
    """What the metrics need for a row: its set, its quantiles or its interval."""
    if isinstance(base.unwrap_estimator(model), base.Classifier):
        return partial(predict_set, model)
    losses = [each for each in plain_metrics(metric) if isinstance(each, PinballLoss)]
    if losses:
        return partial(predict_quantiles, model, np.concatenate([loss.levels for loss in losses]))
    return partial(predict_interval, model)


def _time_of(x: Any, moment: Any) -> dt.datetime:
    """The row's time as a datetime with no zone, which is the only kind that TimeRolling takes."""
    time = moment(x) if callable(moment) else x[moment]
    if isinstance(time, dt.datetime):
        return time.astimezone(dt.UTC).replace(tzinfo=None) if time.tzinfo else time
    if isinstance(time, dt.date):
        return dt.datetime.combine(time, dt.time())
    raise TypeError(f"TimeRolling needs a date or a datetime as the moment, not {time!r:.60}")
