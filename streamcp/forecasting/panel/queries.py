"""What an expert of the panel is shown, and what it must do."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.rows import Rows
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.forecasting.panel.units import Units

_BY_ROW = (
    "rows",
    "times",
    "origins",
    "horizons",
    "features",
    "weights",
    "codes",
    "units",
    "contexts",
)


@dataclass(slots=True)
class Queries:
    """A batch of rows to forecast, with an entry for each in every array. Do not change it.

    Attributes:
        times: in seconds on the wall clock. Without a time, a series' rows are a day apart.
        origins: the latest earlier time at which the row's series had a label, or NaN.
        horizons: how many steps each row lies past its origin.
        features: the rows as vectors, with NaN for a missing number. Later ones may be wider.
        columns: what each column of `features` holds: a feature's name, or one of its categories.
        weights: how much each label counts, once it has come. It may be 0.
    """

    rows: Rows
    times: Floats
    origins: Floats
    horizons: Floats
    features: Floats
    columns: list[Hashable]
    weights: Floats
    # The rest serves our own experts, and the adapter for those that take one row at a time.
    histories: Histories
    codes: Integers
    units: Units
    contexts: np.ndarray
    is_issued: bool = True

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: Any) -> "Queries":
        return replace(self, **{name: getattr(self, name)[which] for name in _BY_ROW})

    @property
    def series(self) -> np.ndarray:
        """The key of each row's series."""
        return self.rows.series

    @property
    def steps(self) -> Floats:
        """The usual gap between the times of each row's series, in seconds; NaN for a new one."""
        return self.histories.steps(self.codes)

    def feature(self, name: Hashable) -> Floats:
        """Each row's value of a numeric feature, or NaN where it has none."""
        return self.rows.numbers(name)

    def pasts(self) -> list[tuple[Floats, Floats]]:
        """For each row, the times and the labels of its series up to its origin, oldest first.

        They are views, which the next label may shift. Copy any that you keep.
        """
        table, (starts, stops) = self.histories.table.view(), self.stretches()
        table.flags.writeable = False
        return [(table[a:b, TIME], table[a:b, LABEL]) for a, b in zip(starts, stops, strict=True)]

    def stretches(self) -> tuple[Integers, Integers]:
        """Where those observations start and stop in the table of the histories."""
        after_origins = np.nextafter(self.origins, np.inf)
        return self.histories.starts(self.codes), self.histories.stops(self.codes, after_origins)


class PanelExpert(Protocol):
    """Forecasts whole batches of rows that have a time or a series.

    If it has a method `learn(queries, memos, labels)`, that is told the labels: late, in any
    batches, and some of them never. The queries then have the origins that they had when they were
    forecast, and `memos` has the rows that came with those forecasts, or is None.
    """

    def forecast(self, queries: Queries, /) -> Floats | tuple[Floats, np.ndarray]:
        """A number for each query, or a row of quantiles at `LEVELS`, with NaN to sit it out.

        It may also return an array of memos, with a row for each query, and the same number of axes
        in every call. Rows that are narrower than others come back padded with NaN, None or 0.
        It must leave the expert as it was. The panel calibrates whatever it gives, and weighs it
        by its loss.
        """
