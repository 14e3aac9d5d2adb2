"""Threads, copies and memory maps never crash a model, or tear it."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from river import naive_bayes

from streamcp.conformal import Calibration
from streamcp.files import dumps, loads
from streamcp.game import KernelSceptic, NewtonSceptic, Round
from streamcp.kernels import Gaussian, Poly
from streamcp.online import ExchangeabilityAlarm, InductiveConformalClassifier
from tests.online.streams import calm, messy, trained
from tests.online.test_cases import every, every_at_length, outputs
from tests.slow import slow


@pytest.fixture(autouse=True)
def _switch_threads_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work, save):
    """What `save` gave, time and again, while four threads did the work."""
    with ThreadPoolExecutor(4) as pool:
        jobs, saved = [pool.submit(work, thread) for thread in range(4)], [save()]
        while not all(job.done() for job in jobs) and len(saved) < 30:
            saved.append(save())
        for job in jobs:
            job.result()
    return saved


@every_at_length
@pytest.mark.parametrize(("write", "read"), [(dumps, loads), slow(pickle.dumps, pickle.loads)])
def test_every_save_among_threads_is_a_state_that_existed(make, write, read):
    model, calls = make(), []

    def work(thread):
        for i, (x, y) in enumerate(calm(100, thread)):
            x[f"new {i // 3}"] = y  # The model keeps widening.
            model.peek(x)
            with model.lock:  # Only so that the order of the calls is known.
                model.learn_one(x, y)
                calls.append((x, y))

    for saved in map(read, in_threads(work, lambda: write(model))[::4]):
        assert dumps(saved) == dumps(trained(make(), calls[: saved.n_labels]))


@every_at_length
def test_threads_may_forecast_and_learn_freely(make):
    model = make()

    def work(thread):
        for i, (x, y) in enumerate(calm(150, thread)):
            model.predict_one(x | {f"new {i // 3}": y}, id=(thread, i))
            model.learn_one({}, y, id=(thread, i))

    assert all(loads(saved).n_open <= 4 for saved in in_threads(work, lambda: dumps(model)))
    assert (model.n_labels, model.n_open, model.n_unmatched) == (600, 0, 0)


def test_threads_may_share_an_alarm_or_a_classifier():
    alarm, classifier = (
        ExchangeabilityAlarm(),
        InductiveConformalClassifier(naive_bayes.GaussianNB()),
    )

    def work(thread):
        for x, y in calm(300, thread):
            alarm.update_score(y)
            classifier.learn_one(x, round(y / 4))

    in_threads(work, lambda: (loads(dumps(alarm)), pickle.dumps(classifier)))
    assert classifier.n_rows == 1200
    assert 0 < alarm.capital < 100


@pytest.fixture
def mapped(tmp_path):
    def through_a_file(model):
        joblib.dump(model, tmp_path / "model")
        return joblib.load(tmp_path / "model", mmap_mode="r")

    return through_a_file


@every
def test_a_regressor_goes_on_from_a_memory_map(make, mapped):
    model, rows = trained(make(), messy(60)), messy(100)[60:]
    model.predict_one(rows[0][0], id=0)
    twin = mapped(model)
    twin.learn_one({}, 5, id=0), model.learn_one({}, 5, id=0)
    assert outputs(twin, rows) == outputs(model, rows)


def test_an_alarm_and_a_calibration_go_on_from_a_memory_map(mapped):
    alarm, calibration = ExchangeabilityAlarm(), Calibration([1, 2, 3], capacity=3)
    alarm.update_score(1)
    twins = mapped(alarm), mapped(calibration)
    for each, scores in [(alarm, calibration), twins]:
        each.update_score(2), scores.add(0)
    assert (twins[0].capital, twins[1].scores.tolist()) == (alarm.capital, [0, 2, 3])


@pytest.mark.parametrize(
    "sceptic", [KernelSceptic(), KernelSceptic(Gaussian()), NewtonSceptic(Poly(1, 1))]
)
def test_a_sceptic_goes_on_from_a_memory_map(sceptic, mapped):
    round = Round(1, np.ones(2), forecast=0.0, label=0.5)
    sceptic.observe(round)
    twin = mapped(sceptic)
    twin.observe(round), sceptic.observe(round)
    assert twin.announce(round)(0.3) == sceptic.announce(round)(0.3)
