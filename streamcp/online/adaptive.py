"""Quantiles, and intervals whose coverage holds on any stream, from a model that keeps learning."""

import copy
import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.forecasting import Context, Expert, Outcome, PanelExpert, PendingRound
from streamcp.forecasting.assembly import new_forecaster
from streamcp.forecasting.experts.columns import column_experts
from streamcp.forecasting.experts.naming import named_experts
from streamcp.forecasting.linear_forecaster import LinearForecaster
from streamcp.forecasting.panel.alarms import SHARED
from streamcp.forecasting.panel.panel import Panel
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.arguments import as_bounds, as_holidays, as_weight, saved_holidays
from streamcp.online.batches import BatchRegressor, Matched
from streamcp.online.briefings import Briefing, briefing_of
from streamcp.online.frame_style import FrameStyle
from streamcp.online.keywords import Keywords
from streamcp.online.panel_rounds import PanelRounds, pending_round
from streamcp.online.panels import MAX_OPEN_ROWS, REGRESSOR, regressor_panel, regressor_roles
from streamcp.online.regressor import MAX_OPEN_ROUNDS
from streamcp.online.wrapped import RiverExpert
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import HORIZON, Accounts
from streamcp.uncertainty.bets import BETS


class AdaptiveConformalRegressor(BatchRegressor):
    """Keeps learning, gives each row a distribution, and holds long-run coverage.

    On any sequence, even one chosen with the intervals in view, n labels have at most
    γ n + 38 + 3.4 d misses, where γ = 1 - confidence_level and at most d other labels arrive while
    a round is open. The same holds within each group and series, counting only its own labels.
    Every label must find its open round. Its quantiles come true at their levels in the long run
    too, by docs/guarantees.md. Other levels of the interval, and p-values, carry no guarantee.

    >>> from river import datasets
    >>> model = AdaptiveConformalRegressor(bounds=(0, 100))
    >>> for x, y in datasets.TrumpApproval():
    ...     interval = model.predict_one(x, with_interval=True)
    ...     model.learn_one(x, y)
    >>> model.coverage > 0.88, interval.width < 2
    (True, True)

    Args:
        bounds: the least and the greatest possible label. Either may be infinite.
        regressor: any river regressor or pipeline, which is trained in place and receives rows
            unchanged. It makes the forecast or, beside other experts, is one of them.
        confidence_level: the share of labels that the intervals should hold.
        group_by: a feature whose every value gets that share too, up to 1,000 values.
        time: the feature that holds the moment that the row is about.
        series: the feature, or a list of the features, that say whose row it is. Each of up to
            10,000 series has its own lags, size, coverage and alarm.
        forest: whether to grow trees; by default, when `time` is given.
        forecasts: features that hold somebody's forecasts, to calibrate and combine with ours: a
            list of names, or a mapping from names to the levels of their quantiles.
        experts: further objects that follow `streamcp.forecasting.Expert` or, with `time` or
            `series`, `PanelExpert`, as a `Pretrained` model does. They are copied.
        holidays: with `time`, a country such as "US" or "DE-BY", a mapping from dates to names, or
            a list of those. It learns what each holiday, and each day around it, does.
        clip_labels: move a label that is out of bounds to the nearer one, instead of refusing it.
        max_open_rounds: how many forecasts may wait for their labels: by default 50,000, or
            200,000 with `time` or `series`.
        seed: for the Fourier features, the trees and the alarms.

    Attributes:
        alarm: an `ExchangeabilityAlarm` on the size of the errors, of the rows that have no other.
    """

    _changeable: ClassVar[dict[str, Any]] = {"clip_labels": bool, "regressor": id}
    _saved_arguments = (
        *BatchRegressor._saved_arguments,
        "time",
        "series",
        "forest",
        "forecasts",
        "experts",
        "holidays",
    )

    def __init__(
        self,
        bounds: tuple[float, float] | LabelRange,
        *,
        regressor: base.Regressor | None = None,
        confidence_level: float = 0.9,
        group_by: Hashable = None,
        time: Hashable = None,
        series: Hashable | list[Hashable] = None,
        forest: bool | None = None,
        forecasts: Any = None,
        experts: Sequence[Expert | PanelExpert] | None = None,
        holidays: Any = None,
        clip_labels: bool = False,
        max_open_rounds: int | None = None,
        seed: int = 0,
    ) -> None:
        is_panel = time is not None or series not in (None, [])
        if max_open_rounds is None:
            max_open_rounds = MAX_OPEN_ROWS if is_panel else MAX_OPEN_ROUNDS
        super().__init__(bounds, as_bounds(bounds, LabelRange), clip_labels, max_open_rounds, seed)
        if forest not in (None, True, False):
            raise TypeError(f"forest is True, False or None, not {forest!r:.60}")
        roles = regressor_roles(time, series, group_by, forecasts)
        self.time = time
        self.series = series
        self.forest = forest
        self.forecasts = forecasts
        self.experts = experts
        self.holidays = holidays
        self._watch(regressor, confidence_level, roles)
        self._numbered_group = group_by
        self._n_settled_before = 0
        if is_panel:
            self._take(regressor_panel({name: getattr(self, name) for name in REGRESSOR}))
            return
        as_holidays(holidays, time)
        has_regressor = regressor is not None
        outside = [*column_experts(forecasts), *copy.deepcopy(experts or [])]
        self._outside = named_experts(outside, is_panel=False, has_regressor=has_regressor)
        self._forecaster = new_forecaster(
            self._bounds,
            confidence_level,
            group_by,
            forest=bool(forest),
            n_outside=len(self._outside),
            has_regressor=has_regressor,
            seed=self.seed,
        )
        self._rounds = self._forecaster.new_table(self.max_open_rounds)
        self._seat(self._wrapped)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "regressor":
            wrapped = None if value is None else RiverExpert(value, self._bounds)
            if self.panel or hasattr(self, "_forecaster"):
                self._seat(wrapped)
            self._wrapped = wrapped
        super().__setattr__(name, value)

    def moment(self, x: Row) -> float:
        """The row's time, in seconds on its own wall clock since 1970."""
        return self.roles.time_of(x)[0]

    def briefing(self, library: str = "pandas") -> Briefing:
        """What needs attention after the last call that learned, and in the latest forecasts.

        It needs a time or a series. The frames are those of this library, such as "polars".
        """
        if self.panel is None:
            raise ValueError("only a model with a time or a series keeps a record to brief from")
        with self.lock:
            return briefing_of(self.panel, self._n_settled_before, FrameStyle(library))

    @property
    def alarm(self) -> ExchangeabilityAlarm:
        """It watches the rows whose series has no alarm of its own."""
        if self.panel:
            bets = self.panel.keeper.alarms.bets.get(0 if self.roles.series is None else SHARED)
            self._alarm.bets = self._alarm.bets if bets is None else bets
        return self._alarm

    @alarm.setter
    def alarm(self, alarm: ExchangeabilityAlarm) -> None:
        self._alarm = alarm

    @property
    def alarms(self) -> dict[Hashable, ExchangeabilityAlarm]:
        """One for each series, to be read."""
        if self.panel is None or self.roles.series is None:
            return {}
        found = {}
        for code, bets in self.panel.keeper.alarms.bets.items():
            if code != SHARED:
                found[self.panel.forecasts.keys[code]] = alarm = self._alarm.clone()
                alarm.patience = round(
                    math.log(bets.view(BETS)["threshold"].item(), alarm.threshold)
                )
                alarm.bets = bets
        return found

    @property
    def drift_detected(self) -> bool:
        """Whether the alarm of the last label's series rang at it."""
        return self.panel.keeper.alarms.has_rung if self.panel else self._alarm.drift_detected

    @property
    def accounts(self) -> Accounts:
        return (self.panel or self._forecaster).accounts

    @property
    def coverage_by_series(self) -> dict[Hashable, float]:
        """The coverage of each series, with None for the rows that name none."""
        with self.lock:
            return self.accounts.coverage_by(self.roles.series)

    @property
    def coverage_by_horizon(self) -> dict[Any, float]:
        """By the steps that a row lay past its series' last label, with 0 if that had none."""
        with self.lock:
            return dict(sorted(self.accounts.coverage_by(HORIZON).items()))

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's weight in the mixture, by name. They sum to 1."""
        with self.lock:
            return (self.panel or self._forecaster).expert_weights()

    @property
    def feature_importances(self) -> dict[Hashable, float]:
        """The share that each feature has in our own experts' forecasts, the greatest first.

        What is derived from a feature counts as that feature. It describes the model, not a cause.
        """
        with self.lock:
            panel = self.panel
            shares = (
                panel.mixer.importances_in(panel.memory)
                if panel
                else self._forecaster.importances()
            )
        total = sum(shares.values())
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        return {name: share / total for name, share in ranked if share > 0}

    def to_fields(self) -> Written:
        written = super().to_fields()
        written["arguments"]["holidays"] = saved_holidays(self.holidays)
        if self.panel is None:
            return written | {"forecaster": self._forecaster}
        self.panel.keeper.alarms.threshold = float(self._alarm.threshold)
        return {"arguments": written["arguments"], "unseen": written["unseen"], "panel": self.panel}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        if "panel" not in fields:
            model = super().from_fields(fields)
            model._forecaster = fields.get("forecaster", type(model._forecaster))
            model._seat(model._wrapped)
            return model
        model = cls(**{name: Fields(fields["arguments"])[name] for name in REGRESSOR})
        model._take(panel := fields.get("panel", Panel))
        model._unseen.keep_only(fields.get("unseen", list))
        model._alarm.threshold = panel.keeper.alarms.threshold
        model._n_settled_before = panel.forecasts.scorebook.n_settled
        return model

    def _take(self, panel: Panel) -> None:
        self.panel = panel
        self._panel_rounds = PanelRounds(panel)
        self._rounds = self._panel_rounds  # type: ignore[assignment]
        self._seat(self._wrapped)

    def _seat(self, wrapped: RiverExpert | None) -> None:
        """Give the outside experts their places, and see whether the direct round can serve."""
        if self.panel:
            self.panel.seat(wrapped)
            return
        forecaster = self._forecaster
        is_plain = wrapped is None and self.group_by is None
        forecaster.seat(({} if wrapped is None else {"regressor": wrapped}) | self._outside)
        self._direct = forecaster if is_plain and type(forecaster) is LinearForecaster else None

    def _predict(self, context: Context, opening: bool) -> PendingRound:
        if self.panel:
            return self._panel_rounds.predict([context], opening)[0]
        return self._forecaster.predict(context, opening)

    def _predict_many(self, contexts: Sequence[Context]) -> list[PendingRound]:
        if self.panel:
            return self._panel_rounds.predict(contexts, True)
        return super()._predict_many(contexts)

    def _update(self, issued: PendingRound, context: Context, label: float) -> None:
        if self._unseen.roles:
            self._unseen.check(context.row)
        score, resolution = self._forecaster.alarm_score(issued, label)
        self._forecaster.update(issued, context, label)
        self._alarm.update_score(score, resolution)

    def _close(
        self, x: Row, y: float, id: Hashable, w: float, keywords: Keywords
    ) -> tuple[PendingRound, float]:
        if self.panel is None:
            return super()._close(x, y, id, w, keywords)
        label = self._bounds.check(y, self.clip_labels)
        if self.panel.mixer.needs_rows:
            found, context = self._find(x, id, keywords)
        else:
            found = None
            context = self._context(x, id, keywords)
        context.weight = as_weight(w)
        return self._close_many([Matched(found, context, label)])[0].issued, label

    def _close_many(self, batch: list[Matched]) -> list[Outcome]:
        if self.panel is None or not batch:
            return super()._close_many(batch)
        for _, context, _ in batch if self._unseen.roles else ():
            self._unseen.check(context.row)
        contexts = [row.context for row in batch]
        with self._learning():
            judged = self._panel_rounds.learn(contexts, [row.label for row in batch])
        outcomes = {}
        for k, i in enumerate(judged.positions.tolist()):
            found, context, label = batch[i]
            issued = found or pending_round(judged.issued, k, context, len(self.accounts.groups))
            outcomes[i] = Outcome(issued, label, judged.was_open.item(k), judged.rang.item(k))
        return [outcomes[i] for i in range(len(batch))]

    @contextmanager
    def _learning(self) -> Iterator[None]:
        assert self.panel
        self.panel.keeper.alarms.threshold = float(self._alarm.threshold)
        n_settled = self.panel.forecasts.scorebook.n_settled
        yield
        self._n_settled_before = n_settled

    def _has_rung(self, issued: PendingRound) -> bool:
        return self.drift_detected

    def _would_ring(self, issued: PendingRound, context: Context, label: float) -> bool:
        if self.panel:
            return self._panel_rounds.would_ring(issued, label)
        return self._alarm.would_ring(*self._forecaster.alarm_score(issued, label))

    def _distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return (self._panel_rounds if self.panel else self._forecaster).distributions(issued)
