import datetime as dt
import hashlib
import io
import json
import pickle
import subprocess
import sys
import time
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river import linear_model, naive_bayes

from streamcp.conformal import Calibration
from streamcp.files import dumps, load, loads, save
from streamcp.files.saved.archive import archived
from streamcp.game import KernelSceptic
from streamcp.kernels import Custom
from streamcp.online import AdaptiveConformalRegressor, InductiveConformalClassifier
from tests.files.saved.specimens import SPECIMENS, sequel, snapshot


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.model"


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_loaded_model_goes_on_to_the_last_bit(name, path):
    model = SPECIMENS[name]()
    save(model, str(path))
    assert sequel(load(path)) == sequel(model)


def test_bytes_are_the_file(path):
    model = SPECIMENS["adaptive"]()
    save(model, path)
    assert path.read_bytes() == dumps(model) == dumps(loads(bytearray(dumps(model))))
    with pytest.raises(ValueError, match="the data is damaged"):
        loads(dumps(model)[:-9])


@pytest.mark.parametrize(
    "key",
    [
        np.int64(3),
        np.str_("é\n"),
        float("inf"),
        uuid.UUID(int=5),
        Decimal("1.10"),
        b"\xff",
        pd.Timestamp("2024-01-01 10:00", tz="UTC"),
        dt.datetime(2024, 1, 1),
        ("a", 1),
    ],
    ids=lambda key: type(key).__name__,
)
def test_ids_and_feature_names_keep_their_identity(key, path):
    model = AdaptiveConformalRegressor((0, 1))
    model.predict_one({"a": 1}, id=key)
    model.predict_one({key: 1})
    save(model, path)
    model = load(path)
    model.learn_one({"a": 1}, 1, id=key)
    model.learn_one({key: 1}, 1)
    assert (model.n_unmatched, model.n_open) == (0, 0)


def test_a_wrapped_regressor_comes_back_as_the_one_that_is_used(path):
    save(SPECIMENS["paper"](), path)
    model = load(path)
    assert model.regressor is model._wrapped.regressor


class Subclass(KernelSceptic):
    pass


@pytest.mark.parametrize(
    "make",
    [
        lambda: AdaptiveConformalRegressor((0, 1), regressor=linear_model.LinearRegression()),
        lambda: InductiveConformalClassifier(naive_bayes.GaussianNB()),
        lambda: snapshot(KernelSceptic(Custom(np.dot, on="x"))),
        lambda: snapshot(Subclass()),
    ],
)
def test_someone_elses_model_is_refused_and_the_file_left_alone(make, path):
    path.write_text("precious")
    with pytest.raises(ValueError, match="use pickle"):
        save(make(), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a saved model"),
        (lambda data: pickle.dumps({"model": 1}), "not a saved model"),
        (lambda data: b"[" * 5000, "not a saved model"),
        (lambda data: data[:-20], "damaged"),
        (lambda data: data.replace(b'"n_rounds":20', b'"n_rounds":21'), "damaged"),
        (
            lambda data: archived({"format": "streamcp-model", "version": 94}, {}),
            r"later.*version 9\d: upgrade",
        ),
    ],
)
def test_a_damaged_or_newer_file_is_refused(spoil, message, path):
    save(SPECIMENS["snapshot"](), path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_other_line_ends_do_no_harm_to_an_older_file_that_is_all_text(path):
    released = Path(__file__).parent / "models-v3" / "snapshot.model"
    path.write_bytes(released.read_bytes().replace(b"\n", b"\r\n"))
    assert load(path).n_rounds == 20


@pytest.mark.parametrize("version", [1, 2, 3])
def test_only_listed_classes_are_made(path, version):
    content = json.dumps({"model": {"pathlib:Path": {}}}).encode()
    header = {
        "format": "streamcp-model",
        "version": version,
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    path.write_bytes(json.dumps(header).encode() + b"\n" + content)
    with pytest.raises(ValueError, match="something unknown"):
        load(path)


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes differ")
def test_saving_keeps_a_link_and_the_permissions(path):
    path.touch(0o600)
    (link := path.with_name("link")).symlink_to(path)
    save(SPECIMENS["snapshot"](), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert load(path).n_rounds == 20


def test_a_process_killed_while_saving_leaves_a_file_that_opens(path):
    code = (
        "import sys, numpy; from streamcp.conformal import Calibration; "
        "from streamcp.files import save\n"
        "model = Calibration(numpy.arange(50_000))\n"
        "while True: save(model, sys.argv[1]); print(flush=True)"
    )
    for pause in (0.0, 0.013, 0.031):
        with subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE) as saver:
            saver.stdout.readline()
            time.sleep(pause)
            saver.kill()
        assert len(load(path)) == 50_000


def test_large_arrays_are_files_of_numpy_with_checksums():
    scores = np.random.default_rng(0).random(50_000)
    content = dumps(Calibration(scores))
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert len(archive.read("body.json")) < 1000 < len(content) < 1.01 * 2 * scores.nbytes
    assert set(np.load(archive.open("arrays/1.npy"))) == set(scores)
    np.testing.assert_array_equal(loads(content).scores, np.sort(scores))
    for damaged in (content[:-1], content[:9000] + b"?" + content[9001:]):
        with pytest.raises(ValueError, match="damaged"):
            loads(damaged)
