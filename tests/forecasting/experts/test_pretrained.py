"""The pretrained expert, on the real amazon/chronos-bolt-tiny."""

import json
import math
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from streamcp.files import dumps, loads
from streamcp.forecasting import Pretrained
from streamcp.forecasting.experts import checkpoint
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster
from streamcp.terminal import main
from tests.online.plans.panels import long, taught

TINY = "amazon/chronos-bolt-tiny"
HAS_EXTRA = find_spec("chronos") is not None
needs_extra = pytest.mark.skipif(
    not HAS_EXTRA, reason="the pretrained expert was not run, since its extra is not installed"
)


def waves(n_series=3, n_times=200):
    """A period of 12 days, which no calendar suggests. The tiny model cannot follow one of 11."""
    phases = np.arange(n_times) + 3 * np.arange(n_series)[:, None]
    noise = np.random.default_rng(0).normal(0, 0.3, phases.shape)
    return long(20 + 8 * np.sin(2 * np.pi * phases / 12) + noise)


class Watched(Pretrained):
    """The real one, which also notes what it has forecast."""

    said = []  # noqa: RUF012

    def forecast(self, queries):
        quantiles = super().forecast(queries)
        is_awake = ~np.isnan(quantiles[:, 0])
        self.said.append((queries[is_awake], quantiles[is_awake]))
        return quantiles

    @classmethod
    def n_origins(cls):
        return len({pair for q, _ in cls.said for pair in zip(q.series, q.origins, strict=True)})


@pytest.fixture
def watched(monkeypatch):
    """Our own network is kept from finding the wave, or there would be nothing to gain."""
    monkeypatch.setattr("streamcp.forecasting.experts.network.seasons.MIN_SCORE", math.inf)
    Watched.said.clear()
    return Watched(TINY)


def test_a_state_with_one_opens_without_torch_or_a_download():
    kept = Path(__file__).parents[2] / "files/saved/models-v3/pretrained.model"
    program = (
        "import sys, streamcp.forecasting, streamcp.terminal; from streamcp.files import load; "
        f"print(load({str(kept)!r}).clone().experts, "
        "{'torch', 'chronos', 'huggingface_hub'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == f"[Pretrained({TINY!r})] set()\n"


@pytest.mark.skipif(HAS_EXTRA, reason="the message for a missing extra needs it to be missing")
def test_a_missing_extra_is_named(capsys, tmp_path):
    with pytest.raises(ImportError, match=r"\[pretrained\]"):
        Pretrained(TINY)
    waves(1, 9).to_csv(table := tmp_path / "rows.csv", index=False)
    assert (
        main(f"forecast {table} --target y --time at --horizon 1 --pretrained {TINY}".split()) == 1
    )
    assert "[pretrained]" in capsys.readouterr().err


@needs_extra
def test_it_is_weighed_on_a_bounded_number_of_origins_and_forecasts_the_right_steps(watched):
    rows = waves(20)
    is_past = rows["at"] < rows["at"].unique()[-6]
    model = taught(rows[is_past], 6, experts=[watched])
    assert 100 < Watched.n_origins() <= 401
    assert TINY in model.expert_weights
    outlook = model.forecast_distribution()
    queries, quantiles = Watched.said[-1]
    truth = rows[~is_past].set_index(["id", "at"]).y
    labels = [
        truth[key, np.datetime64(int(time), "s")]
        for key, time in zip(queries.series, queries.times, strict=True)
    ]
    assert np.abs(quantiles[:, 12] - labels).mean() < 0.6
    assert np.abs(outlook.forecast - truth.to_numpy()).mean() < 0.6


@needs_extra
def test_the_regressor_asks_it_only_about_the_end_of_a_history_and_comes_to_trust_it(watched):
    rows = waves(2, 300)
    model = AdaptiveConformalRegressor(
        (0, math.inf), time="at", series="id", forest=False, experts=[watched]
    )
    model.learn_many(rows[["id", "at"]], rows.y)
    assert Watched.n_origins() == 100
    assert model.expert_weights[TINY] > 0.1


@needs_extra
def test_it_is_saved_by_name_and_serves_the_daily_job(tmp_path, capsys):
    model = taught(rows := waves(2, 60), experts=[Pretrained(TINY)])
    assert np.array_equal(loads(dumps(model)).what_if().upper, model.what_if().upper)
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    for command, more in (("forecast", "--horizon 2"), ("predict", "--bounds 0 99")):
        job = f"{command} {table} --state {tmp_path / command}"
        assert (
            main(f"{job} --target y --time at --series id {more} --pretrained {TINY}".split()) == 0
        )
        assert main(job.split()) == 0
        capsys.readouterr()
        assert main(["report", "--json", "--state", str(tmp_path / command)]) == 0
        assert TINY in capsys.readouterr().out


@needs_extra
def test_a_folder_serves_and_one_without_a_model_changes_nothing(tmp_path):
    from chronos import BaseChronosPipeline

    model = ConformalForecaster(2, time="at", series="id", experts=[Pretrained(tmp_path)])
    before = dumps(model)
    with pytest.raises(ValueError, match="cannot load the pretrained model"):
        model.learn_many(waves(1, 30), "y")
    assert dumps(model) == before
    BaseChronosPipeline.from_pretrained(TINY).model.save_pretrained(tmp_path)
    model.learn_many(waves(1, 30), "y")
    named = taught(waves(1, 30), 2, experts=[Pretrained(TINY)])
    assert model.what_if().forecast == pytest.approx(named.what_if().forecast)


@pytest.fixture
def chronos_3(tmp_path):
    """A folder with that architecture, small and with random weights."""
    import chronos
    import torch

    if not hasattr(chronos, "Chronos3Model"):
        pytest.skip("Chronos-3 was not run, since it needs chronos-forecasting 3")
    sizes = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8)
    levels = [k / 10 for k in range(1, 10)]
    settings = sizes | {"context_length": 256, "max_output_patches": 4, "quantiles": levels}
    config = chronos.Chronos3Config(16, 8, 16, num_layers=1, num_heads=2, chronos_config=settings)
    torch.manual_seed(0)
    model = chronos.Chronos3Model(config)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    model.save_pretrained(tmp_path)
    return tmp_path


