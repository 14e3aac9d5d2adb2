"""The weights that ship, and the command that makes them."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcp.files import dumps, loads
from streamcp.forecasting.experts.network import expert, prior
from streamcp.forecasting.experts.network.examples import N_INPUTS
from streamcp.forecasting.experts.network.filters.walk import Series
from streamcp.forecasting.experts.network.layers import n_weights
from streamcp.online import ConformalForecaster

SIMULATION = Path(__file__).parents[4] / "simulations" / "prior"


def test_the_filters_are_those_that_the_weights_were_trained_on():
    """If this fails, make the weights again: python simulations/prior"""
    with np.load(prior.PATH) as arrays:
        assert prior.specimen() == pytest.approx(arrays["specimen"], abs=1e-3)
    assert prior.prior_weights().shape == (prior.N_MEMBERS, n_weights(N_INPUTS))


def test_the_file_is_small_and_holds_only_numbers():
    assert prior.PATH.stat().st_size < 500_000
    with np.load(prior.PATH, allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} == {"f"}


def test_a_model_that_was_tuned_from_another_prior_learns_its_history_again(monkeypatch):
    model = ConformalForecaster(3, time="at")
    labels = np.random.default_rng(0).normal(100, 3, 300)
    model.learn_many(pd.DataFrame({"at": range(300)}), labels)
    saved = dumps(model)
    assert dumps(loads(saved)) == saved
    monkeypatch.setattr(expert, "prior_name", lambda: "another")
    opened = loads(saved)
    assert opened.panel.mixer.stack.network.is_stale is False
    assert opened.what_if().forecast == pytest.approx(model.what_if().forecast)
    assert opened.what_if().forecast == pytest.approx(100, abs=2)
    assert b'{"tuned":' in dumps(opened)


def test_an_origin_after_a_jump_is_as_likely_whatever_follows(monkeypatch):
    """Otherwise the prior would believe too much in shifts, which have fewer jumps than spikes."""
    monkeypatch.syspath_prepend(SIMULATION)
    spans = importlib.import_module("spans").spans
    steps = np.arange(60)
    counts = []
    for is_high in (steps == 30, steps >= 30):
        series = Series(100 + 50.0 * is_high, np.zeros(60), np.zeros(3), 0.0, 0.0)
        random = np.random.default_rng(0)
        counts.append(sum((spans(random, series, 7, True)[0] == 30).sum() for _ in range(300)))
    assert counts[0] == pytest.approx(counts[1], rel=0.15)


@pytest.mark.slow
def test_the_command_makes_the_same_weights_from_the_same_seed(tmp_path):
    made = []
    for name in ("first.npz", "second.npz"):
        options = ["--output", tmp_path / name, "--parts", "1", "--steps", "40"]
        subprocess.run([sys.executable, SIMULATION, *options], check=True, capture_output=True)
        made.append(np.load(tmp_path / name)["weights"])
    assert made[0].shape == prior.prior_weights().shape
    assert np.isfinite(made[0]).all()
    assert (made[0] == made[1]).all()
