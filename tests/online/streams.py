"""Synthetic streams with labels in 0..20, and ways to run a model over them."""

import numpy as np

BOUNDS = (0, 20)


def calm(n, seed=0, noise=1.0, width=3):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n, width))
    labels = (10 + 2 * X[:, 0] + generator.normal(0, noise, n)).clip(*BOUNDS)
    rows = ({f"x{j}": value for j, value in enumerate(x)} for x in X.tolist())
    return list(zip(rows, labels.tolist(), strict=True))


def messy(n, seed=0):
    """Rows as users have them: unscaled, with text, booleans, gaps, and keys that come and go."""
    generator = np.random.default_rng(seed)
    stream = []
    for i, (x, y) in enumerate(calm(n, seed)):
        row = {"income": 5e4 + 1e4 * x["x0"], "form": "abc"[i % 3], "paid": x["x1"] > 0}
        row["age"] = [None, np.nan, 17, 18][generator.integers(4)]
        if i > 30 and i % 2:
            row["late"] = x["x2"]
        stream.append((row, y))
    return stream


def run(model, stream):
    """The interval issued for each row before its label was learned."""
    intervals = []
    for x, y in stream:
        intervals.append(model.predict_one(x, with_interval=True))
        model.learn_one(x, y)
    return intervals


def trained(model, stream):
    for x, y in stream:
        model.learn_one(x, y)
    return model


def coverage(intervals, stream):
    return np.mean([y in interval for interval, (_, y) in zip(intervals, stream, strict=True)])