@needs_extra
def test_chronos_3_sees_its_features_and_nothing_else_of_its_batch(chronos_3):
    rows = waves(2, 42).assign(price=lambda rows: rows.index % 5)
    is_past = rows["at"] < rows["at"].unique()[-2]
    model = taught(rows[is_past], 2, experts=[Watched(chronos_3)])
    assert str(chronos_3) in model.expert_weights

    def said(future):
        model.what_if(future.drop(columns="y"))
        return Watched.said[-1][1][:2]

    future = rows[~is_past]
    assert np.isfinite(said(future)).all()
    assert said(future[:2]) == pytest.approx(said(future), rel=1e-4)
    assert said(future.assign(price=9)) != pytest.approx(said(future), rel=1e-4)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Makes a revision the latest of "someone/model", in a cache that stands in for the hub."""
    from huggingface_hub import constants

    repository = tmp_path / "models--someone--model"
    (repository / "refs").mkdir(parents=True)

    def publish(revision):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        (repository / "refs/main").write_text(revision)
        (folder := repository / "snapshots" / revision).mkdir(parents=True)
        return folder

    return publish


def said_by_pretrained(model):
    """Its own quantiles, which do not show in the model's while it has no weight."""
    said = []
    forecast = Pretrained.forecast

    def noted(self, queries):
        said.append(forecast(self, queries))
        return said[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pretrained, "forecast", noted)
        model.what_if()
    return np.concatenate(said)


@needs_extra
def test_a_saved_model_keeps_its_revision_when_the_hub_moves_on(publish):
    from chronos import BaseChronosPipeline

    network = BaseChronosPipeline.from_pretrained(TINY).model
    network.save_pretrained(first := publish("a" * 40))
    model = taught(waves(1, 60), 2, experts=[Pretrained("someone/model")])
    saved = dumps(model)
    expected = said_by_pretrained(model)
    for weights in network.parameters():
        weights.data *= 0.5
    network.save_pretrained(publish("b" * 40))

    checkpoint._load.cache_clear()  # As in a new process.
    assert loads(saved).experts[0].revision == "a" * 40
    assert np.array_equal(said_by_pretrained(loads(saved)), expected)
    newer = taught(waves(1, 60), 2, experts=[Pretrained("someone/model")])
    assert newer.experts[0].revision == "b" * 40
    assert not np.array_equal(said_by_pretrained(newer), expected)

    checkpoint._load.cache_clear()
    shutil.rmtree(first)
    with pytest.raises(ValueError, match="at revision aaaa"):
        loads(saved).what_if()


@needs_extra
@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"chronos_pipeline_class": "Chronos99Pipeline"}, "needs a later chronos-forecasting"),
        ({"chronos_pipeline_class": "ChronosPipeline"}, "which give quantiles"),
        ({"model_type": "bert"}, "which give quantiles"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_without_its_weights(publish, config, message):
    (publish("c" * 40) / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match=message):
        Pretrained("someone/model").prepare()
