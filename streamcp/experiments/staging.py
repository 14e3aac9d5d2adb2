"""From a choice of players and sizes to an experiment that is ready to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from streamcp.conformal.calibration import exact_level
from streamcp.data import Bounds, Examples
from streamcp.data.cells import Cells
from streamcp.data.stages import STAGE_NAMES
from streamcp.experiments import catalog
from streamcp.experiments.catalog import Choice
from streamcp.experiments.events import SnapshotTaken
from streamcp.experiments.protocol import Setup, experiment, is_frozen_too, split_sizes
from streamcp.game import Event, Game, ReplayNature
from streamcp.game.sums import parts_of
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
    score: str | None = None,
    quantile: float | None = None,
    target: str = "y",
    bounds: Bounds | None = None,
    stages: Sequence[str] = (),
    keep_order: bool = False,
    shrink: bool = True,
    seed: int = 0,
) -> tuple[Setup, Performance]:
    """An experiment's description and its events, none made yet. A player is (name, choice).

    A table is split by `split_sizes`, or played to its end if there is no snapshot to take or
    `n_test` is 0. A Predictor that issues intervals needs no snapshot, and gets one only if
    `n_calibration` or `n_test` is given.
    """
    exact_level(confidence_level)
    players = catalog.make_players(
        predictor[1], sceptic[1], kernel=kernel, seed=seed, confidence_level=confidence_level
    )
    trial = Game(ReplayNature(()), *players, quantile=quantile)
    if trial.has_intervals:
        confidence_level = getattr(trial.predictor, "confidence_level", confidence_level)
    has_own_sets = trial.has_intervals and not (n_calibration or n_test)
    source = catalog.make_source(nature[1], n_rounds=n_train or N_TRAIN, seed=seed, bounds=bounds)

    if not trial.can_snapshot or has_own_sets or n_test == 0:
        if n_calibration or n_test:
            raise ValueError(
                "there is nothing to calibrate or test without a betting function: "
                "choose a Sceptic that announces one, or the defensive Predictor"
            )
        n_rows = len(source) if isinstance(source, Examples) else n_train or N_TRAIN
        h = min(n_train or n_rows, n_rows)
        m = 0
        n_left = 0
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
    game = Game(world.nature, *players, quantile=quantile)
    bettors = parts_of(game.sceptic) + parts_of(getattr(game.predictor, "against", None))
    freezes_predictor = n_left > 0 and is_frozen_too(game.predictor)
    score = score or _usual_score(game.quantile, freezes_predictor)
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
        weights=tuple(game.weight_names(world.features)),
        seed=seed,
        stages=STAGE_NAMES if is_cohort else tuple(stages),
        shrink=world.shrink,
        quantile=game.quantile,
        parts=_part_names(sceptic[0], game),
        has_intervals=game.has_intervals,
        freezes_predictor=freezes_predictor,
    )
    events = experiment(game, h, m, setup.n_test, confidence_level=confidence_level, score=score)
    if not setup.n_test:
        events = takewhile(lambda event: not isinstance(event, SnapshotTaken), events)
    return setup, Performance(events, world.rows)


def _usual_score(quantile: float | None, freezes_predictor: bool) -> str:
    """A quantile is a limit on one side, so its sets have one end too."""
    if quantile is not None:
        return "above" if quantile >= 0.5 else "below"
    return "residual" if freezes_predictor else "stake"


def _part_names(name: str, game: Game) -> tuple[str, ...]:
    """The names of a sum's Sceptics, as they were typed or else as their classes have them."""
    if not game.capitals:
        return ()
    typed = tuple(map(str, catalog.terms_of(name)))
    classes = tuple(type(part).__name__ for part in parts_of(game.sceptic))
    return typed if len(typed) == len(classes) else classes
