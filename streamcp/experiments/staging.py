"""From a choice of players and sizes to an experiment that is ready to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from streamcp.conformal.calibration import exact_level
from streamcp.data import Bounds, Examples
from streamcp.data.cells import Cells
from streamcp.data.stages import STAGE_NAMES
from streamcp.experiments import catalog
from streamcp.experiments.catalog import Choice
from streamcp.experiments.events import SnapshotTaken
from streamcp.experiments.protocol import Setup, experiment, split_sizes
from streamcp.game import Event, Game, ReplayNature
from streamcp.kernels import Kernel

# These are the numbers of training, calibration and test rounds for a Nature of unknown length.
N_TRAIN, N_CALIBRATION, N_TEST = 500, 100, 100


@dataclass(frozen=True)
class Performance(Iterator[Event]):
    """An experiment's events, and the table's rows as they were before scaling, one a round."""

    events: Iterator[Event]
    rows: Sequence[Cells]

    def __next__(self) -> Event:
        return next(self.events)


def stage(
    nature: tuple[str, Choice | Examples],
    predictor: tuple[str, Choice],
    sceptic: tuple[str, Choice],
    *,
    kernel: Kernel,
    n_train: int | None = None,
    n_calibration: int | None = None,
    n_test: int | None = None,
    confidence_level: float = 0.9,
    score: str = "stake",
    target: str = "y",
    bounds: Bounds | None = None,
    stages: Sequence[str] = (),
    keep_order: bool = False,
    shrink: bool = True,
    seed: int = 0,
) -> tuple[Setup, Performance]:
    """An experiment's description and its events, none made yet. A player is (name, choice).

    A table is split by `split_sizes`, or played to its end if there is no snapshot to take or
    `n_test` is 0.
    """
    exact_level(confidence_level)
    players = catalog.make_players(predictor[1], sceptic[1], kernel=kernel, seed=seed)
    can_snapshot = Game(ReplayNature(()), *players).can_snapshot
    source = catalog.make_source(nature[1], n_rounds=n_train or N_TRAIN, seed=seed, bounds=bounds)

    if not can_snapshot or n_test == 0:
        if n_calibration or n_test:
            raise ValueError(
                "there is nothing to calibrate or test without a betting function: "
                "choose a Sceptic that announces one, or the defensive Predictor"
            )
        n_rows = len(source) if isinstance(source, Examples) else n_train or N_TRAIN
        h, m, n_left = min(n_train or n_rows, n_rows), 0, 0
    elif isinstance(source, Examples):
        h, m, n_left = split_sizes(len(source), n_train, n_calibration)
    else:
        h = n_train or N_TRAIN
        m = N_CALIBRATION if n_calibration is None else n_calibration
        n_left = n_test or N_TEST

    world = catalog.make_world(source, n_train=h, seed=seed, keep_order=keep_order, shrink=shrink)
    if not shrink and world.shrink is None:
        raise ValueError(f"only a table's features are scaled, and {nature[0]} plays its own")
    if bounds not in (None, world.bounds):
        raise ValueError(f"the labels of {nature[0]} have their own bounds, {world.bounds}")
    game = Game(world.nature, *players)
    bettors: tuple[Any, Any] = game.sceptic, getattr(game.predictor, "against", None)
    is_cohort = isinstance(nature[1], str) and nature[1].lower() == "cohort"
    setup = Setup(
        nature=nature[0],
        predictor=predictor[0],
        sceptic=sceptic[0],
        n_train=h,
        n_calibration=m,
        n_test=min(n_test or n_left, n_left),
        announces=hasattr(game.sceptic, "announce"),
        confidence_level=confidence_level,
        score=score,
        kernel=next((repr(each.kernel) for each in bettors if hasattr(each, "kernel")), ""),
        target=target,
        bounds=world.bounds,
        features=world.features,
        weights=_weight_names(bettors, world.features),
        seed=seed,
        stages=STAGE_NAMES if is_cohort else tuple(stages),
        shrink=world.shrink,
    )
    events = experiment(game, h, m, setup.n_test, confidence_level=confidence_level, score=score)
    if not setup.n_test:
        events = takewhile(lambda event: not isinstance(event, SnapshotTaken), events)
    return setup, Performance(events, world.rows)


def _weight_names(bettors: tuple[Any, Any], features: tuple[str, ...]) -> tuple[str, ...]:
    """The names of the weights that the game's settlements will carry, if their owner has any."""
    owner: Any = next((each for each in bettors if hasattr(each, "weights")), None)
    return tuple(owner.weight_names(features)) if hasattr(owner, "weight_names") else ()
