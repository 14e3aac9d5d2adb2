"""Whole experiments: play-snapshot-calibrate-test as events, and tournaments."""

from streamcp.experiments.checks import check_kernel, check_player
from streamcp.experiments.events import Calibrated, SnapshotTaken, Tested
from streamcp.experiments.protocol import Setup, experiment
from streamcp.experiments.tournaments import Outcome, Standing, Tournament, tournament

__all__ = [
    "Calibrated",
    "Outcome",
    "Setup",
    "SnapshotTaken",
    "Standing",
    "Tested",
    "Tournament",
    "check_kernel",
    "check_player",
    "experiment",
    "tournament",
]
