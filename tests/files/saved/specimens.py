"""One small object of each kind that can be saved, and what it does next.

`python -m tests.files.saved.specimens FOLDER` saves them all, for a new format version.
"""

import copy
import datetime as dt
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from streamcp._fields import Fields
from streamcp.audit import Auditor, Comparator
from streamcp.conformal import Calibration, InductiveConformal
from streamcp.files import save
from streamcp.forecasting import Pretrained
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
from streamcp.kernels import Fourier, Gaussian, Laplace, Linear, Poly, Polynomial
from streamcp.online import (
    AdaptiveConformalRegressor,
    ConformalAnomalyDetector,
    ConformalForecaster,
    DefensiveRegressor,
    ExchangeabilityAlarm,
    InductiveConformalRegressor,
)
from streamcp.terminal import main

# No random generator, so that the same rows can be made for as long as the saved files are kept.
X = np.array([[np.sin(1.7 * i), np.cos(2.9 * i)] for i in range(100)])
Y = 0.6 * X[:, 0] + 0.2 * np.sin(11.3 * np.arange(100))
ROWS = [
    ({"a": a, "b": b if i % 5 else None, "form": "xy"[i % 3 > 0]}, 10 + 10 * y)
    for i, ((a, b), y) in enumerate(zip(X.tolist(), Y.tolist(), strict=True))
]
OPEN_IDS = [None, 7, "row", (1, dt.date(2024, 2, 29))]


def snapshot(sceptic, quantile=None):
    game = Game(ReplayNature(X, Y), DefensivePredictor(), sceptic, quantile=quantile)
    game.play(20)
    return game.snapshot()


def with_rounds_open(model, n_learned=50, change=lambda x, y: (x, y), ids=OPEN_IDS):
    for x, y in ROWS[:n_learned]:
        model.learn_one(*change(x, y))
    for (x, _), id in zip(ROWS[50:], ids, strict=False):
        model.predict_one(x, id=id)
    return model


def wide(x, y):
    """Most of the columns are constant, which keeps the file small."""
    return x | {f"idle {j}": 1 for j in range(150)}, y


def widened_since(model):
    """Its rounds were opened before a column appeared."""
    with_rounds_open(model)
    for x, y in ROWS[:5]:
        model.learn_one(x | {"late": x["a"] ** 2}, y)
    return model


def rung():
    model = adaptive()
    for x, y in ROWS[:90]:
        model.learn_one(x, y)
    for i, (x, _) in enumerate(ROWS[:8]):
        model.learn_one(x, 20 * (i % 2))
    return with_rounds_open(model, 0)


def alarm():
    alarm = ExchangeabilityAlarm(threshold=50, seed=3)
    for score in Y[:50]:
        alarm.update_score(score)
    return alarm


def detector():
    """Its rows have a word each, of too many for columns."""
    detector = ConformalAnomalyDetector()
    for i, (x, y) in enumerate(ROWS[:50]):
        detector.learn_one(x | {f"word {i % 20}": 1}, y)
    return detector


def defensive(sceptic):
    return DefensiveRegressor((0, 20), sceptic=sceptic)


def adaptive(**options):
    return AdaptiveConformalRegressor((0, 20), **options)


def dated(model, i, x):
    """The row with a time, if the model needs one."""
    return x | {"at": dt.date(2030, 1, 1) + dt.timedelta(i)} if getattr(model, "time", None) else x


def ahead():
    model = AdaptiveConformalRegressor((0, np.inf), time="at", series="form")
    for i, (x, y) in enumerate(ROWS + ROWS[:50], -100):
        model.learn_one(dated(model, i, x), y)
    for i, id in enumerate(OPEN_IDS, 50):
        model.predict_one(dated(model, i, ROWS[i][0]), id=id)
    return model


def forecaster():
    model = ConformalForecaster(4, (0, np.inf), series="form")
    frame = pd.DataFrame({"form": [x["form"] for x, _ in ROWS], "y": [y for _, y in ROWS]})
    model.learn_many(frame[:90], "y")
    model.forecast_distribution()
    model.learn_many(frame[90:93], "y")
    return model


def planner():
    model = ConformalForecaster(
        2, time="at", series="form", holidays={"2030-02-01": "sale"}, past_features="a"
    )
    days = pd.date_range("2030-01-01", periods=60, tz="Europe/Paris")
    rows = {"at": days, "form": "x", "size": "large", "a": X[:60, 0], "y": Y[:60]}
    model.learn_many(pd.DataFrame(rows), "y")
    return model


