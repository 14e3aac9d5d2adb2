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

N_RECENT = 40


class Scene(NamedTuple):
    """What is on show after an event. `after(event)` gives the next scene and leaves this one.

    Stepping back is therefore just showing an earlier scene.

    Attributes:
        event: the last one; None before the first move.
        round: the moves of the round in play, or of the last one.
        settlement: of the last ended round.
        recent: the last events that ended a round or an example in this phase, newest first.
        rows: the table's, before scaling, in the order of play. A transcript has none.
    """

    setup: Setup
    tally: Tally
    capitals: Trace
    event: Event | None = None
    round: Round = Round(0, np.empty(0))
    settlement: Settlement | None = None
    scores: Trace = Trace()
    coverages: Trace = Trace()
    recent: tuple[Event, ...] = ()
    rows: Sequence[Cells] = ()

    @classmethod
    def opening(cls, setup: Setup, rows: Sequence[Cells] = ()) -> Scene:
        return cls(setup, Tally(setup.capital), Trace().then(setup.capital), rows=rows)

    def after(self, event: Event) -> Scene:
        scene = self._replace(event=event, tally=self.tally.after(event))
        match event:
            case ObjectMove():
                return scene._replace(round=Round(event.number, event.x, self.tally.capital))
            case Announcement():
                return scene._replace(round=self.round._replace(betting=event.betting))
            case ForecastMove():
                return scene._replace(round=self.round._replace(forecast=event.forecast))
            case StakeMove():
                return scene._replace(round=self.round._replace(stake=event.stake))
            case LabelMove():
                return scene._replace(round=self.round._replace(label=event.label))
            case Settlement():
                scene = scene._replace(settlement=event, capitals=self.capitals.then(event.capital))
            case Calibrated():
                scene = scene._replace(scores=self.scores.then(event.score))
            case Tested():
                scene = scene._replace(coverages=self.coverages.then(scene.tally.coverage or 0.0))
            case _:
                return scene
        earlier = self.recent if self.recent and type(self.recent[0]) is type(event) else ()
        return scene._replace(recent=(event, *earlier[: N_RECENT - 1]))

    @property
    def is_frozen(self) -> bool:
        """Whether the snapshot has been taken."""
        return isinstance(self.event, SnapshotTaken | Calibrated | Tested)

    @property
    def ends_round(self) -> bool:
        return self.is_frozen or isinstance(self.event, Settlement)
