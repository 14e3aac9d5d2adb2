"""Whole experiments: play-snapshot-calibrate-test as events, tournaments, and the study."""

from streamcp.experiments.checks import check_kernel, check_player
from streamcp.experiments.events import Calibrated, SnapshotTaken, Tested
from streamcp.experiments.protocol import Setup, experiment
from streamcp.experiments.standings import GameOutcome, Standing, Tournament
from streamcp.experiments.study.results import Study
from streamcp.experiments.study.run import study
from streamcp.experiments.study.tasks import Task
from streamcp.experiments.tournaments import tournament

__all__ = [
    "Calibrated",
    "GameOutcome",
    "Setup",
    "SnapshotTaken",
    "Standing",
    "Study",
    "Task",
    "Tested",
    "Tournament",
    "check_kernel",
    "check_player",
    "experiment",
    "study",
    "tournament",
]