def tuned():
    """It has enough labels to be tuned, and a feature with an effect."""
    model = ConformalForecaster(2, time="at", holidays={"2030-02-01": "sale"}, past_features="b")
    rows = pd.DataFrame(np.resize(X, (240, X.shape[1]))[:, :2], columns=["a", "b"])
    model.learn_many(
        rows.assign(at=pd.date_range("2030", periods=240)), 3 * rows.a + np.sin(rows.index)
    )
    return model


def transactions():
    """It has sales on some days of two months, and of a third that is not finished."""
    model = ConformalForecaster(2, time="at", step="1mo", absent="zero")
    days = pd.date_range("2030-01-01", periods=70).delete(slice(3, None, 4))
    model.learn_many(pd.DataFrame({"at": days, "y": 2.0}), "y")
    return model


def with_pretrained():
    """It has learned nothing, so neither the extra nor the weights are needed."""
    expert = Pretrained.from_fields(Fields({"name": "amazon/chronos-bolt-tiny", "revision": None}))
    return ConformalForecaster(2, experts=[expert])


def inductive(**options):
    return InductiveConformalRegressor((0, 20), n_train=20, **options)


def audited(auditor, rows):
    return auditor.update_many([9 + 4 * x["a"] for x, _ in rows], *[*zip(*rows, strict=True)][::-1])


def auditor():
    auditor = Auditor((0, 20), lag=1)
    audited(auditor, ROWS[:50])
    return auditor


def comparator():
    comparator = Comparator((-1, np.inf), "pinball", quantile=0.8, lag=2)
    comparator.update_many(0.6 * X[:50, 0], X[:50, 1], Y[:50])
    return comparator


