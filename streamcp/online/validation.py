"""Progressive validation of intervals."""

from collections.abc import Iterable
from functools import partial
from typing import Any, TypeVar

from river import stream
from river.metrics.base import Metric, Metrics

from streamcp.online.metrics import PinballLoss
from streamcp.online.regressor import RoundRegressor

AnyMetric = TypeVar("AnyMetric", bound=Metric)


def progressive_interval_score(
    dataset: Iterable[Any], model: Any, metric: AnyMetric, moment: Any = None, delay: Any = None
) -> AnyMetric:
    """River's `progressive_val_score`, for any model whose `predict_one` takes `with_interval`.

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
        model: it is trained in place.
        metric: an interval metric, `PinballLoss`, or a sum of them. It is updated and returned.
        moment: the feature or function that gives a row's time, as in `stream.simulate_qa`.
        delay: how long after that its label comes; by default, before the next row.
    """
    ours = isinstance(model, RoundRegressor)  # Also a pipeline that ends in one.
    if delay is None:
        moment, delay = None, 0
    predict = partial(model.predict_one, with_interval=True)
    if any(
        isinstance(m, PinballLoss) for m in (metric if isinstance(metric, Metrics) else [metric])
    ):
        predict = model.predict_distribution
    issued = {}
    for i, x, y, *extra in stream.simulate_qa(dataset, moment, delay):
        keywords = ({"id": i} if ours else {}) | dict(*extra)
        weight = {"w": keywords.pop("w")} if "w" in keywords else {}
        if i not in issued:
            issued[i] = predict(x, **keywords)
            continue
        interval = issued.pop(i)
        if y is not None:
            model.learn_one(x, y, **keywords, **weight)
            metric.update(y, interval)
    return metric
