"""The adaptive model with several experts: our own stack, and any guests, in one mixture."""

import copy
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.forecasting.expert import Context, Expert, Forecast
from streamcp.forecasting.forecaster import Forecaster
from streamcp.forecasting.mixture import Mixture
from streamcp.forecasting.rounds import PendingRound
from streamcp.forecasting.stacks.stack import Lesson, Stack, Staged
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS, Knots
from streamcp.uncertainty.errors import MAX_ERROR
from streamcp.uncertainty.knot_tails import KnotTails
from streamcp.uncertainty.recalibration import Recalibration, as_curve


class Mixed(NamedTuple):
    """The memo of a round.

    Attributes:
        staged: the stack's, but with the quantiles of the guests too.
        knots: the quantiles that were issued, at LEVELS, in the user's units.
        curves, memos: each guest's forecast, if it gave one, and its memo.
    """

    staged: Staged
    knots: Floats
    debts: tuple[float, float]
    curves: list[Floats | None]
    memos: list[Any]

    def to_fields(self) -> Written:
        return self._asdict() | {"debts": list(self.debts)}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Mixed":
        (below, above), knots = fields.each("debts", float), fields.array("knots", N_LEVELS)
        curves, memos = fields.get("curves", list), fields.get("memos", list)
        return cls(fields.get("staged", Staged), knots, (below, above), curves, memos)


