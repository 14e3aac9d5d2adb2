"""Here is my history: what comes next?"""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self, overload

from river import time_series
from river.conf import Interval

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.data.roles import lacking
from streamcp.data.steps import Step, check_step_unit
from streamcp.data.table import Table
from streamcp.forecasting import PanelExpert
from streamcp.forecasting.panel import repairs
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.scores.keeper import usual_seasons
from streamcp.forecasting.panel.totals.ahead import forecast_ahead
from streamcp.online.adjustments import adjustments_in, scores_by_reason
from streamcp.online.arguments import saved_holidays
from streamcp.online.briefings import Briefing, briefing_of
from streamcp.online.estimator import Estimator
from streamcp.online.forecaster_rows import forecast_steps, future_of, learn_row
from streamcp.online.frame_style import FrameStyle
from streamcp.online.frame_tables import read_placed, read_taken_back
from streamcp.online.frames import copies_left_out, lined_up, read_frame, read_labels
from streamcp.online.outlook import Outlook
from streamcp.online.panels import FORECASTER, as_horizon, as_seasons, forecaster_panel
from streamcp.online.unnamed_dates import require_rising_dates
from streamcp.uncertainty.accounts import HORIZON


class ConformalForecaster(Estimator, time_series.base.Forecaster):
    """Forecasts the next steps of many series, and keeps learning.

    Of the forecasts that it issues and that get their labels, the intervals hold their share in the
    long run at each horizon, and the quantiles come true at their levels. That holds on any series,
    but says nothing of one forecast, such as the first: docs/guarantees.md has the bounds.

    >>> model = ConformalForecaster(3)
    >>> for sales in [10, 30, 20, 50] * 8:
    ...     model.learn_one(sales)
    >>> model.found_seasons, model.forecast(3)
    ([4], [10.0, 30.0, 20.0])

    Args:
        horizon: how many steps to forecast, up to 1,000.
        bounds: the least and the greatest possible label. Either may be infinite.
        time: the column of dates, periods or whole numbers. With None, each series' rows are its
            consecutive steps.
        series: the column, or a list of the columns, that say whose row it is.
        step: such as "1h", "1d", "1b" for business days, "1w" or "1mo". By default it is found.
        seasons: up to three lengths in steps, or [] for none. By default they are found.
        absent: what a step without a row means. With "zero", rows of one step are also added up.
            By default it is missing, but a table that looks like transactions is refused.
        holidays: a country such as "US" or "DE-BY", a mapping from dates to names, or a list of
            those. It learns what each holiday, and each day around it, does.
        past_features: the columns of numbers that are known only with the label.
        experts: further objects that follow `streamcp.forecasting.PanelExpert`, such as a
            `Pretrained` model. They are copied.
        confidence_level: the share of labels that the intervals should hold.
        seed: for the examples that the network is tuned on.

    Attributes:
        panel: what does the work. It is not for programs to use.
    """

    def __init__(
        self,
        horizon: int,
        bounds: tuple[float, float] | LabelRange = (-math.inf, math.inf),
        *,
        time: Hashable = None,
        series: Hashable | list[Hashable] = None,
        step: Any = None,
        seasons: Sequence[int] | int | None = None,
        absent: Literal["missing", "zero"] | None = None,
        holidays: Any = None,
        past_features: Hashable | list[Hashable] = None,
        experts: Sequence[PanelExpert] | None = None,
        confidence_level: float = 0.9,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.horizon = as_horizon(horizon)
        self.bounds = bounds
        self.time = time
        self.series = series
        self.step = step
        self.seasons = seasons
        self.absent = absent
        self.holidays = holidays
        self.past_features = past_features
        self.experts = experts
        self.confidence_level = confidence_level
        self.seed = seed
        self.panel = forecaster_panel(self._arguments())
        self.roles = self.panel.roles
        self.attachments: dict[str, Any] = {}  # What its file held beside it, to be saved again.
        self.style = FrameStyle()
        self._n_settled_before = 0

    def learn_many(self, X: Any, y: Any, *, revise: bool = False) -> None:
        """Learn a long frame, and settle every forecast that was issued for its rows.

        Args:
            X: new rows, or the whole grown table. Any further column is a feature.
            y: the labels, or the name of their column. A row whose label is missing is skipped.
            revise: let a label replace another that was learned for its series and time.
        """
        table, style = self.read(X, y)
        if len(table):
            with self.lock, self._learning():
                self.panel.check_columns(table.features.names, is_frame=True)
                # Rows may come in any zone, but the first stays the series' own.
                zone = self.style.zone if self.panel.memory.axis.clocks else None
                self.panel.learn(table, revise=revise)
                self.style = replace(style, zone=zone or style.zone)

    def learn_one(self, y: float, x: Row | None = None, *, revise: bool = False) -> None:
        """`learn_many` for one label. `x` has its time, its series and its features, if any."""
        with self.lock, self._learning():
            learn_row(self.panel, y, x, revise)

    def forget(self, rows: Any = None, *, series: Hashable = None) -> int:
        """Take labels back, and return how many. What was issued, and how it fared, stays.

        Args:
            rows: a frame with the series' columns and the time's.
            series: or else the key of one series, all of whose labels and open forecasts go.
        """
        table = read_taken_back(rows, series, self.roles)
        with self.lock:
            return self.panel.forget(repairs.spans_of(table, self.panel.memory, self.panel.known()))

    def forecast_distribution(self, future: Any = None, *, adjustments: Any = None) -> Outlook:
        """Issue the next steps of every series, each from its own last label.

        Args:
            future: a frame or a list of dict rows with the features of those steps, if any change
                with time. Only the series that it has are forecast. A new one is sized by its
                constant features.
            adjustments: a frame or a list of dict rows, with any of the series' columns, the
                time's, `until`, `factor` or `add`, and `reason`. A blank stands for all. They
                change the outlook, but the model learns from its own forecasts, and keeps both.
        """
        return self._outlook(future, adjustments, opens=True)

    def what_if(self, future: Any = None, *, adjustments: Any = None) -> Outlook:
        """What `forecast_distribution` would give. It issues nothing, and changes nothing."""
        return self._outlook(future, adjustments, opens=False)

    @overload
    def forecast(
        self,
        horizon: int | None = None,
        xs: Sequence[Row | None] | None = None,
        with_interval: Literal[False] = False,
    ) -> list[float]: ...
    @overload
    def forecast(
        self,
        horizon: int | None = None,
        xs: Sequence[Row | None] | None = None,
        *,
        with_interval: Literal[True],
    ) -> list[Interval]: ...
    def forecast(
        self,
        horizon: int | None = None,
        xs: Sequence[Row | None] | None = None,
        with_interval: bool = False,
    ) -> list[float] | list[Interval]:
        """The medians, or the intervals, of one series' next steps, which are issued too.

        `xs` has a row for each step.
        """
        horizon = self.horizon if horizon is None else as_horizon(horizon)
        with self.lock:
            return forecast_steps(self.panel, horizon, xs, with_interval)

    def briefing(self) -> Briefing:
        """What needs attention after the last call that learned, and in the latest forecasts."""
        with self.lock:
            return briefing_of(self.panel, self._n_settled_before, self.style)

    def adjustment_scores(self) -> Any:
        """A frame that says, for each reason, whether its adjustments made the errors smaller.

        It has `n_labels` and `n_open`, which count the adjusted forecasts that have met their
        labels and those that wait. `error` is the root mean squared error of their means, and
        `bias` the average excess of those over the labels. `unadjusted_error` and
        `unadjusted_bias` are those of the same forecasts without that reason's adjustments.
        `helped` compares the two errors.
        """
        with self.lock:
            return scores_by_reason(self.panel.forecasts, self.style)

    def read(self, X: Any, y: Any) -> tuple[Table, FrameStyle]:
        """The frame as the panel takes it."""
        frame = read_frame(X, self.time)
        name = y if isinstance(y, str | int) else getattr(y, "name", None)
        if isinstance(y, str | int):
            if y not in frame.columns:
                raise ValueError(lacking("y", y, frame.columns).replace("the row", "the frame"))
            y = frame.get_column(y).to_numpy()
        bounds = self.panel.settings.bounds
        labels = read_labels(lined_up(y, frame), len(frame), bounds, False, may_lack=True)
        left_out = [name, *copies_left_out(frame, name, labels, self.roles)]
        table = replace(read_placed(frame, self.roles, left_out), labels=labels)
        if self.time is None:
            require_rising_dates(frame, table.codes)
        else:
            check_step_unit(self.step, table.times)
        return table, FrameStyle.of(frame, self.time)

    @property
    def found_step(self) -> str | None:
        """The step that is in use, such as "1mo"; None until a series has had two times."""
        axis = self.panel.memory.axis
        return axis.step and axis.step_text

    @property
    def found_seasons(self) -> list[int]:
        """The lengths of the seasons that most series have, in steps."""
        return usual_seasons(self.panel.memory, self.panel.mixer.stack.network)

    @property
    def coverage(self) -> float:
        """The share of issued intervals that held their labels; NaN before the first label."""
        return self.panel.accounts.overall.coverage

    @property
    def coverage_by_horizon(self) -> dict[Any, float]:
        with self.lock:
            return dict(sorted(self.panel.accounts.coverage_by(HORIZON).items()))

    @property
    def coverage_by_series(self) -> dict[Hashable, float]:
        with self.lock:
            return self.panel.accounts.coverage_by(self.roles.series)

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's weight in the mixture, over all horizons. They sum to 1."""
        with self.lock:
            return self.panel.expert_weights()

    @property
    def weights_by_horizon(self) -> dict[int, dict[str, float]]:
        """The same at each horizon. They change smoothly from one to the next."""
        with self.lock:
            return self.panel.mixer.weights_by_horizon(range(1, self.horizon + 1))

    @property
    def n_open(self) -> int:
        """Forecasts that are waiting for their labels."""
        return len(self.panel.forecasts)

    @property
    def n_skipped(self) -> int:
        """Rows that came without a label."""
        return self.panel.forecasts.n_skipped

    def to_fields(self) -> Written:
        arguments = self._arguments()
        if not isinstance(self.step, str | Integral | None):
            arguments["step"] = str(Step.of(self.step))
        arguments["seasons"] = as_seasons(self.seasons)
        arguments["holidays"] = saved_holidays(self.holidays)
        return {"arguments": arguments, "panel": self.panel, "style": self.style}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = cls(**{name: Fields(fields["arguments"])[name] for name in FORECASTER})
        model.panel = fields.get("panel", Panel)
        model.style = fields.optional("style", FrameStyle) or model.style
        model._n_settled_before = model.panel.forecasts.scorebook.n_settled
        return model

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FORECASTER}

    @contextmanager
    def _learning(self) -> Iterator[None]:
        """Mark where the labels of this call start, for the briefing."""
        n_settled = self.panel.forecasts.scorebook.n_settled
        yield
        self._n_settled_before = n_settled

    def _outlook(self, future: Any, adjustments: Any, opens: bool) -> Outlook:
        lines = [] if adjustments is None else adjustments_in(adjustments, self.roles)
        with self.lock:
            table = None
            style = self.style
            if isinstance(future, list | tuple):
                table = future_of(self.panel, future)
                known = self.panel.memory.histories.series
                table.keys = known if table.keys == [None] and len(known) == 1 else table.keys
            elif future is not None:
                frame = read_frame(future, self.time)
                table = read_placed(frame, self.roles)
                style = style if style.library else FrameStyle.of(frame, self.time)
            ahead = forecast_ahead(self.panel, self.horizon, table, lines, opens=opens)
            return Outlook(ahead, self.panel, self.roles, style)

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"horizon": 3}
