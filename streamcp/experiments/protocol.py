"""Section 3.3 as one stream of events: play, take the snapshot, calibrate, test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.conformal import Calibration
from streamcp.conformal.calibration import exact_level
from streamcp.conformal.scores import Score, find_score
from streamcp.conformal.sets import score_set
from streamcp.data import Bounds
from streamcp.experiments.events import Calibrated, SnapshotTaken, Tested
from streamcp.game import (
    BettingFunction,
    DefensivePredictor,
    Event,
    Game,
    PolynomialBet,
    Predictor,
    Round,
    Snapshot,
)

CURVE_LABELS = np.arange(-40, 41) / 40


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a viewer needs beside the events: who plays, for how long, and in which units.

    `n_calibration` and `n_test` are 0 if the game has no betting function to take a snapshot of.
    `announces` says whether Sceptic shows one; `features` and `weights` hold names, where known.
    `stages` names labels that are evenly spaced over the bounds. `shrink` says whether a table's
    standardised features were divided by the root of their number, and is None for other Natures.

    `quantile` is the level that is forecast, or None for the mean. `parts` names the Sceptics of a
    sum. `has_intervals` says whether Predictor issues intervals, and `freezes_predictor` whether
    the prediction sets lie around its own forecasts.
    """

    nature: str
    predictor: str
    sceptic: str
    n_train: int
    n_calibration: int
    n_test: int
    announces: bool = True
    confidence_level: float = 0.9
    score: str = "stake"
    kernel: str = ""
    target: str = "y"
    bounds: Bounds = Bounds(-1, 1)  # noqa: RUF009 (it is frozen)
    features: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    capital: float = 1.0
    seed: int = 0
    stages: tuple[str, ...] = ()
    shrink: bool | None = None
    quantile: float | None = None
    parts: tuple[str, ...] = ()
    has_intervals: bool = False
    freezes_predictor: bool = False


@dataclass(frozen=True)
class _FrozenPredictor:
    """Has a Predictor play the round after the snapshot again and again. It sees no label."""

    predictor: Predictor
    snapshot: Snapshot

    def forecast(self, round: Round) -> float:
        number = self.snapshot.n_rounds + 1
        return self.predictor.forecast(round._replace(number=number, capital=self.snapshot.capital))


def is_frozen_too(predictor: object) -> bool:
    """Whether the sets must come from this Predictor, since its forecasts are not the roots of S.

    A Predictor that cannot stop learning, as a person cannot, says `can_be_frozen = False`.
    """
    is_defensive = isinstance(predictor, DefensivePredictor)
    return not is_defensive and getattr(predictor, "can_be_frozen", True)


def experiment(
    game: Game,
    n_train: int,
    n_calibration: int,
    n_test: int,
    *,
    confidence_level: float = 0.9,
    score: str | Score = "stake",
) -> Iterator[Event]:
    """Every move of h more rounds, the snapshot, m calibrations, then the tests.

    Each event is made when it is asked for. It ends early if Nature runs out, or after the h
    rounds if the game has nothing to take a snapshot of.

    A Sceptic that nobody answered knows little of the labels. So any Predictor but the defensive
    one is frozen too, and labels are scored by the line S(y) = ŷ - y through its forecast.
    """
    exact_level(confidence_level)
    measure = find_score(score)
    last = game.n_rounds + n_train
    while game.n_rounds < last:
        if (event := game.step()) is None:
            return
        yield event
    if not game.can_snapshot:
        return

    snapshot = game.snapshot()
    yield SnapshotTaken(last, snapshot)

    # Step h + 1, over and over: the snapshot takes Sceptic's seat and never learns.
    is_predictors = is_frozen_too(game.predictor)
    predictor = (
        _FrozenPredictor(game.predictor, snapshot) if is_predictors else DefensivePredictor()
    )
    frozen = Game(
        game.nature, predictor, snapshot, capital=snapshot.capital, quantile=game.quantile
    )
    frozen.n_rounds = last
    calibration = Calibration()
    threshold = calibration.threshold(confidence_level)
    for round in frozen.rounds(n_calibration + n_test):
        forecast = round.forecast
        label = round.label
        betting = PolynomialBet([forecast, -1.0]) if is_predictors else round.betting
        assert betting is not None
        strangeness = float(measure(betting, label))
        if len(calibration) < n_calibration:
            calibration.add(strangeness)
            threshold = calibration.threshold(confidence_level)
            yield Calibrated(round.number, betting, forecast, label, strangeness, threshold)
        else:
            curve: Floats = measure(betting, CURVE_LABELS)
            yield Tested(
                round.number,
                forecast,
                label,
                p_value=calibration.p_value(strangeness),
                p_values=tuple(calibration.p_value(curve).tolist()),
                intervals=score_set(measure, betting, threshold).intervals,
                covered=strangeness <= threshold,
                has_root=is_root(betting, forecast),
            )


def is_root(betting: BettingFunction, label: float) -> bool:
    """Whether S(label) is 0 up to rounding. A jump across 0 is not a root."""
    return abs(betting(label)) <= 1e-9 * max(abs(betting(-1.0)), abs(betting(1.0)), 1.0)


def bets_past_the_end(betting: BettingFunction, forecast: float) -> bool:
    """Whether the forecast is an end of the range, and S bets there on a label beyond it."""
    return abs(forecast) == 1 and betting(forecast) * forecast > 0


def split_sizes(
    n_rows: int, n_train: int | None, n_calibration: int | None
) -> tuple[int, int, int]:
    """h, m and the number of test rows. By default h is 60% of the rows, and m half the rest."""
    if n_train is None:
        n_train = n_rows * 3 // 5 if n_calibration is None else (n_rows - n_calibration) * 3 // 4
    if n_calibration is None:
        n_calibration = (n_rows - n_train) // 2
    if min(n_train, n_calibration) < 0 or n_train + n_calibration >= n_rows:
        raise ValueError(
            f"{max(n_train, 0)} training and {max(n_calibration, 0)} calibration rows leave none "
            f"to test: the table has {n_rows} labelled rows"
        )
    return n_train, n_calibration, n_rows - n_train - n_calibration
