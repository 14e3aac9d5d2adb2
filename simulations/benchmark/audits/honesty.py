"""How often honest synthetic forecasts are rejected by one who looks after every round."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from streamcp.audit import audit

N_ROUNDS, N_STREAMS = 2000, 500
UNBOUNDED = (-np.inf, np.inf)

Case = dict[str, Any]


def chances(
    random: np.random.Generator, n_rounds: int, low: float = 0.05, high: float = 0.95
) -> Case:
    forecasts = random.uniform(low, high, n_rounds)
    return {"forecasts": forecasts, "labels": random.random(n_rounds) < forecasts}


def with_features(random: np.random.Generator, n_rounds: int) -> Case:
    x, town = random.normal(size=(3, n_rounds)), random.choice(list("abcd"), n_rounds)
    forecasts = stats.norm.cdf(x[0] / 2 + (town == "a"))
    features = {"u": x[0], "v": np.exp(3 * x[1]), "w": x[2], "town": town}
    labels = random.random(n_rounds) < forecasts
    return {"forecasts": forecasts, "labels": labels, "features": features}


def skewed(random: np.random.Generator, n_rounds: int) -> Case:
    means = random.uniform(0.02, 0.4, n_rounds)
    return {
        "forecasts": 50 * means,
        "labels": 50 * random.beta(means, 1 - means),
        "bounds": (0, 50),
    }


def counts(random: np.random.Generator, n_rounds: int) -> Case:
    rates = random.uniform(0, 3, n_rounds)
    case = {"forecasts": stats.poisson.ppf(0.8, rates), "labels": random.poisson(rates)}
    return case | {"bounds": (0, np.inf), "quantile": 0.8}


def heavy_tails(random: np.random.Generator, n_rounds: int) -> Case:
    centres = random.normal(size=n_rounds).cumsum()
    forecasts, labels = centres + stats.cauchy.ppf(0.9), centres + random.standard_cauchy(n_rounds)
    return {"forecasts": forecasts, "labels": labels, "bounds": UNBOUNDED, "quantile": 0.9}


def overlapping(random: np.random.Generator, n_rounds: int, late: int, lag: int) -> Case:
    """Each label shares its noise with the `late` before it, as in forecasts that far ahead."""
    noise = np.convolve(random.normal(size=n_rounds + late), np.ones(late + 1), "valid")
    forecasts = random.uniform(0.2, 0.8, n_rounds)
    labels = stats.norm.cdf(noise / np.sqrt(late + 1)) < forecasts
    return {"forecasts": forecasts, "labels": labels, "lag": lag}


CASES: dict[str, Callable[[np.random.Generator, int], Case]] = {
    "Probabilities": chances,
    "Rare events": partial(chances, low=0.001, high=0.03),
    "Probabilities, with four features": with_features,
    "Means of skewed amounts": skewed,
    "A quantile of counts, with many ties": counts,
    "A quantile of unbounded labels with heavy tails": heavy_tails,
    "Labels 3 rounds late": partial(overlapping, late=3, lag=3),
    "Labels 24 rounds late": partial(overlapping, late=24, lag=24),
    "Labels 3 rounds late, wrongly audited with no lag": partial(overlapping, late=3, lag=0),
}


def table() -> Iterator[list[str]]:
    yield ["Honest forecasts", "Ever rejected at 5%"]
    for name, case in CASES.items():
        generators = map(np.random.default_rng, range(N_STREAMS))
        verdicts = (audit(**case(random, N_ROUNDS)) for random in generators)
        yield [name, f"{np.mean([verdict.p_value[-1] <= 0.05 for verdict in verdicts]):.1%}"]
