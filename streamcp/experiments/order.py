"""The order in which an experiment's events come, to check a record of them."""

from streamcp.experiments.events import Calibrated, SnapshotTaken, Tested
from streamcp.experiments.protocol import Setup
from streamcp.game import (
    Announcement,
    Event,
    ForecastMove,
    LabelMove,
    ObjectMove,
    Settlement,
    StakeMove,
)

# For each kind of event, these are the kinds that may come straight before it.
_AFTER: dict[type[Event], tuple[type[Event], ...]] = {
    ObjectMove: (Settlement,),
    Announcement: (ObjectMove,),
    ForecastMove: (ObjectMove, Announcement),
    StakeMove: (ForecastMove,),
    LabelMove: (StakeMove,),
    Settlement: (LabelMove,),
    SnapshotTaken: (Settlement,),
    Calibrated: (SnapshotTaken, Calibrated),
    Tested: (SnapshotTaken, Calibrated, Tested),
}


class EventOrder:
    """The first round may have any number, since a game can go on from a snapshot."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._first = 1
        self._last: Event | None = None
        self._before_forecast: type[Event] | None = None  # It is the same in every round.

    @property
    def is_complete(self) -> bool:
        """Whether there were as many rounds as the setup says."""
        setup = self._setup
        last = self._last
        n_rounds = setup.n_train + setup.n_calibration + setup.n_test
        is_whole = isinstance(last, Settlement | SnapshotTaken | Calibrated | Tested)
        return last is not None and is_whole and last.number - self._first + 1 >= n_rounds

    def admits(self, event: Event | None) -> bool:
        """Take the next event, or None for the end."""
        last = self._last
        kind = type(event)
        if event is None or isinstance(event, SnapshotTaken):
            has_lost_its_start = last and self._first > 1 and last.number == self._setup.n_train
            if event is None or has_lost_its_start:
                return not has_lost_its_start
        self._last = event
        if last is None:
            self._first = event.number + (kind is SnapshotTaken)
            return kind in (ObjectMove, SnapshotTaken)
        if kind is ForecastMove:
            self._before_forecast = self._before_forecast or type(last)
            if type(last) is not self._before_forecast:
                return False
        is_next_round = kind in (ObjectMove, Calibrated, Tested)
        return type(last) in _AFTER[type(event)] and event.number == last.number + is_next_round
