"""All that is on show after one event, in a space that does not grow with the game."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamcp.data.cells import Cells
from streamcp.experiments import Calibrated, Setup, SnapshotTaken, Tested
from streamcp.experiments.tally import Tally
from streamcp.game import (
    Announcement,
    Event,
    ForecastMove,
    LabelMove,
    ObjectMove,
    Round,
    Settlement,
    StakeMove,
)
from streamcp.terminal.trace import Trace

N_RECENT = 60


class Traces(NamedTuple):
    """The course of each figure over the rounds of play. One that the game lacks stays empty.

    Attributes:
        capitals: those of a sum's Sceptics.
        loss, baseline_loss: the recent ones.
        above, at_or_above: the share of the labels so far that were so, against their forecast.
        coverage, debts: of Predictor's own intervals. The debts are those below and above.
    """

    capital: Trace
    capitals: tuple[Trace, ...]
    loss: Trace = Trace()
    baseline_loss: Trace = Trace()
    above: Trace = Trace()
    at_or_above: Trace = Trace()
    coverage: Trace = Trace()
    debts: tuple[Trace, ...] = (Trace(), Trace())

    @classmethod
    def opening(cls, tally: Tally) -> Traces:
        return cls(Trace().then(tally.capital), tuple(map(Trace().then, tally.capitals)))

    def after(self, tally: Tally, quantile: float | None) -> Traces:
        accuracy = tally.accuracy
        traces = self._replace(
            capital=self.capital.then(tally.capital),
            capitals=tuple(map(Trace.then, self.capitals, tally.capitals)),
            loss=self.loss.then(accuracy.loss.recent),
            baseline_loss=self.baseline_loss.then(accuracy.baseline_loss.recent),
        )
        if quantile is not None:
            n_reached = accuracy.n_above + accuracy.n_tied
            traces = traces._replace(
                above=self.above.then(accuracy.n_above / tally.n_rounds),
                at_or_above=self.at_or_above.then(n_reached / tally.n_rounds),
            )
        if tally.intervals.coverage is not None:
            traces = traces._replace(coverage=self.coverage.then(tally.intervals.coverage))
        if tally.debts is not None:
            traces = traces._replace(debts=tuple(map(Trace.then, self.debts, tally.debts)))
        return traces


class GameScene(NamedTuple):
    """What is on show after an event. `after(event)` gives the next scene and leaves this one.

    Attributes:
        event: the last one; None before the first move.
        round: the moves of the round in play, or of the last one.
        settlement: of the last ended round.
        recent: the last events that ended a round or an example in this phase, newest first.
        rows: the table's, before scaling, in the order of play. A transcript has none.
    """

    setup: Setup
    tally: Tally
    traces: Traces
    event: Event | None = None
    round: Round = Round(0, np.empty(0))
    settlement: Settlement | None = None
    scores: Trace = Trace()
    coverages: Trace = Trace()
    recent: tuple[Event, ...] = ()
    rows: Sequence[Cells] = ()

    @classmethod
    def opening(cls, setup: Setup, rows: Sequence[Cells] = ()) -> GameScene:
        tally = Tally.opening(setup)
        return cls(setup, tally, Traces.opening(tally), rows=rows)

    def after(self, event: Event) -> GameScene:
        tally = self.tally.after(event)
        quantile = self.setup.quantile
        scene = self._replace(event=event, tally=tally)
        match event:
            case ObjectMove():
                round = Round(event.number, event.x, tally.capital, quantile=quantile)
                return scene._replace(round=round)
            case Announcement():
                return scene._replace(round=self.round._replace(betting=event.betting))
            case ForecastMove():
                round = self.round._replace(forecast=event.forecast, interval=event.interval)
                return scene._replace(round=round)
            case StakeMove():
                return scene._replace(round=self.round._replace(stake=event.stake))
            case LabelMove():
                return scene._replace(round=self.round._replace(label=event.label))
            case Settlement():
                scene = scene._replace(settlement=event, traces=self.traces.after(tally, quantile))
            case Calibrated():
                scene = scene._replace(scores=self.scores.then(event.score))
            case Tested():
                scene = scene._replace(coverages=self.coverages.then(tally.coverage or 0.0))
            case _:
                return scene
        earlier = self.recent if self.recent and type(self.recent[0]) is type(event) else ()
        return scene._replace(recent=(event, *earlier[: N_RECENT - 1]))

    @property
    def ended_rounds(self) -> list[Round]:
        """The latest, newest first."""
        return [event.round for event in self.recent if isinstance(event, Settlement)]

    @property
    def is_frozen(self) -> bool:
        """Whether the snapshot has been taken."""
        return isinstance(self.event, SnapshotTaken | Calibrated | Tested)

    @property
    def ends_round(self) -> bool:
        return self.is_frozen or isinstance(self.event, Settlement)

    @property
    def is_landmark(self) -> bool:
        return isinstance(self.event, SnapshotTaken)
