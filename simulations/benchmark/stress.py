"""Coverage on synthetic streams that are not exchangeable."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from cache import Cache
from contenders import CONTENDERS, outcome
from trial import WARM_UP, Stream

BOUNDS = (0, 20)
N_ROWS, N_ROWS_WITH_GROUPS = 6000, 12_000


def hard_streams() -> dict[str, Stream]:
    generator, n = np.random.default_rng(0), N_ROWS_WITH_GROUPS
    features = pd.DataFrame(generator.normal(size=(n, 3)), columns=["a", "b", "c"])
    signal, noise = 10 + 2 * features["a"].to_numpy(), generator.normal(size=n)
    calm = (signal + noise).clip(*BOUNDS)
    walk = (10 + 0.05 * noise.cumsum()).clip(*BOUNDS)
    fifth = np.arange(n) % 5 == 0
    kinds = generator.choice(3, n, p=[0.6, 0.3, 0.1])
    scales = np.array([0.3, 0.5, 2.0])[kinds] * np.repeat([1, 2], n // 2)
    first = slice(N_ROWS)
    return {
        "An adversary": Stream(features[first], calm[first], BOUNDS, attacked=np.ones(n, bool)),
        "An adversary in a fifth of the rows": Stream(
            features.assign(group=np.where(fifth, "attacked", "spared")),
            calm,
            BOUNDS,
            group_by="group",
            attacked=fifth,
        ),
        "A random walk, labels 20 rows late": Stream(
            features[first], walk[first], BOUNDS, in_time_order=True, delay=20
        ),
        "Three groups, and noise that doubles": Stream(
            features.assign(group=kinds.astype(str)),
            (signal + scales * noise).clip(*BOUNDS),
            BOUNDS,
            group_by="group",
        ),
    }


def table(cache: Cache) -> Iterator[list[str]]:
    yield ["Stream", *CONTENDERS]
    for name, stream in hard_streams().items():
        groups = stream.features.get("group", np.zeros(len(stream.labels)))[WARM_UP:]
        cells = []
        for contender in CONTENDERS:
            result = outcome(contender, stream, cache)
            worst = pd.Series(result.covered).groupby(np.array(groups)).mean().min()
            cells.append(f"{worst:.1%} ({result.scores.mean():.3f})")
        yield [name, *cells]
