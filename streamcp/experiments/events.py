"""What happens after the game's own rounds. Labels are in [-1, 1], as in the game's events."""

from dataclasses import dataclass

from streamcp.game import BettingFunction, Event, Snapshot


@dataclass(frozen=True, slots=True)
class SnapshotTaken(Event):
    """The game is frozen after round `number`. A transcript does not keep the snapshot itself."""

    snapshot: Snapshot | None = None


@dataclass(frozen=True, slots=True)
class Calibrated(Event):
    """An example is scored from the snapshot. `threshold` is the largest score now in a set."""

    betting: BettingFunction
    forecast: float
    label: float
    score: float
    threshold: float


@dataclass(frozen=True, slots=True)
class Tested(Event):
    """An example gets its prediction set, and then shows its label.

    `p_values` is the paper's Figure 1, on evenly spaced labels from -1 to 1; `p_value` is that
    of the true label; `has_root` says whether S had a root.
    """

    __test__ = False  # pytest would take the name for a class of tests.

    forecast: float
    label: float
    p_value: float
    p_values: tuple[float, ...]
    intervals: tuple[tuple[float, float], ...]
    covered: bool
    has_root: bool
