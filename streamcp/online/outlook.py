"""The next steps of many series: as arrays and frames, with paths, totals, plans and reasons."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.data.times import DAY
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.reasons.parts import parts_of
from streamcp.forecasting.panel.reasons.wording import in_words
from streamcp.forecasting.panel.scores.keeper import usual_seasons
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.forecasting.panel.totals.basis import Basis, SeriesBasis, TotalBasis
from streamcp.forecasting.panel.totals.periods import past_totals
from streamcp.forecasting.panel.totals.sums import Summands
from streamcp.online.arguments import whole_number
from streamcp.online.charts import draw_outlook, draw_parts, legend_above
from streamcp.online.frame_style import FrameStyle
from streamcp.online.grouping import SeriesGroups, as_over
from streamcp.online.sheets import Sheet
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.batch import PredictionBatch, column_names
from streamcp.uncertainty.plotting import axes_or_new
from streamcp.uncertainty.prediction import as_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWS = 1_000_000_000  # Of `sample`, which returns them all.


class PlanLevel(NamedTuple):
    """One level of a plan.

    Attributes:
        plan: for each of its forecasts, the number that adds up.
        placed: the level's name, the series and the time of each.
    """

    name: str
    outlook: "Outlook"
    plan: Floats
    placed: Sheet


class Outlook(PredictionBatch):
    """A `Prediction` for each series and step. Its arrays are in the order of `to_frame`.

    Attributes:
        roles: the names of the columns of its series and its time.
    """

    def __init__(
        self,
        ahead: Ahead,
        panel: Panel,
        roles: Roles,
        style: FrameStyle,
        basis: Basis | None = None,
    ) -> None:
        self.keys = ahead.keys
        self.axis = ahead.axis
        self.roles = roles
        self.is_total = isinstance(basis, TotalBasis)
        self._panel = panel
        self._style = style
        # Totals also have the rows that are not shown: closed times, and those of late series.
        self._whole = ahead
        self._whole_basis: Basis = basis or SeriesBasis(panel, ahead)
        is_all_shown = ahead.is_shown.all()
        self.ahead = ahead if is_all_shown else ahead[ahead.is_shown]
        self.basis = self._whole_basis if is_all_shown else self._whole_basis[ahead.is_shown]

    @property
    def seasons(self) -> list[int]:
        """In whole steps: those that most series have."""
        return usual_seasons(self._panel.memory, self._panel.mixer.stack.network)

    def __len__(self) -> int:
        return len(self.ahead)

    def one(self, i: int) -> Prediction:
        return self.ahead.predictions.one(i)

    def part(self, which: Any) -> "Outlook":
        return self._with(self.ahead[which], self.basis[which], self.roles)

    @property
    def forecast(self) -> Floats:
        """The medians."""
        return self.ahead.predictions.quantile(0.5)

    @property
    def mean(self) -> Floats:
        return self.ahead.predictions.mean

    @property
    def is_adjusted(self) -> bool:
        return self.ahead.unadjusted is not None

    def interval(self, confidence_level: float | None = None) -> Floats:
        return self.ahead.predictions.interval(confidence_level)

    def quantile(self, level: Any) -> Floats:
        return self.ahead.predictions.quantile(level)

    def sample(self, n_paths: int = 1000, seed: int = 0) -> Floats:
        """Futures that could come, with the shape (paths, rows).

        Each row's values follow its quantiles. They go together, across horizons and series, as
        past errors have.
        """
        n_paths = whole_number(n_paths, "n_paths", least=1)
        seed = whole_number(seed, "seed")
        if (
            n_paths * len(self) > MAX_DRAWS
            or n_paths * self.ahead.horizons.max(initial=1) > MAX_DRAWS / 100
        ):
            raise ValueError(
                f"{n_paths:,} paths of these forecasts would not fit in memory: ask for fewer"
            )
        paths = np.empty((len(self), n_paths))
        for rows, values in self.basis.draws(n_paths, seed) if len(self) else ():
            paths[rows] = values
        return paths.T

    def total(
        self, over: Any = None, by: Hashable | Sequence[Hashable] = None, *, seed: int = 0
    ) -> "Outlook":
        """Sums, as forecasts like these. Their quantiles come from paths, and are not guaranteed.

        Args:
            over: add up so many next steps, or each period of the calendar, such as "1mo" or "1q",
                whose end the forecasts reach. The part of a period that has passed counts as it
                was observed. A total has the time of its last step.
            by: add up the series that agree in these columns of the key. With [], all of them.
            seed: for the paths.
        """
        if over is None and by is None:
            raise ValueError(
                "say what to add up: over= some steps, by= columns of the key, or both"
            )
        seed = whole_number(seed, "seed")
        grouping = SeriesGroups.by(by, self.roles)
        summands = self._summands([grouping], over)
        ((totals, basis),) = summands.totals([grouping.keys(self.keys)], seed)
        return self._with(totals, basis, grouping.of_totals)

    def plan(
        self, levels: Sequence[Any], quantiles: Sequence[float] = (), *, over: Any = None
    ) -> Any:
        """One frame for several levels, with a number that adds up exactly from each to the next.

        It has `level`, which is "total" or names the level's columns, then the series' columns,
        blank where they are added up, the time's, `plan`, and the rest of `to_frame`. The plan is
        the mean, since means add up and medians do not. The quantiles are each level's own.

        Args:
            levels: lists of columns of the key, such as [[], ["store"], ["store", "item"]].
            over: as `total` takes it, for a plan by the month or the quarter.
        """
        sheets = [
            level.placed.with_forecasts({"plan": level.plan} | level.outlook.columns(quantiles))
            for level in self.plan_levels(levels, over=over)
        ]
        return self._style.frame(Sheet.stacked(sheets))

    def plan_levels(
        self, levels: Sequence[Any], *, over: Any = None, decimals: int | None = None
    ) -> list[PlanLevel]:
        """The levels of `plan`, each as an outlook. All have the same series and times in them.

        Args:
            decimals: round the plan of each series to so many, before it is added up.
        """
        if not isinstance(levels, list | tuple) or not levels or None in levels:
            raise ValueError(
                'levels is a list of lists of columns, such as [[], ["store"], ["store", "item"]]'
            )
        groupings = [SeriesGroups.by(level, self.roles) for level in levels]
        summands = self._summands([*groupings, SeriesGroups.by([], self.roles)], over)
        amounts, scale = summands.plan(None if decimals is None else 10.0**decimals)
        summed = [each for each in groupings if over is not None or each.joins_series]
        in_turn = iter(summands.totals([each.keys(self.keys) for each in summed], seed=0))
        found = []
        for grouping in groupings:
            name = ", ".join(map(str, grouping.of_totals.key_columns)) or "total"
            if over is None and not grouping.joins_series:
                ahead = replace(summands.ahead, is_shown=np.ones(len(amounts), np.bool_))
                outlook = self._with(ahead, summands.basis, self.roles)
                sums: np.ndarray = amounts
            else:
                totals, basis = next(in_turn)
                outlook = self._with(totals, basis, grouping.of_totals)
                sums = np.bincount(basis.members, amounts)
            placed = outlook.placed.as_level(name, self.roles)
            found.append(PlanLevel(name, outlook, sums / scale, placed))
        return found

    def explain(self) -> Any:
        """A frame that splits each forecast into parts, in the label's units, which add up to it.

        It has the series' columns, the time's, `forecast`, `level`, `trend`, `season`, `holidays`
        if the model has any, and a column for each feature. Adjusted forecasts also have
        `adjustment`, and totals over calendar periods `observed`. A feature's part is what went
        with it in the past, and need not be its cause.
        """
        return self._style.frame(
            self.placed.with_columns({"forecast": self.forecast} | self.parts())
        )

    def parts(self) -> dict[Any, Floats]:
        """The parts of `explain`, as arrays."""
        return parts_of(self.ahead, self.basis)

    def in_words(self, series: Hashable = None) -> str:
        """The largest parts of the means, in a sentence: of one series or, by default, of all."""
        outlook = self if series is None else self.part(self.ahead.codes == self._code_of(series))
        return in_words(outlook.ahead, parts_of(outlook.ahead, outlook.basis, are_of_means=True))

    def to_frame(self, quantiles: Sequence[float] = ()) -> Any:
        """A long frame, of the library that the history came in.

        It has the series' columns, the time's, `origin`, `horizon`, `forecast`, `mean`, `lower`,
        `upper`, and a column such as `q0.1` for each quantile. If the forecasts were adjusted,
        `unadjusted` has the model's own.
        """
        return self._style.frame(self.placed.with_forecasts(self.columns(quantiles)))

    def columns(self, quantiles: Sequence[float] = ()) -> dict[Any, np.ndarray]:
        """The columns of `to_frame` from `origin` on, as arrays."""
        ahead = self.ahead
        levels = as_levels(quantiles).ravel()
        numbers = dict(zip(column_names(levels), self.table(levels).T, strict=True))
        found = {"origin": ahead.origins, "horizon": ahead.horizons}
        found |= {"forecast": numbers["forecast"], "mean": self.mean} | numbers
        return found if ahead.unadjusted is None else found | {"unadjusted": ahead.unadjusted}

    @property
    def placed(self) -> Sheet:
        """The series and the time of each row."""
        ahead = self.ahead
        return Sheet.of(self.roles, self.keys, ahead.codes, ahead.times, ahead.offsets, self.axis)

    def course(self, code: int) -> tuple[np.ndarray, Floats, np.ndarray, "Outlook"]:
        """For a picture: the times and labels of a series' recent past, and its own outlook."""
        outlook = self.part(self.ahead.codes == code)
        n_steps = max(4 * outlook.ahead.horizons.max(), 3 * [*self.seasons, 0][0], 30)
        past, labels = past_totals(outlook.ahead, outlook.basis, code, n_steps)
        return self.drawn_times(past), labels, self.drawn_times(outlook.ahead.times), outlook

    def drawn_times(self, times: Floats) -> np.ndarray:
        """Times on the axis as a picture takes them: as dates, or as numbers of steps."""
        return times.astype("M8[s]") if self.axis.is_dated else times / DAY

    def plot(self, series: Hashable = None, *, ax: "Axes | None" = None) -> "Axes":
        """One series' history and fan; by default, the first's. It needs the `plot` extra."""
        course = self.course(self._code_of(series))
        ax = axes_or_new(ax, (9, 3.6))
        draw_outlook(ax, *course)
        return legend_above(ax)

    def plot_parts(self, series: Hashable = None, *, ax: "Axes | None" = None) -> "Axes":
        """The parts of one series' forecasts, as bars that stand on its level or hang from it."""
        outlook = self.part(self.ahead.codes == self._code_of(series))
        ax = axes_or_new(ax, (9, 3.6))
        draw_parts(ax, self.drawn_times(outlook.ahead.times), outlook.forecast, outlook.parts())
        return legend_above(ax)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        levels: Sequence[Any] | None = None,
        quantiles: Sequence[float] = (),
        *,
        over: Any = None,
        validation: Any = None,
        title: str = "Forecast",
    ) -> str | None:
        """Write one page that needs no network, with the plan, its record and what needs attention.

        It needs the `plot` extra.

        Args:
            path: the file, which is replaced in one step. With None, the page is returned as text.
            levels, quantiles, over: as `plan` takes them. By default the levels are the total, the
                key's first column, its first two, and so on down to the series.
            validation: a frame from `cross_validate`, whose scores are shown as the track record.
                By default that is the record of the forecasts that the model has issued.
        """
        from streamcp.online.outlook_page import outlook_contents
        from streamcp.online.trials import read_trial
        from streamcp.page import states, writing

        if not writing.has_extra():
            raise ImportError(writing.LACKS_EXTRA)
        trial = None if validation is None else read_trial(validation, self._panel.roles, self.axis)
        job = states.job_view(self._panel)
        contents = outlook_contents(self, job, title, levels, over, quantiles, trial)
        if path is None:
            return writing.rendered(contents)
        writing.write_page(contents, Path(path))
        return None

    def _repr_html_(self) -> str:
        from streamcp.online.glance import glance

        return glance(self)

    def __repr__(self) -> str:
        return f"<Outlook of {len(self):,} forecasts for {len(set(self.ahead.codes)):,} series>"

    def _with(self, ahead: Ahead, basis: Basis, roles: Roles) -> "Outlook":
        return Outlook(ahead, self._panel, roles, self._style, basis)

    def _code_of(self, series: Hashable) -> int:
        """That of a series that has forecasts. None stands for the first."""
        shown = {self.keys[code]: code for code in dict.fromkeys(self.ahead.codes.tolist())}
        key = next(iter(shown), None) if series is None else plain_key(series)
        if key not in shown:
            raise ValueError(f"the series {series!r:.60} is not among the forecasts")
        return shown[key]

    def _summands(self, groupings: Sequence[SeriesGroups], over: Any) -> Summands:
        """The rows that go into the totals of the last grouping, which is the coarsest."""
        over = as_over(over)
        if not len(self):
            raise ValueError("there are no forecasts to add up")
        ahead = self._whole
        basis = self._whole_basis
        joining = [grouping for grouping in groupings if grouping.joins_series]
        if joining and not self.is_total:
            joining[-1].warn_of_absent(ahead, self._panel.memory)
            for grouping in sorted(joining, key=lambda each: -len(each.of_totals.key_columns)):
                if not (is_added := grouping.is_added(ahead, self._panel.memory)).all():
                    ahead = ahead[is_added]
                    basis = basis[is_added]
        return Summands.of(ahead, basis, groupings[-1].keys(self.keys), over)
