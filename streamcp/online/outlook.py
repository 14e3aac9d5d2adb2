"""The next steps of many series: as arrays, a long frame, paths, totals and a picture."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats, factorised
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.data.times import DAY
from streamcp.job.horizons.ahead import Ahead
from streamcp.job.horizons.job import HorizonJob
from streamcp.job.horizons.paths import Paths, SeriesPaths, TotalPaths
from streamcp.job.horizons.totals import members_of, summed, totals_of
from streamcp.online.arguments import series_roles, whole_number
from streamcp.online.charts import draw_outlook
from streamcp.online.long_frames import FrameStyle
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.batch import PredictionBatch, column_names
from streamcp.uncertainty.plotting import axes_or_new
from streamcp.uncertainty.prediction import as_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STEP = "step"  # The name of the time's column, for a model that has none.
MAX_DRAWS = 1_000_000_000  # Of `sample`, which returns them all.
# Totals are read off so many paths: fewer where there are many rows.
MOST_PATHS, LEAST_PATHS, DRAWS_FOR_TOTALS = 4000, 1000, 100_000_000


class Outlook(PredictionBatch):
    """A `Prediction` for each series and step. Its arrays are in the order of `to_frame`."""

    def __init__(
        self,
        ahead: Ahead,
        job: HorizonJob,
        roles: Roles,
        style: FrameStyle,
        paths: Paths | None = None,
    ) -> None:
        self.ahead, self.keys, self.timetable = ahead, ahead.keys, job.timetable
        self.seasons, self._job, self._roles, self._style = job.seasons, job, roles, style
        self._paths = paths or SeriesPaths(job, ahead)
        self.is_total = isinstance(paths, TotalPaths)

    def __len__(self) -> int:
        return len(self.ahead)

    def one(self, i: int) -> Prediction:
        return self.ahead.predictions.one(i)

    def part(self, which: Any) -> "Outlook":
        return Outlook(self.ahead[which], self._job, self._roles, self._style, self._paths[which])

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

    def sample(self, n_paths: int = 1000, seed: int = 0) -> Floats:
        """Futures that could come, with the shape (paths, rows).

        Each row's values follow its quantiles. They go together, across horizons and series, as
        past errors have.
        """
        n_paths, seed = whole_number(n_paths, "n_paths", least=1), whole_number(seed, "seed")
        if (
            n_paths * len(self) > MAX_DRAWS
            or n_paths * self.ahead.horizons.max(initial=1) > MAX_DRAWS / 100
        ):
            raise ValueError(
                f"{n_paths:,} paths of these forecasts would not fit in memory: ask for fewer"
            )
        paths = np.empty((len(self), n_paths))
        for rows, values in self._paths.draws(n_paths, seed) if len(self) else ():
            paths[rows] = values
        return paths.T

    def total(
        self, over: int | None = None, by: Hashable | Sequence[Hashable] = None, *, seed: int = 0
    ) -> "Outlook":
        """Sums, as forecasts like these. Their quantiles come from paths, and are not guaranteed.

        Args:
            over: add up so many next steps. The total has the time of the last.
            by: add up the series that agree in these columns of the key. With [], all of them.
            seed: for the paths.
        """
        if over is None and by is None:
            raise ValueError(
                "say what to add up: over= some steps, by= columns of the key, or both"
            )
        if not len(self):
            raise ValueError("there are no forecasts to add up")
        ahead, over = self.ahead, None if over is None else whole_number(over, "over", least=1)
        roles, group_keys = self._grouped(by)
        keys, groups = factorised([group_keys[code] for code in ahead.codes.tolist()])
        origins = (
            0 * ahead.origins if self._job.is_counted else self._job.panel.positions(ahead.origins)
        )
        members, horizons = members_of(ahead, groups, origins, over)
        n_paths = min(max(DRAWS_FOR_TOTALS // len(self), LEAST_PATHS), MOST_PATHS)
        sums = summed(self._paths.draws(n_paths, whole_number(seed, "seed")), members, n_paths)
        totals = totals_of(ahead, keys, groups, members, horizons, sums)
        paths = TotalPaths(
            self._paths,
            members,
            ahead.codes,
            groups,
            ahead.horizons - horizons,
            over or 1,
            np.arange(len(totals)),
        )
        return Outlook(totals, self._job, roles, self._style, paths)

    @property
    def placing(self) -> list[Any]:
        """The names of the columns of the series, of the time and of the origin."""
        return [
            *self._roles.key_columns,
            STEP if self._roles.time is None else self._roles.time,
            "origin",
        ]

    def placed_columns(self, quantiles: Sequence[float] = ()) -> dict[str, np.ndarray]:
        """The series' codes, the times, their offsets, the origins and the rest of `to_frame`."""
        ahead, levels = self.ahead, as_levels(quantiles).ravel()
        numbers = dict(zip(column_names(levels), self.table(levels).T, strict=True))
        placed = {name: getattr(ahead, name) for name in ("codes", "times", "offsets", "origins")}
        own = {"horizon": ahead.horizons, "forecast": numbers["forecast"], "mean": self.mean}
        return placed | own | numbers

    def to_frame(self, quantiles: Sequence[float] = ()) -> Any:
        """A long frame, of the library that the history came in.

        It has the series' columns, the time's, `origin`, `horizon`, `forecast`, `mean`, `lower`,
        `upper`, and a column such as `q0.1` for each quantile.
        """
        return self.frame_of(self.placed_columns(quantiles))

    def frame_of(self, columns: dict[str, np.ndarray]) -> Any:
        (_, codes), (_, times), _, (_, origins), *numbers = columns.items()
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
        backs, labels = self._paths.past(
            code, max(4 * own.ahead.horizons.max(), 3 * [*self.seasons, 0][0], 30)
        )
        past, ahead = (
            self.timetable.after(own.ahead.origins[:1].repeat(len(backs)), -backs),
            own.ahead.times,
        )
        if self.timetable.is_dated:
            return past.astype("M8[s]"), labels, ahead.astype("M8[s]"), own
        return past / DAY, labels, ahead / DAY, own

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

    def _grouped(self, by: Any) -> tuple[Roles, list[Hashable]]:
        """The roles of the totals, and the key of the one that each series goes into."""
        if by is None:
            return self._roles, self.keys
        columns = self._roles.key_columns
        roles = series_roles(self._roles.time, list(by) if isinstance(by, tuple) else by)
        for name in roles.key_columns:
            if name not in columns:
                raise ValueError(
                    f"by takes columns of the series' key, {list(columns)}, and {name!r:.60} is "
                    "not one. To add up by it, make it a part of series="
                )
        rows = (dict(zip(columns, self.key_parts(key), strict=True)) for key in self.keys)
        return roles, list(map(roles.series_of, rows))
