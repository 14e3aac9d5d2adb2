"""The next steps of many series: as arrays, as a long frame, and as a picture."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.data.times import DAY
from streamcp.job.horizons.job import Ahead, HorizonJob
from streamcp.online.charts import draw_outlook
from streamcp.online.long_frames import FrameStyle
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.batch import PredictionBatch, column_names
from streamcp.uncertainty.plotting import axes_or_new
from streamcp.uncertainty.prediction import as_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEP = "step"  # The name of the time's column, for a model that has none.


class Outlook(PredictionBatch):
    """A `Prediction` for each series and step. Its arrays are in the order of `to_frame`."""

    def __init__(self, ahead: Ahead, job: HorizonJob, roles: Roles, style: FrameStyle) -> None:
        self.ahead, self.keys, self.timetable = ahead, job.panel.histories.series, job.timetable
        self.seasons, self._job, self._roles, self._style = job.seasons, job, roles, style

    def __len__(self) -> int:
        return len(self.ahead.codes)

    def one(self, i: int) -> Prediction:
        return self.ahead.predictions.one(i)

    def part(self, which: Any) -> "Outlook":
        return Outlook(self.ahead.part(which), self._job, self._roles, self._style)

    @property
    def forecast(self) -> Floats:
        """The medians."""
        return self.ahead.predictions.quantile(0.5)

    @property
    def mean(self) -> Floats:
        return self.ahead.predictions.mean

    def interval(self, confidence_level: float | None = None) -> Floats:
        return self.ahead.predictions.interval(confidence_level)

    def quantile(self, level: Any) -> Floats:
        return self.ahead.predictions.quantile(level)

    @property
    def placing(self) -> list[Any]:
        """The names of the columns of the series, of the time and of the origin."""
        return [
            *self._roles.key_columns,
            STEP if self._roles.time is None else self._roles.time,
            "origin",
        ]

    def placed_columns(self, quantiles: Sequence[float] = ()) -> dict[str, np.ndarray]:
        """The series' codes, the times and the origins, and then the rest of `to_frame`."""
        (codes, times, origins, horizons, _), levels = self.ahead, as_levels(quantiles).ravel()
        numbers = dict(zip(column_names(levels), self.table(levels).T, strict=True))
        placed = {"codes": codes, "times": times, "origins": origins, "horizon": horizons}
        return placed | {"forecast": numbers["forecast"], "mean": self.mean} | numbers

    def to_frame(self, quantiles: Sequence[float] = ()) -> Any:
        """A long frame, of the library that the history came in.

        It has the series' columns, the time's, `origin`, `horizon`, `forecast`, `mean`, `lower`,
        `upper`, and a column such as `q0.1` for each quantile.
        """
        return self.frame_of(self.placed_columns(quantiles))

    def frame_of(self, columns: dict[str, np.ndarray]) -> Any:
        (_, codes), (_, times), (_, origins), *numbers = columns.items()
        (*names, time, origin), keys = self.placing, list(map(self.key_parts, self.keys))
        named = {name: [parts[k] for parts in keys] for k, name in enumerate(names)}
        placed: dict[Any, Any] = {time: (times, self.timetable), origin: (origins, self.timetable)}
        return self._style.frame(named, codes, placed | dict(numbers))

    def key_parts(self, key: Any) -> tuple[Any, ...]:
        """The value that a series has in each of its columns."""
        return key if self._roles.parts else (key,) * len(self._roles.key_columns)

    def course(self, code: int) -> tuple[np.ndarray, Floats, np.ndarray, "Outlook"]:
        """For a picture: the times and labels of a series' recent past, and its own outlook."""
        own = self.part(self.ahead.codes == code)
        ((times, labels),), origin = self._job.pasts(np.array([code])), own.ahead.origins[0]
        n_shown = max(4 * len(own), 3 * [*self.seasons, 0][0], 30)
        past, ahead = times[times <= origin][-n_shown:], own.ahead.times
        if self.timetable.is_dated:
            return (
                past.astype("M8[s]"),
                labels[times <= origin][-n_shown:],
                ahead.astype("M8[s]"),
                own,
            )
        return past / DAY, labels[times <= origin][-n_shown:], ahead / DAY, own

    def plot(self, series: Hashable = None, *, ax: "Axes | None" = None) -> "Axes":
        """One series' history and fan; by default, the first's. It needs the `plot` extra."""
        shown = {self.keys[code]: code for code in dict.fromkeys(self.ahead.codes.tolist())}
        key = next(iter(shown)) if series is None else plain_key(series)
        if key not in shown:
            raise ValueError(f"the series {series!r:.60} is not among the forecasts")
        draw_outlook(ax := axes_or_new(ax, (9, 3.6)), *self.course(shown[key]))
        ax.legend(ncols=6, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)
        return ax

    def __repr__(self) -> str:
        return f"<Outlook of {len(self):,} forecasts for {len(set(self.ahead.codes)):,} series>"
