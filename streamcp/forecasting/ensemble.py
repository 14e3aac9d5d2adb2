"""The row-by-row model with several experts: our own stack and any outside ones, in one mixture."""

from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, widened
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.outside import ask_for_row
from streamcp.forecasting.experts.row_stack import RowStack, StackMemo
from streamcp.forecasting.forecaster import ONE_BUCKET, Forecaster, Mixing
from streamcp.forecasting.rounds import PendingRound
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.errors import MAX_ERROR
from streamcp.uncertainty.knots import MEDIAN
from streamcp.uncertainty.recalibration import as_curves, normal_scores

_AROUND_A_POINT = np.array([-1.0, 1.0])


class EnsembleMemo(NamedTuple):
    """What the ensemble needs back with a label.

    Attributes:
        experts: a row of quantiles for each expert, with NaN for one that sat out.
        debts: those that the round's interval answered for.
        curves: for each outside expert that gave a forecast, its normal scores and its labels.
        memos: each outside expert's own.
    """

    experts: Floats
    stack: StackMemo
    debts: Floats
    curves: list[Floats | None]
    memos: list[Any]

    def to_fields(self) -> Written:
        return self._asdict()

    @classmethod
    def from_fields(cls, fields: Fields) -> "EnsembleMemo":
        return cls(
            fields.array("experts", None, N_LEVELS),
            fields.get("stack", StackMemo),
            fields.array("debts", 1, 2),
            fields.get("curves", list),
            fields.get("memos", list),
        )


class Ensemble(Mixing, Forecaster):
    """Plays one row at a time, in the label's own units."""

    stack: RowStack

    def predict(self, context: Context, opening: bool) -> PendingRound:
        experts, stack_memo = self.stack.predict(context)
        curves: list[Floats | None] = []
        memos = []
        if self.outside:
            n_stacked = len(experts)
            experts = widened(experts, (n_stacked + len(self.outside), N_LEVELS))
            for k, (name, expert) in enumerate(self.outside.items()):
                levels, values, memo = ask_for_row(name, expert, context, opening)
                curve = self._curve(levels, values, stack_memo.scale) if levels else None
                curves.append(curve)
                memos.append(memo)
                if curve is not None:
                    experts[n_stacked + k] = self._recalibrations[k].quantiles(curve[1:], curve[0])
        experts = np.minimum(np.maximum(experts, self._bounds.low), self._bounds.high)

        below, above, counts = self.accounts.standing(context.row)
        mixed = self._mixture.quantiles(experts[np.newaxis], ONE_BUCKET)
        knots = self._defended(mixed, ONE_BUCKET)
        said = self._predictions(knots, np.array([[below, above]]))
        ((lower, upper),) = said.interval(self._level).tolist()
        n_labels = self.accounts.overall.n_labels
        kept = EnsembleMemo(experts, stack_memo, said.debts, curves, memos)
        return PendingRound(
            knots.item(MEDIAN), lower, upper, n_labels, context, kept, counts, knots
        )

    def update(self, issued: PendingRound, context: Context, label: float) -> None:
        memo: EnsembleMemo = issued.memo
        if self.outside:
            self.stack.keys.read(context)
        # The outside experts go first, since only their code may raise.
        for expert, expert_memo in zip(self.outside.values(), memo.memos, strict=True):
            expert.update(context, expert_memo, label)
        self._settle(issued, context, label)
        delay = self.accounts.overall.usual_delay
        labels = np.array([label])
        if context.weight:
            self._n_taught += 1
            weights = np.array([context.weight])
            self._mixture.update(memo.experts[np.newaxis], ONE_BUCKET, labels, weights, delay)
            for recalibration, curve in zip(self._recalibrations, memo.curves, strict=True):
                if curve is not None:
                    recalibration.update(curve[1:], labels, curve[0])
        self.stack.update(context, memo.stack, label, delay)

    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        return min(abs(label - issued.forecast), MAX_ERROR), self.stack.linear.errors.resolution

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return [
            self._predictions(p.knots, p.memo.debts).with_ends(0, p.lower, p.upper)
            for p in issued
            if p.knots is not None
        ]

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        ensemble = super().from_fields(fields)
        ensemble.stack = fields.get("stack", RowStack)
        return ensemble

    def _curve(self, levels: list[float], values: Floats, scale: float) -> Floats:
        values = np.sort(values.clip(*self._bounds))
        scores = _AROUND_A_POINT if len(levels) == 1 else normal_scores(sorted(levels))
        return np.vstack([scores, as_curves(values[np.newaxis], scores, np.array([scale]))])
