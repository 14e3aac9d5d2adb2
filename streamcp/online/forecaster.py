"""Here is my history: what comes next?"""

import copy
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row, is_missing
from streamcp.data.long_table import LongTable
from streamcp.data.roles import Roles, lacking
from streamcp.data.steps import Step, check_step_unit
from streamcp.data.times import DAY
from streamcp.forecasting import PanelExpert
from streamcp.forecasting.assembly import named_experts
from streamcp.forecasting.experts.outside import is_panel_expert
from streamcp.forecasting.panel.rolling import RollingPanel
from streamcp.job.horizons.job import MAX_HORIZON, HorizonJob
from streamcp.job.horizons.timetable import Timetable
from streamcp.online.arguments import (
    as_bounds,
    as_holidays,
    one_feature,
    saved_holidays,
    series_roles,
    whole_number,
)
from streamcp.online.frames import lined_up, read_frame, read_labels, without_labels
from streamcp.online.locked import Locked
from streamcp.online.long_frames import FrameStyle, read_dicts, read_long, read_taken_back
from streamcp.online.outlook import Outlook
from streamcp.online.unnamed_dates import require_rising_dates
from streamcp.uncertainty.accounts import HORIZON

MAX_SEASON = 110_000
OUR_COLUMNS = (
    "origin",
    "horizon",
    "forecast",
    "mean",
    "lower",
    "upper",
    "label",
    "baseline",
    "scale",
)
_ARGUMENTS = (
    *("horizon", "bounds", "time", "series", "step", "seasons"),
    *("absent", "holidays", "past_features", "experts", "confidence_level", "seed"),
)


