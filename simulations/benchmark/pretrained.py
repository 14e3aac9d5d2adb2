"""The forecaster with and without Chronos-2 as an expert. It needs the `pretrained` extra."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from plans import DECILES, births, changes, judged, m3_monthly, outlooks, read

from streamcp.forecasting import Pretrained


def table(data: Path) -> Iterator[list[str]]:
    yield ["Panel", "Without", "With Chronos-2", "Ratio"]
    for name, wide, horizon, season, n_origins in (
        ("M3 monthly", m3_monthly(), 18, 12, 1),
        ("hospital", read(data, "hospital"), 12, 12, 1),
        ("births", births(), 28, 7, 4),
    ):
        losses, cells = [], []
        for experts in ([], [Pretrained("amazon/chronos-2")]):
            start, found = time.process_time(), []
            for outlook, past, came in outlooks(wide, horizon, n_origins, horizon, experts=experts):
                quantiles = outlook.quantile(DECILES).reshape(*came.shape, -1)
                found.append(judged(quantiles, came, changes(past, season))[1])
            losses.append(np.mean(found))
            cells.append(f"{losses[-1]:.3f} ({time.process_time() - start:.0f} s)")
        yield [name, *cells, f"{losses[1] / losses[0]:.3f}"]
