"""One small object of each kind that can be saved, and what it does next.

`python -m tests.files.specimens FOLDER` saves them all, for the tests of a new format version.
"""

import datetime as dt
import json
import sys
from pathlib import Path

import numpy as np

from streamcp.conformal import InductiveConformal
from streamcp.files import save
from streamcp.game import (
    DefensivePredictor,
    Game,
    KernelSceptic,
    NewtonSceptic,
    ReplayNature,
    Snapshot,
    StarSceptic,
    StepSceptic,
)
from streamcp.kernels import Fourier, Gaussian, Linear, Poly, Polynomial
from streamcp.online import (
    AdaptiveConformalRegressor,
    DefensiveRegressor,
    ExchangeabilityAlarm,
    InductiveConformalRegressor,
)

# No random generator, so that the same rows can be made for as long as the saved files are kept.
X = np.array([[np.sin(1.7 * i), np.cos(2.9 * i)] for i in range(100)])
Y = 0.6 * X[:, 0] + 0.2 * np.sin(11.3 * np.arange(100))
ROWS = [
    ({"a": a, "b": b if i % 5 else None, "form": "xy"[i % 3 > 0]}, 10 + 10 * y)
    for i, ((a, b), y) in enumerate(zip(X.tolist(), Y.tolist(), strict=True))
]
OPEN_IDS = [None, 7, "row", (1, dt.date(2024, 2, 29))]


def snapshot(sceptic):
    game = Game(ReplayNature(X, Y), DefensivePredictor(), sceptic)
    game.play(20)
    return game.snapshot()


def with_rounds_open(model):
    for x, y in ROWS[:50]:
        model.learn_one(x, y)
    for (x, _), id in zip(ROWS[50:], OPEN_IDS, strict=False):
        model.predict_one(x, id=id)
    return model


def alarm():
    alarm = ExchangeabilityAlarm(threshold=50, seed=3)
    for score in Y[:50]:
        alarm.update_score(score)
    return alarm


def defensive(sceptic):
    return DefensiveRegressor((0, 20), sceptic=sceptic)


def inductive(**options):
    return InductiveConformalRegressor((0, 20), n_train=20, **options)


SPECIMENS = {
    "snapshot": lambda: snapshot(KernelSceptic(Poly(1, 3))),
    "star": lambda: snapshot(StarSceptic(Linear() + 2 * Gaussian(on="x") * Polynomial(2, on="y"))),
    "newton": lambda: snapshot(NewtonSceptic(Linear() + Fourier(on="x", n_features=4))),
    "step": lambda: snapshot(StepSceptic(ramp=0.1)),
    "conformal": lambda: InductiveConformal(SPECIMENS["snapshot"](), X[20:50], Y[20:50]),
    "alarm": alarm,
    "gaussian": lambda: with_rounds_open(defensive(KernelSceptic(Gaussian()))),
    "adaptive": lambda: with_rounds_open(AdaptiveConformalRegressor((0, 20), group_by="form")),
    "inductive": lambda: with_rounds_open(inductive(n_calibration=None)),
    "paper": lambda: with_rounds_open(inductive(regressor=defensive(KernelSceptic()))),
}


def sequel(model):
    """The numbers that the model gives as it goes on."""
    if isinstance(model, Snapshot):
        game = Game.from_snapshot(model, ReplayNature(X[50:], Y[50:]))
        return [n for round in game.play(10) for n in (round.number, round.forecast, round.capital)]
    if isinstance(model, InductiveConformal):
        return model.p_values(X[50:], [-0.5, 0.2], smoothed=True).ravel().tolist()
    if isinstance(model, ExchangeabilityAlarm):
        return [model.update_score(score) or model.capital for score in Y]
    for (x, y), id in zip(ROWS[50:], OPEN_IDS, strict=False):
        model.learn_one(x, y, id=id)
    numbers = [model.n_unmatched]
    for x, y in ROWS[54:]:
        numbers.append(model.predict_one(x))
        if hasattr(model, "alarm"):
            numbers += [model.predict_one(x, True).upper, model.coverage, model.alarm.capital]
        model.learn_one(x, y)
    return numbers


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, make in SPECIMENS.items():
        save(make(), folder / f"{name}.model")
    sequels = {name: np.round(sequel(make())[:24], 6).tolist() for name, make in SPECIMENS.items()}
    (folder / "sequels.json").write_text(json.dumps(sequels) + "\n")