class HorizonForecaster(Locked):
    """All that `ConformalForecaster` does, which describes the arguments, without river's classes.

    The commands use it, since river takes longer to import than a series takes to forecast.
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
        absent: Literal["missing", "zero"] = "missing",
        holidays: Any = None,
        past_features: Hashable | list[Hashable] = None,
        experts: Sequence[PanelExpert] | None = None,
        confidence_level: float = 0.9,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.horizon, self.bounds, self.label_range = (
            _horizon(horizon),
            bounds,
            as_bounds(bounds, LabelRange),
        )
        self.time, self.series, self.step, self.seasons = time, series, step, seasons
        self.absent, self.confidence_level = absent, confidence_level
        self.seed, self.roles = (
            whole_number(seed, "seed"),
            series_roles(one_feature(time, "time"), series),
        )
        exact_level(confidence_level)
        if absent not in ("missing", "zero"):
            raise ValueError(f'absent is "missing" or "zero", not {absent!r:.60}')
        if absent == "zero" and not (time is not None and self.label_range.clip(0.0) == 0):
            raise ValueError('absent="zero" needs a time, and bounds that allow 0')
        for name in set(OUR_COLUMNS) & {time, *self.roles.key_columns}:
            raise ValueError(f"the forecasts have a column {name!r} of their own: rename yours")
        self.holidays, self.past_features, self.experts = holidays, past_features, experts
        placing = Roles(time, self.roles.series, past=series_roles(None, past_features).key_columns)
        for past in set(placing.past) & {time, *self.roles.key_columns}:
            raise ValueError(f"{past!r} places a row, so it cannot be a past feature")
        if not all(map(is_panel_expert, experts or ())):
            raise TypeError("each of a forecaster's experts is an object with the method forecast")
        self._outside = named_experts(
            copy.deepcopy(list(experts or ())), placing._replace(series=""), False
        )
        parts = self.seed, len(self._outside), as_holidays(holidays, time)
        panel = RollingPanel(self.label_range, confidence_level, placing, *parts)
        panel.seat(self._outside)
        settings = Timetable(_seconds(step)), _seasons(seasons), absent == "zero"
        self.job = HorizonJob(panel, self.horizon, *settings)
        self.attachments: dict[str, Any] = {}  # What its file held beside it, to be saved again.
        self.style = FrameStyle()

    def learn_many(self, X: Any, y: Any, *, revise: bool = False) -> None:
        """Learn a long frame, and settle every forecast that was issued for its rows.

        Args:
            X: new rows, or the whole grown table. Any further column is a feature.
            y: the labels, or the name of their column. A row whose label is missing is skipped.
            revise: let a label replace another that was learned for its series and time.
        """
        table, style = self.read(X, y)
        check_step_unit(self.step, table.times)
        with self.lock:
            # Rows may come in any zone, but the first stays the series' own.
            zone = self.style.zone if self.job.panel.memory.clocks else None
            self.job.learn(table, revise)
            self.style = replace(style, zone=zone or style.zone) if len(table) else self.style

    def forget(self, rows: Any = None, *, series: Hashable = None) -> int:
        """Take labels back, and return how many. What was issued, and how it fared, stays.

        Args:
            rows: a frame with the series' columns and the time's.
            series: or else the key of one series, all of whose labels and open forecasts go.
        """
        table = read_taken_back(rows, series, self.roles)
        with self.lock:
            return self.job.forget(table)

    def forecast_distribution(self, future: Any = None) -> Outlook:
        """Issue the next steps of every series, each from its own last label.

        Args:
            future: a frame with the features of those steps, if any change with time. Only the
                series that it has are forecast. A new one is sized by its constant features.
        """
        return self._outlook(future, opens=True)

    def what_if(self, future: Any = None) -> Outlook:
        """What `forecast_distribution` would give. It issues nothing, and changes nothing."""
        return self._outlook(future, opens=False)

    def learn_one(self, y: float, x: Row | None = None, *, revise: bool = False) -> None:
        """`learn_many` for one label. `x` has its time, its series and its features, if any."""
        label = math.nan if is_missing(y) else self.label_range.check(y)
        with self.lock:
            self.job.learn(self._read_dicts([x or {}], [label], self.time is not None), revise)

    def forecast(
        self, horizon: int | None = None, xs: Sequence[Row | None] | None = None
    ) -> list[float]:
        """The medians of one series' next steps, which are issued too. `xs` has a row for each."""
        horizon = self.horizon if horizon is None else _horizon(horizon)
        rows = [{}] * horizon if xs is None else [x or {} for x in xs]
        if len(rows) != horizon:
            raise ValueError(f"xs has {len(rows)} rows, but the horizon is {horizon}")
        with self.lock:
            job, keys = self.job, self.job.panel.histories.series
            if not job.panel.histories.lengths.any() or job.timetable.step is None:
                known = [
                    y for _, own in job.pasts(np.arange(len(keys[:1]))) for y in own[-1:].tolist()
                ]
                return [*known, self.label_range.first_guess][:1] * horizon
            table = self._read_dicts(rows, [0.0] * horizon, self.time in rows[0])
            if len(table.keys) > 1 or (table.keys[0] not in keys and len(keys) > 1):
                raise ValueError(
                    "forecast is for one series: name it in xs, or use forecast_distribution"
                )
            table.keys[:] = (
                keys
                if len(keys) == 1 and not rows[0].keys() & {*self.roles.key_columns}
                else table.keys
            )
            return job.issue_any(table).predictions.quantile(0.5).tolist()

    def read(self, X: Any, y: Any) -> tuple[LongTable, FrameStyle]:
        """The frame as the job takes it."""
        frame = read_frame(X, self.time)
        name = y if isinstance(y, str | int) else getattr(y, "name", None)
        if isinstance(y, str | int):
            if y not in frame.columns:
                raise ValueError(lacking("y", y, frame.columns).replace("the row", "the frame"))
            y = frame.get_column(y).to_numpy()
        labels = read_labels(lined_up(y, frame), len(frame), self.label_range, False, may_lack=True)
        names = [
            own for own in without_labels(frame, name, labels, self.roles).columns if own != name
        ]
        table = read_long(frame, self.roles, labels, names)
        if self.time is None:
            require_rising_dates(frame, table.codes)
        return table, FrameStyle.of(frame, self.time)

    @property
    def found_step(self) -> str | None:
        """The step that is in use, such as "1mo"; None until a series has had two times."""
        return self.job.timetable.step and self.job.timetable.step_text

    @property
    def found_seasons(self) -> list[int]:
        """The lengths of the seasons that most series have, in steps."""
        return self.job.seasons

    @property
    def coverage(self) -> float:
        """The share of issued intervals that held their labels; NaN before the first label."""
        return self.job.panel.accounts.overall.coverage

    @property
    def coverage_by_horizon(self) -> dict[Any, float]:
        with self.lock:
            return dict(sorted(self.job.panel.accounts.coverage_by(HORIZON).items()))

    @property
    def coverage_by_series(self) -> dict[Hashable, float]:
        with self.lock:
            return self.job.panel.accounts.coverage_by(self.roles.series)

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's weight in the mixture, over all horizons. They sum to 1."""
        with self.lock:
            return self.job.panel.expert_weights()

    @property
    def weights_by_horizon(self) -> dict[int, dict[str, float]]:
        """The same at each horizon. They change smoothly from one to the next."""
        with self.lock:
            return self.job.panel.weights_by_horizon(range(1, self.horizon + 1))

    @property
    def n_open(self) -> int:
        """Forecasts that are waiting for their labels."""
        return len(self.job.panel.due)

    @property
    def n_skipped(self) -> int:
        """Rows that came without a label."""
        return self.job.n_skipped

    def fresh_job(self) -> HorizonJob:
        """A job with the model's arguments, which has learned nothing."""
        return HorizonForecaster(**self._arguments()).job

    def to_fields(self) -> Written:
        arguments = self._arguments()
        if not isinstance(self.step, str | Integral | None):
            arguments["step"] = str(Step.of(self.step))
        arguments["seasons"], arguments["holidays"] = (
            _seasons(self.seasons),
            saved_holidays(self.holidays),
        )
        return {"arguments": arguments, "job": self.job, "style": self.style}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = cls(**{name: Fields(fields["arguments"])[name] for name in _ARGUMENTS})
        model.job, model.style = fields.get("job", HorizonJob), fields.get("style", FrameStyle)
        model.job.panel.seat(model._outside)
        return model

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _ARGUMENTS}

    def _outlook(self, future: Any, opens: bool) -> Outlook:
        with self.lock:
            table, style = None, self.style
            if future is not None:
                frame = read_frame(future, self.time)
                table = read_long(frame, self.roles, np.zeros(len(frame)))
                style = style if style.library else FrameStyle.of(frame, self.time)
            return Outlook(self.job.issue(self.horizon, table, opens), self.job, self.roles, style)

    def _read_dicts(self, rows: Sequence[Row], labels: list[float], is_timed: bool) -> LongTable:
        return read_dicts(rows, self.roles, np.array(labels), is_timed)


def _horizon(horizon: Any) -> int:
    if whole_number(horizon, "horizon", least=1) > MAX_HORIZON:
        raise ValueError(f"the horizon is at most {MAX_HORIZON:,} steps, not {horizon:,}")
    return int(horizon)


def _seconds(step: Any) -> float | None:
    if isinstance(step, Integral) and not isinstance(step, np.timedelta64):
        return DAY * whole_number(step, "step", least=1)
    return None if step is None else Step.of(step).seconds


def _seasons(seasons: Any) -> list[int] | None:
    if seasons is None:
        return None
    lengths = {whole_number(m, "a season", least=1) for m in np.atleast_1d(seasons).tolist()} - {1}
    if len(lengths) > 3:
        raise ValueError(f"a model takes up to three seasons, not {len(lengths)}")
    if max(lengths, default=0) > MAX_SEASON:
        raise ValueError(f"a season is from 2 to {MAX_SEASON:,} steps long")
    return sorted(lengths)
