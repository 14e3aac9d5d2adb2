"""The next steps of many series: as arrays, a long frame, paths, totals and a picture."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats, factorised
from streamcp._text import warn_caller
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.data.times import DAY
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.scores.keeper import usual_seasons
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.forecasting.panel.totals.paths import Paths, SeriesPaths, TotalPaths
from streamcp.forecasting.panel.totals.sums import members_of, summed, sums_among, totals_of
from streamcp.online.arguments import series_roles, whole_number
from streamcp.online.charts import draw_outlook
from streamcp.online.frame_style import FrameStyle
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
        panel: Panel,
        roles: Roles,
        style: FrameStyle,
        paths: Paths | None = None,
    ) -> None:
        self.keys = ahead.keys
        self.axis = ahead.axis
        self.is_total = isinstance(paths, TotalPaths)
        self._panel = panel
        self._roles = roles
        self._style = style
        # Totals also have the rows that are not shown: closed times, and those of late series.
        self._whole = ahead
        self._whole_paths: Paths = paths or SeriesPaths(panel, ahead)
        is_all_shown = ahead.is_shown.all()
        self.ahead = ahead if is_all_shown else ahead[ahead.is_shown]
        self._paths = self._whole_paths if is_all_shown else self._whole_paths[ahead.is_shown]

    @property
    def seasons(self) -> list[int]:
        """In whole steps: those that most series have."""
        return usual_seasons(self._panel.memory, self._panel.mixer.stack.network)

    def __len__(self) -> int:
        return len(self.ahead)

    def one(self, i: int) -> Prediction:
        return self.ahead.predictions.one(i)

    def part(self, which: Any) -> "Outlook":
        return Outlook(self.ahead[which], self._panel, self._roles, self._style, self._paths[which])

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
        over = None if over is None else whole_number(over, "over", least=1)
        roles, group_keys = self._grouped(by, self.keys)
        ahead, parts = self._whole, self._whole_paths
        if by is not None and not self.is_total:
            is_part = self._check_parts(by, group_keys)[ahead.codes]
            ahead, parts = (ahead, parts) if is_part.all() else (ahead[is_part], parts[is_part])
        keys, groups = factorised([group_keys[code] for code in ahead.codes.tolist()])
        is_counted = bool(self._panel.memory.n_rows)  # Such series are taken to end together.
        origins = np.zeros(len(ahead)) if is_counted else self.axis.positions(ahead.origins)
        members, horizons = members_of(ahead, groups, origins, over)
        n_paths = min(max(DRAWS_FOR_TOTALS // len(self), LEAST_PATHS), MOST_PATHS)
        sums = summed(parts.draws(n_paths, whole_number(seed, "seed")), members, n_paths)
        totals = totals_of(ahead, keys, groups, members, horizons, sums)
        paths = TotalPaths(
            parts,
            members,
            ahead.codes,
            groups,
            ahead.horizons - horizons,
            over or 1,
            np.arange(len(totals)),
        )
        return Outlook(totals, self._panel, roles, self._style, paths)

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
        return self._style.frame(
            named, codes, {time: times, origin: origins}, dict(numbers), self.axis
        )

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
            self.axis.after(own.ahead.origins[:1].repeat(len(backs)), -backs),
            own.ahead.times,
        )
        if self.axis.is_dated:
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

    def _check_parts(self, by: Any, group_keys: list[Hashable]) -> np.ndarray:
        """Whether each series is to be added. It says which the totals leave out."""
        memory = self._panel.memory
        codes = np.unique(self.ahead.codes).tolist()
        present = [self.keys[code] for code in codes]
        groups, which = factorised([group_keys[code] for code in codes])
        others = list(set(memory.living()).difference(present))
        pairs = zip(others, self._grouped(by, others)[1], strict=True)
        if absent := sorted((key for key, group in pairs if group in set(groups)), key=str):
            listed = ", ".join(f"{key!r:.60}" for key in absent[:5])
            warn_caller(
                f"the totals leave out {len(absent):,} series that were not forecast: {listed}"
            )
        is_part = np.ones(len(self.keys), np.bool_)
        for k in sums_among(memory.histories, present, which):
            warn_caller(
                f"the series {present[k]!r:.60} is the sum of the others, so totals leave it out"
            )
            is_part[codes[k]] = False
        return is_part

    def _grouped(self, by: Any, keys: list[Hashable]) -> tuple[Roles, list[Hashable]]:
        """The roles of the totals, and the key of the one that each of these series goes into."""
        if by is None:
            return self._roles, keys
        columns = self._roles.key_columns
        roles = series_roles(self._roles.time, list(by) if isinstance(by, tuple) else by)
        for name in roles.key_columns:
            if name not in columns:
                raise ValueError(
                    f"by takes columns of the series' key, {list(columns)}, and {name!r:.60} is "
                    "not one. To add up by it, make it a part of series="
                )
        rows = (dict(zip(columns, self.key_parts(key), strict=True)) for key in keys)
        return roles, list(map(roles.series_of, rows))
