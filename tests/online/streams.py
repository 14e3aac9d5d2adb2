"""Synthetic streams with labels in 0..20, and ways to run a model over them."""

import numpy as np
import pandas as pd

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


def shops(n_days, sizes=(1,), step="h", seed=0, start="2030-01-07"):
    """Sales with a daily and a weekly cycle, which a known offer raises, and the ideal forecast."""
    generator = np.random.default_rng(seed)
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=n_days), freq=step)[:-1]
    frame = pd.DataFrame(
        {"at": times.repeat(len(sizes)), "shop": np.tile(np.arange(len(sizes)), len(times))}
    )
    frame["offer"] = generator.random(len(frame))
    clock, size = frame["at"].dt, np.take(sizes, frame["shop"])
    cycles = 3 * np.sin(2 * np.pi * (clock.hour / 24 + frame["shop"] / 3)) + 2 * (
        clock.day_of_week > 4
    )
    ideal = (size * (10 + cycles + 4 * frame["offer"])).to_numpy()
    return frame, ideal + size * generator.normal(0, 0.5, len(frame)), ideal
