"""Checkers for users' players and kernels. Each raises AssertionError with the rule that broke."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from streamcp.game import (
    AdversarialNature,
    ConstantSceptic,
    DefensivePredictor,
    Game,
    IllegalMove,
    KernelSceptic,
    MeanPredictor,
    Round,
    SyntheticNature,
)
from streamcp.game.betting import GRID
from streamcp.kernels import Kernel
from streamcp.kernels.kernel import Pairs


def check_player(
    make: Callable[[], Any], *, n_rounds: int = 30, width: int = 4, quantile: float | None = None
) -> None:
    """Try a Nature, a Predictor or a Sceptic against a calm opponent and a hostile one.

    Its moves must be legal; two fresh players must play alike; it must pickle, and its copy go on
    as it does; and announcing must not change what it announces, or a snapshot would drift.

    >>> check_player(MeanPredictor)

    Args:
        make: the player's class, or a function that returns a fresh player.
        quantile: try it in the game of this quantile, instead of that of the mean.
    """
    if not callable(make):
        raise TypeError("give the player's class, or a function that returns a fresh player")
    for hostile in (False, True):
        game, twin = (Game(*_seat(make(), hostile, width), quantile=quantile) for _ in range(2))
        try:
            rounds = game.play(n_rounds)
        except IllegalMove as error:
            raise AssertionError(str(error)) from error
        _require(bool(rounds), "Nature must show at least one object")
        _require(
            _moves(rounds) == _moves(twin.play(n_rounds)),
            "two fresh players must play alike: take randomness from a seed, and share no state",
        )
        try:
            copied = pickle.loads(pickle.dumps((game.nature, game.predictor, game.sceptic)))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise AssertionError(f"a player must pickle: {error}") from error
        branch = Game(*copied, capital=game.capital, quantile=quantile)
        branch.n_rounds = game.n_rounds
        branch.capitals = game.capitals
        _require(_moves(branch.play(5)) == _moves(game.play(5)), "a copy must go on alike")
        if hasattr(game.sceptic, "announce"):
            round = Round(game.n_rounds + 1, rounds[-1].x, game.capital, quantile=quantile)
            first, second = ([*map(game.sceptic.announce(round), GRID[::20])] for _ in range(2))
            _require(first == second, "announce must change nothing: learn in observe")


def check_kernel(kernel: Kernel, *, width: int = 3, seed: int = 0) -> None:
    """Probe that a kernel is finite, symmetric, positive semi-definite and continuous in y.

    Its explicit form, if it has one, must give the betting function that its history gives. The
    points are random, so passing is evidence and not proof.
    """
    generator = np.random.default_rng(seed)
    objects = generator.normal(0, width**-0.5, (24, width))
    points = Pairs(objects, np.append(generator.uniform(-1, 1, 21), [-1, 0, 1]))
    gram = kernel.gram(points, points)
    _require(bool(np.isfinite(gram).all()), "a kernel must be finite")
    tolerance = 1e-8 * np.abs(gram).max()
    _require(np.abs(gram - gram.T).max() <= tolerance, "a kernel must be symmetric")
    _require(np.linalg.eigvalsh(gram)[0] >= -tolerance, "a kernel must be positive semi-definite")

    def largest_step(n_labels: int) -> float:
        line = Pairs(np.tile(objects[0], (n_labels, 1)), np.linspace(-1, 1, n_labels))
        return float(np.abs(np.diff(kernel.gram(line, points), axis=0)).max())

    shrinks = largest_step(1001) <= 0.9 * largest_step(101) + tolerance
    _require(shrinks, "a kernel must be continuous in y")

    automatic = KernelSceptic(kernel)
    history = KernelSceptic(kernel, explicit=False)
    residuals = []
    for round in Game(SyntheticNature(width=width), DefensivePredictor(), automatic).play(20):
        history.observe(round)
        residuals.append((round.x, round.forecast, round.residual))
    x, forecasts, weights = map(np.array, zip(*residuals, strict=True))
    expected = kernel.gram(points, Pairs(x, forecasts)) @ weights
    for sceptic in (automatic, history):
        stakes = [sceptic.announce(Round(0, x))(y) for x, y in zip(*points, strict=True)]
        agree = np.abs(stakes - expected).max() <= 100 * tolerance
        _require(agree, "a kernel's expansion and powers of y must agree with its Gram matrix")


def _seat(player: Any, hostile: bool, width: int) -> tuple[Any, Any, Any]:
    """A Nature, a Predictor and a Sceptic, of which the player is one."""
    nature = AdversarialNature(width=width) if hostile else SyntheticNature(width=width)
    if hasattr(player, "next_object"):
        return player, MeanPredictor(), ConstantSceptic(-1.0 if hostile else 1.0)
    if hasattr(player, "forecast"):
        return nature, player, KernelSceptic()
    is_sceptic = hasattr(player, "announce") or hasattr(player, "stake")
    _require(is_sceptic, "a player needs next_object, forecast, stake or announce")
    defends = hostile and hasattr(player, "announce")
    return nature, DefensivePredictor() if defends else MeanPredictor(), player


def _moves(rounds: list[Round]) -> list[tuple[Any, ...]]:
    return [(round.x.tolist(), round.forecast, round.stake, round.label) for round in rounds]


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
