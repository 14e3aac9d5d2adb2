"""Every Nature against every Predictor against every Sceptic, over several seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from streamcp.data import Examples
from streamcp.experiments import catalog
from streamcp.experiments.accuracy import BinnedCalibration, IntervalRecord
from streamcp.experiments.catalog import Choice
from streamcp.experiments.parallel import Progress, run_tasks
from streamcp.experiments.reliability import Reliability
from streamcp.experiments.standings import GameOutcome, Pairing, Tournament, with_regrets
from streamcp.experiments.verdict import GameVerdict
from streamcp.game import Game
from streamcp.game.referee import read_level
from streamcp.kernels import Kernel, Poly

CURVE_POINTS = 200


def tournament(
    natures: Sequence[Choice] | Mapping[str, Choice | Examples],
    predictors: Sequence[Choice] | Mapping[str, Choice],
    sceptics: Sequence[Choice] | Mapping[str, Choice],
    *,
    n_rounds: int = 500,
    n_seeds: int = 5,
    seed: int = 0,
    kernel: Kernel | None = None,
    quantile: float | None = None,
    keep_order: bool = False,
    shrink: bool = True,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tournament:
    """Play every pairing once for each seed. The result does not depend on where it runs.

    >>> result = tournament(["adversary"], ["defensive"], ["step", "ramp"], n_rounds=50, n_seeds=1)
    >>> [(row.sceptic, round(row.capital)) for row in result.standings()]
    [('step', 51), ('ramp', 1)]

    Args:
        natures: built-in names, `module:Class` paths or classes; or a mapping from your own names
            to those, to functions that make a player, or to `Examples`. A class or function is
            given `seed` and `kernel` if it has such parameters.
        predictors: likewise. A river regressor or classifier may play.
        sceptics: likewise. Names add up, as in `kernel+kelly`.
        n_rounds: the length of a game, unless Nature runs out first.
        n_seeds: games for each pairing, with seeds from `seed` upwards.
        kernel: for the players that use one; by default Poly(1, 3).
        quantile: a level, to forecast that quantile of the label instead of its mean.
        keep_order: play tables in their own order, instead of shuffled by the seed.
        shrink: divide a table's standardised features by the root of their number.
        jobs: how many local cores to use; -1 for all.
        scheduler: the address of a Dask scheduler, whose workers must have streamcp installed.
        progress: called with the number of games ended and the number in all.
    """
    if n_rounds < 1 or n_seeds < 1:
        raise ValueError("a tournament needs at least one round and one seed")
    if seed < 0:
        raise ValueError(f"a seed must not be negative, but is {seed}")
    entrants = (
        _named(natures, catalog.NATURES, "Nature"),
        _named(predictors, catalog.PREDICTORS, "Predictor"),
        _named(sceptics, catalog.SCEPTICS, "Sceptic"),
    )
    kernel = kernel or Poly(1, 3)
    quantile = read_level(quantile, "quantile")
    play = partial(
        _play,
        n_rounds=n_rounds,
        kernel=kernel,
        quantile=quantile,
        keep_order=keep_order,
        shrink=shrink,
    )
    tasks = [
        partial(play, GameOutcome(Pairing(*names), game_seed), *map(dict.get, entrants, names))
        for *names, game_seed in product(*entrants, range(seed, seed + n_seeds))
    ]
    outcomes = run_tasks(tasks, jobs=jobs, scheduler=scheduler, progress=progress)
    return Tournament(with_regrets(outcomes), quantile)


def _named(choices: Iterable[Any], built_in: Mapping[str, Choice], role: str) -> dict[Any, Any]:
    """The choices by name. A misspelt one is refused here, before any game is played."""
    if not isinstance(choices, Mapping):
        named: dict[str, Any] = {}
        for choice in [choices] if isinstance(choices, str) else choices:
            name = getattr(choice, "__name__", str(choice))
            if named.setdefault(name, choice) != choice:
                raise ValueError(f"two {role}s are called {name!r}: name them in a dict")
        choices = named
    if not choices:
        raise ValueError(f"a tournament needs at least one {role}")
    for choice in choices.values():
        if not isinstance(choice, Examples):
            for term in catalog.terms_of(choice) if role == "Sceptic" else [choice]:
                catalog.find_factory(term, built_in, role)
    return dict(choices)


def _play(
    blank: GameOutcome,
    nature: Choice | Examples,
    predictor: Choice,
    sceptic: Choice,
    *,
    n_rounds: int,
    kernel: Kernel,
    quantile: float | None,
    keep_order: bool,
    shrink: bool,
) -> GameOutcome:
    seed = blank.seed
    stride = -(-n_rounds // CURVE_POINTS)
    try:
        source = catalog.make_source(nature, n_rounds=n_rounds, seed=seed)
        world = catalog.make_world(
            source, n_train=n_rounds, seed=seed, keep_order=keep_order, shrink=shrink
        )
        players = catalog.make_players(predictor, sceptic, kernel=kernel, seed=seed)
        game = Game(world.nature, *players, quantile=quantile)
        total_loss = 0.0
        curve = {0: game.capital}
        verdict = GameVerdict.opening(game.capital)
        reliability = Reliability.opening(quantile)
        calibration = BinnedCalibration()
        intervals = IntervalRecord()
        for round in game.rounds(n_rounds):
            verdict = verdict if verdict.overdrawn_in else verdict.after(round)
            reliability = reliability.after(round.forecast, round.label)
            calibration = calibration.after(round)
            total_loss += round.loss
            if round.interval is not None:
                intervals = intervals.after(round.interval, round.label)
            if round.number % stride == 0:
                curve[round.number] = round.capital
        if not game.n_rounds:
            raise ValueError("Nature had no object to show")
    except (Exception, SystemExit) as error:
        # Whatever one player does, the other games keep their results.
        return replace(blank, error=f"{type(error).__name__}: {error}")
    curve[game.n_rounds] = game.capital
    return replace(
        blank,
        n_rounds=game.n_rounds,
        loss=total_loss / game.n_rounds,
        capital=game.capital,
        curve=tuple(curve.items()),
        is_solvent=not verdict.overdrawn_in,
        shrink=world.shrink,
        reliability=reliability,
        calibration_error=calibration.error,
        coverage=intervals.coverage,
    )