SPECIMENS = {
    "snapshot": lambda: snapshot(KernelSceptic(Poly(1, 3))),
    "star": lambda: snapshot(StarSceptic(Linear() + 2 * Gaussian(on="x") * Polynomial(2, on="y"))),
    "newton": lambda: snapshot(NewtonSceptic(Linear() + Fourier(on="x", n_features=4))),
    "step": lambda: snapshot(StepSceptic(ramp=0.1)),
    "sum": lambda: snapshot(KernelSceptic(Linear()) + StarSceptic(Laplace(on="x")), quantile=0.8),
    "conformal": lambda: InductiveConformal(SPECIMENS["snapshot"](), X[20:50], Y[20:50]),
    "alarm": alarm,
    "detector": detector,
    "gaussian": lambda: with_rounds_open(defensive(KernelSceptic(Gaussian()))),
    "adaptive": lambda: with_rounds_open(adaptive(group_by="form")),
    "inductive": lambda: with_rounds_open(inductive(n_calibration=None)),
    "paper": lambda: with_rounds_open(inductive(regressor=defensive(KernelSceptic()))),
    "calibration": lambda: Calibration(Y[:30], capacity=25, seed=2),
    "default": lambda: widened_since(defensive(None)),
    "fresh": lambda: with_rounds_open(adaptive(confidence_level=0.99), 0),
    "marks": lambda: with_rounds_open(adaptive(), change=lambda x, y: (x, y // 3), ids=[None]),
    "rung": rung,
    "wide": lambda: with_rounds_open(adaptive(seed=5), change=wide),
    "widened": lambda: widened_since(adaptive(clip_labels=True, max_open_rounds=3)),
    "wrapper": lambda: with_rounds_open(adaptive(regressor=defensive(NewtonSceptic(Poly(1, 1))))),
    "training": lambda: with_rounds_open(inductive(score="change", group_by="form"), 18),
    "around": lambda: with_rounds_open(inductive(regressor=adaptive(), group_by="form")),
    "trees": lambda: with_rounds_open(adaptive(forest=True, forecasts=["b"])),
    "ahead": ahead,
    "forecaster": forecaster,
    "planner": planner,
    "tuned": tuned,
    "transactions": transactions,
    "pretrained": with_pretrained,
    "auditor": auditor,
    "comparator": comparator,
}


def sequel(model, n_rows=46):
    """The numbers that the model gives as it goes on. A regressor goes on for `n_rows`."""
    if isinstance(model, Snapshot):
        game = Game.from_snapshot(model, ReplayNature(X[50:], Y[50:]))
        return [n for round in game.play(10) for n in (round.number, round.forecast, round.capital)]
    if isinstance(model, InductiveConformal):
        return model.p_values(X[50:], [-0.5, 0.2], smoothed=True).ravel().tolist()
    if isinstance(model, Calibration):
        return [model.add(score) or model.p_value(0.1, smoothed=True) for score in Y]
    if isinstance(model, ExchangeabilityAlarm):
        return [model.update_score(score) or model.capital for score in Y]
    if isinstance(model, ConformalAnomalyDetector):
        rows = [(x | {f"word {i % 20}": 1}, y) for i, (x, y) in enumerate(ROWS[50:])]
        return [(model.score_one(x, y), model.learn_one(x, y))[0] for x, y in rows]
    if isinstance(model, Auditor):
        return audited(model, ROWS[50:]).log_capital.tolist()
    if isinstance(model, Comparator):
        return model.update_many(0.6 * X[50:, 0], X[50:, 1], Y[50:]).upper.tolist()
    if isinstance(model, ConformalForecaster) and model.experts:
        return [len(model.experts[0].name)]
    if isinstance(model, ConformalForecaster) and model.past_features == "b":
        future = pd.DataFrame({"at": pd.date_range("2030-08-29", periods=2), "a": X[:2, 0]})
        return model.forecast_distribution(future).table(np.array([0.2])).ravel().tolist()
    if isinstance(model, ConformalForecaster) and model.holidays:
        return model.forecast_distribution().total(over=2).table(np.array([0.2])).ravel().tolist()
    if isinstance(model, ConformalForecaster) and model.absent == "zero":
        days = pd.date_range("2030-03-12", periods=30)
        model.learn_many(pd.DataFrame({"at": days, "y": 3.0}), "y")
        return model.forecast_distribution().table(np.array([0.2])).ravel().tolist()
    if isinstance(model, ConformalForecaster):
        model.learn_many(pd.DataFrame({"form": [*"xyxy"], "y": 10 + Y[:4]}), "y")
        return [model.coverage, *model.forecast_distribution().table(np.array([0.2])).ravel()]
    rows = [(dated(model, i, x), y) for i, (x, y) in enumerate(ROWS)]
    for (x, y), id in zip(rows[50:], OPEN_IDS, strict=False):
        model.learn_one(x, y, id=id)
    numbers = [model.n_unmatched]
    for x, y in rows[54 : 54 + n_rows]:
        numbers.append(model.predict_one(x))
        if hasattr(model, "alarm"):
            numbers += [model.predict_one(x, True).upper, model.coverage, model.alarm.capital]
        model.learn_one(x, y)
    return numbers


def facts(model):
    """What a regressor counts, and what it would say next. The model is left as it is."""
    model, found = copy.deepcopy(model), {}
    for name in ("n_open", "n_unmatched", "n_evicted", "capital"):
        found[name] = getattr(model, name, 0)
    # The recorded facts have the count of labels under a name for each of these two models.
    found["n_rounds"] = model.n_labels if isinstance(model, DefensiveRegressor) else 0
    found["n_rows"] = model.n_labels if isinstance(model, InductiveConformalRegressor) else 0
    x = dated(model, 60, wide(*ROWS[60])[0])
    found["forecast"] = model.predict_one(x)
    if hasattr(model, "alarm"):
        interval = model.predict_one(x, with_interval=True)
        found |= {"lower": interval.lower, "upper": interval.upper}
        found |= {"alarm's capital": model.alarm.capital, "n_alarms": model.alarm.n_alarms}
        found["coverage"] = np.nan_to_num(model.coverage).item()
        found |= {f"coverage of {group}": c for group, c in model.coverage_by_group.items()}
    return found


def write_state(path):
    """The state of `streamcp predict` after the first 50 rows."""
    path.unlink(missing_ok=True)
    lines = [f"{x['a']},{x['b']},{x['form']},{y}\n" for x, y in ROWS[:50]]
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "rows.csv")).write_text("".join(["a,b,form,mark\n", *lines]))
        options = "--target mark --bounds 0 20 --group form --delay 2 --missing None"
        assert main(["predict", str(table), *options.split(), "--state", str(path)]) == 0


def write_horizon_state(path):
    """The state of `streamcp forecast`."""
    path.unlink(missing_ok=True)
    lines = [f"{2001 + i},{y}\n" for i, (_, y) in enumerate(ROWS[:20])]
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "rows.csv")).write_text("".join(["year,mark\n", *lines]))
        options = "--target mark --time year --horizon 2"
        assert main(["forecast", str(table), *options.split(), "--state", str(path)]) == 0


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, make in SPECIMENS.items():
        save(make(), folder / f"{name}.model")
    sequels = {name: np.round(sequel(make())[:24], 6).tolist() for name, make in SPECIMENS.items()}
    (folder / "sequels.json").write_text(json.dumps(sequels) + "\n")
    write_state(folder / "predict.state")
    write_horizon_state(folder / "forecast.state")
    models = {name: make() for name, make in SPECIMENS.items()}
    known = {name: facts(model) for name, model in models.items() if hasattr(model, "peek")}
    (folder / "facts.json").write_text(json.dumps(known) + "\n")
