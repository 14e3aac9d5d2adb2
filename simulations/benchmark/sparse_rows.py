"""Synthetic sparse rows from river's transformers, beside river's linear regression."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from river import feature_extraction, linear_model, preprocessing

from streamcp.online import AdaptiveConformalRegressor

N_ROWS = 6000

Pairs = list[tuple[Any, float]]


def texts(n_words: int, length: int, skew: float, noise: float, n_rows: int = N_ROWS) -> Pairs:
    """Each word adds an effect of its own. The k-th word is drawn in proportion to 1 / k^skew."""
    generator = np.random.default_rng(0)
    chances = np.arange(1, n_words + 1) ** -float(skew)
    drawn = generator.choice(n_words, (n_rows, length), p=chances / chances.sum())
    labels = generator.normal(size=n_words)[drawn].sum(axis=1) + generator.normal(0, noise, n_rows)
    rows = (" ".join(f"word{k}" for k in words) for words in drawn.tolist())
    return list(zip(rows, labels.tolist(), strict=True))


def shops(n_shops: int, n_rows: int = N_ROWS) -> Pairs:
    generator = np.random.default_rng(0)
    drawn = generator.integers(n_shops, size=n_rows)
    prices = generator.normal(size=n_rows)
    labels = generator.normal(0, 5, n_shops)[drawn] + 2 * prices + generator.normal(size=n_rows)
    rows = ({"shop": f"s{k}", "price": p} for k, p in zip(drawn, prices.tolist(), strict=True))
    return list(zip(rows, labels.tolist(), strict=True))


def transformed(transformer: Any, pairs: Pairs) -> Pairs:
    rows = []
    for x, y in pairs:
        if hasattr(transformer, "learn_one"):
            transformer.learn_one(x)
        rows.append((dict(transformer.transform_one(x)), y))
    return rows


def bags(*shape: Any) -> Pairs:
    return transformed(feature_extraction.BagOfWords(), texts(*shape))


def one_hot(n_shops: int) -> Pairs:
    encoder = preprocessing.OneHotEncoder(drop_zeros=True)
    pairs = shops(n_shops)
    encoded = transformed(encoder, [({"shop": x["shop"]}, y) for x, y in pairs])
    both = zip(encoded, pairs, strict=True)
    return [(row | {"price": x["price"]}, y) for (row, y), (x, _) in both]


STREAMS: dict[str, Callable[[], Pairs]] = {
    "5 of 50 words, little noise": partial(bags, 50, 5, 0, 0.1),
    "8 of 200 words, little noise": partial(bags, 200, 8, 0, 0.1),
    "10 of 1,000 words": partial(bags, 1000, 10, 0, 1),
    "20 of 20,000 words, by Zipf's law": partial(bags, 20_000, 20, 1, 1),
    "20 of 20,000 words, mostly noise": partial(bags, 20_000, 20, 1, 20),
    "20 of 20,000 words, hashed": lambda: transformed(
        preprocessing.FeatureHasher(seed=0), bags(20_000, 20, 1, 1)
    ),
    "TF-IDF, 20 of 2,000 words": lambda: transformed(
        feature_extraction.TFIDF(), texts(2000, 20, 1, 1)
    ),
    "300 shops, one-hot, and a price": partial(one_hot, 300),
}


def error_and_time(model: Any, pairs: Pairs) -> tuple[float, float]:
    """The mean absolute error of the second half, and the seconds of a row."""
    errors = []
    start = time.process_time()
    for x, y in pairs:
        errors.append(abs(model.predict_one(x) - y))
        model.learn_one(x, y)
    return np.mean(errors[len(pairs) // 2 :]).item(), (time.process_time() - start) / len(pairs)


def table() -> Iterator[list[str]]:
    yield ["Rows", "Our error", "`LinearRegression`'s", "Ratio", "Our µs a row", "Its µs a row"]
    model = AdaptiveConformalRegressor((-np.inf, np.inf))
    error_and_time(model.clone(), bags(1000, 10, 0, 1, 200))  # So that compiling is not timed.
    for name, make in STREAMS.items():
        pairs = make()
        ours, our_time = error_and_time(model.clone(), pairs)
        theirs, their_time = error_and_time(linear_model.LinearRegression(), pairs)
        times = f"{our_time * 1e6:.0f}", f"{their_time * 1e6:.0f}"
        yield [name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}", *times]
