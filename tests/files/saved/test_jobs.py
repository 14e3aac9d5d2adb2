"""The states of a daily job and of a key in Spark that earlier releases saved go on in this one."""

import json
import shutil
from pathlib import Path

import pytest

from streamcp.files import dumps, load, loads
from tests.files.saved.jobs import job_sequel, key_sequel

KEPT = Path(__file__).parent / "models-v2"
RELEASED = json.loads((KEPT / "jobs.json").read_text())
# A sequel has only 160 or 320 labels, and other trees move its error by a few percent. So this
# finds a model that the upgrade has damaged, but not a slight loss.
LEEWAY = 1.05


def leaves(plain, place=()):
    if not isinstance(plain, dict | list):
        return {place: plain}
    parts = plain.items() if isinstance(plain, dict) else enumerate(plain)
    return {at: leaf for key, part in parts for at, leaf in leaves(part, (*place, key)).items()}


@pytest.mark.parametrize(("version", "name"), [(2, "job"), (2, "undated"), (4, "job")])
def test_a_jobs_state_opens_whole_and_learns_on(version, name, tmp_path):
    """The file of version 4 is that of version 2, as the release of version 4 saved it again."""
    state = shutil.copy(KEPT.with_name(f"models-v{version}") / f"{name}.state", tmp_path / "state")
    found, released = job_sequel(state), RELEASED[name]
    before, now = leaves(released["report"]), leaves(found["report"])
    assert {at: now.pop(at) for at in before} == pytest.approx(before, abs=1e-10)
    assert {(at[0], weight) for at, weight in now.items()} == {
        ("expert_weights", 0),
        ("n_skipped", 0),
        ("unusual", 0),
    }
    assert found["judged"] == released["judged"]
    assert found["n_labels"] == released["n_labels"]
    assert found["error"] < LEEWAY * released["error"]


def test_a_keys_state_keeps_its_counts():
    folder = KEPT.with_name("models-v3")
    released = json.loads((folder / "jobs.json").read_text())["key"]
    model = load(folder / "key.state")
    assert model.n_labels == released["n_labels"]
    assert model.coverage == released["coverage"]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_a_keys_state_keeps_its_open_rounds_and_learns_on(version, is_saved_again):
    folder = KEPT.with_name(f"models-v{version}")
    released = json.loads((folder / "jobs.json").read_text())["key"]
    model = load(folder / "key.state")
    found = key_sequel(loads(dumps(model)) if is_saved_again else model)
    assert (found["open"], found["n_unmatched"]) == (released["open"], released["n_unmatched"])
    assert found["error"] < LEEWAY * released["error"]