class Ensemble(Forecaster):
    """Its forecast is the mixture's median, and its intervals reach along the mixture's quantiles.

    Attributes:
        guests: other experts, by name. None stands for the one whose forecast comes as `lead`.
    """

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        accounts: Accounts,
        stack: Stack,
        guests: dict[str, Expert | None],
    ) -> None:
        super().__init__(bounds, level, accounts)
        self.stack, self.guests = stack, guests
        self._recalibrations = [Recalibration() for _ in guests]
        self._mixture = Mixture(len(stack.names) + len(guests))
        self._n_taught = 0

    def predict(self, context: Context, lead: float) -> PendingRound:
        return self.predict_many([context], [lead])[0]

    def predict_many(
        self, contexts: Sequence[Context], leads: Sequence[float]
    ) -> list[PendingRound]:
        staged = self.stack.predict(contexts) if contexts else []
        return [self._issue(*row) for row in zip(contexts, staged, leads, strict=True)]

    def update(self, issued: PendingRound, context: Context, label: float) -> None:
        self.update_many([(issued, context, label)])

    def update_many(self, rounds: Sequence[tuple[PendingRound, Context, float]]) -> None:
        for issued, context, label in rounds:  # First, since only another's code may raise.
            for guest, memo in zip(self.guests.values(), issued.memo.memos, strict=True):
                if guest is not None:
                    guest.update(context, memo, label)
        for issued, context, label in rounds:
            self._settle(issued, context, label)
            if context.weight:
                self._n_taught += 1
                if not issued.memo.staged.is_new:
                    self._weigh(issued.memo, label, context.weight)
        lessons = [Lesson(issued.memo.staged, context, label) for issued, context, label in rounds]
        self.stack.update(lessons, self.accounts.overall.usual_delay)

    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        pair = self.stack.to_units(np.array([label, issued.forecast]), issued.memo.staged.units)
        return min(abs(pair.item(0) - pair.item(1)), MAX_ERROR), self.stack.linear.errors.resolution

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        discrete, predictions = copy.copy(self._discrete), []
        for pending in issued:
            knots, ends = (
                Knots(pending.memo.knots, self._bounds, discrete),
                (pending.lower, pending.upper),
            )
            tails = self._tails(knots, pending.memo.debts)
            predictions.append(
                Prediction(pending.forecast, *ends, self._level, self._bounds, tails, knots)
            )
        return predictions

    def expert_weights(self) -> dict[str, float]:
        names = [*self.stack.names, *self.guests]
        return dict(zip(names, self._mixture.weights.tolist(), strict=True))

    def importances(self) -> Mapping[Hashable, float]:
        weights, n_own = self._mixture.weights, len(self.stack.names)
        shares = self.stack.importances(weights[:n_own])
        for guest, weight in zip(self.guests.values(), weights[n_own:].tolist(), strict=True):
            for feature in (features := getattr(guest, "levels", ())):
                shares[feature] += weight / len(features)
        return shares

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "stack": self.stack,
            "recalibrations": self._recalibrations,
            "mixture": self._mixture,
            "n_taught": self._n_taught,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """The guests are the caller's to seat again."""
        model = super().from_fields(fields)
        model.stack, model.guests = fields.get("stack", Stack), {}  # type: ignore[type-abstract]
        model._recalibrations = fields.each("recalibrations", Recalibration)
        model._mixture, model._n_taught = fields.get("mixture", Mixture), fields.count("n_taught")
        return model

    def _issue(self, context: Context, staged: Staged, lead: float) -> PendingRound:
        answers = [
            guest.predict(context) if guest else (lead, None) for guest in self.guests.values()
        ]
        curves = [
            self._curve(name, forecast, staged)
            for name, (forecast, _) in zip(self.guests, answers, strict=True)
        ]
        experts = np.full((len(staged.quantiles) + len(curves), N_LEVELS), np.nan)
        experts[: len(staged.quantiles)] = staged.quantiles
        for k, curve in enumerate(curves):
            if curve is not None:
                experts[k - len(curves)] = self._recalibrations[k].quantiles(curve)
        low, high = self.stack.to_units(np.array([*self._bounds]), staged.units).tolist()
        np.minimum(np.maximum(experts, low, out=experts), high, out=experts)
        values = self.stack.from_units(self._mixture.quantiles(experts), staged.units)
        if not self._n_taught and self._bounds.is_finite:
            values = self._bounds.low + LEVELS * (self._bounds.high - self._bounds.low)
        knots = Knots(self._on_bounds(values), self._bounds, self._discrete)

        below, above, counts = self.accounts.standing(context.row)
        tails = self._tails(knots, (below, above))
        memos = [memo for _, memo in answers]
        memo = Mixed(
            staged._replace(quantiles=experts), knots.values, (below, above), curves, memos
        )
        n_labels = self.accounts.overall.n_labels
        return PendingRound(
            tails.forecast, *tails.interval(self._level), n_labels, context, memo, counts
        )

    def _on_bounds(self, values: Floats) -> Floats:
        """A quantile that only rounding keeps off a bound is on it, as the labels there are."""
        margin = 1e-12 * (values[-1] - values[0])
        values[values <= self._bounds.low + margin] = self._bounds.low
        values[values >= self._bounds.high - margin] = self._bounds.high
        return values

    def _tails(self, knots: Knots, debts: tuple[float, float]) -> KnotTails:
        return KnotTails(knots, self._n_taught, debts, self._rate)

    def _curve(self, name: str, forecast: Forecast, staged: Staged) -> Floats | None:
        quantiles = forecast if isinstance(forecast, Mapping) else {0.5: forecast}
        try:
            levels, values = (
                list(map(float, quantiles)),
                np.array([*quantiles.values()], np.float64),
            )
            if not levels or not np.isfinite(values).all():
                return None
            values = self.stack.to_units(values.clip(*self._bounds), staged.units)
            scale = max(staged.scale, 1e-9 * np.abs(values).max().item())
            return as_curve(levels, values, scale)
        except (TypeError, ValueError):
            raise ValueError(
                f"the expert {name!r} must give a number, quantiles by their levels or None, "
                f"not {forecast!r:.60}"
            ) from None

    def _weigh(self, memo: Mixed, label: float, weight: float) -> None:
        cell = (
            self._discrete.threshold(label, -math.inf),
            label,
            self._discrete.threshold(label, math.inf),
        )
        least, value, greatest = self.stack.to_units(np.array(cell), memo.staged.units).tolist()
        delay = self.accounts.overall.usual_delay
        self._mixture.update(memo.staged.quantiles, (least, value, greatest), weight, delay)
        for recalibration, curve in zip(self._recalibrations, memo.curves, strict=True):
            if curve is not None:
                recalibration.update(curve, value)
