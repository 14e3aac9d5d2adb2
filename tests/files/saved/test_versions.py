"""Files of every format version open whole, and the latest version's schema does not drift."""

import io
import json
import pkgutil
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from streamcp.files import dumps, load, loads
from streamcp.files.saved.archive import Archive, archived
from streamcp.files.saved.models import VERSION
from streamcp.files.saved.schema import COMPONENTS, from_plain, to_plain
from streamcp.files.saved.state import read_state
from streamcp.forecasting.panel.panel import EXPERTS_VERSION
from tests.files.saved.specimens import SPECIMENS, facts, sequel, write_horizon_state, write_state
from tests.online.streams import calm, coverage, run

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("models-v*/*.model"))
LATEST = HERE / f"models-v{VERSION}"
OTHER_EXPERTS = "experts of another version"
once_released = pytest.mark.skipif(
    not LATEST.exists(), reason=f"format version {VERSION} is not released, so it may still change"
)
every_file = pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
# The releases that recorded the numbers took the variance of the neighbours' labels as a difference
# of two sums in single floats. Its rounding, which differed by processor, moved the recorded ends
# of intervals by up to 5e-5. Today's sums do not cancel, and processors agree to within 1e-6.
RECORDED_ROUNDING = 1e-4
# By this share, forecasts may move, since the experts are no longer those that made the record.
DRIFTS = {("models-v2", "ahead"): 0.04, ("models-v2", "trees"): 0.06, ("models-v3", "ahead"): 0.06}
# These go on to tune the network, which rounding sends another way on another processor.
DRIFTS |= {("models-v4", "ahead"): 0.06, ("models-v4", "tuned"): 0.06}
# None of these models' experts is left, so their numbers may move by this share of their range.
NEW_EXPERTS = {("models-v3", "forecaster"): 0.25, ("models-v3", "planner"): 0.25}


@cache
def saved(name):
    return dumps(SPECIMENS[name]())


def recorded(path, name):
    return json.loads(path.with_name(f"{name}.json").read_text()).get(path.stem)


def as_recorded(expected, path):
    drift = DRIFTS.get((path.parent.name, path.stem), 0.0)
    moved = NEW_EXPERTS.get((path.parent.name, path.stem), 0.0) * np.nan_to_num(np.ptp(expected))
    return pytest.approx(expected, rel=drift, abs=RECORDED_ROUNDING + moved, nan_ok=True)


def body(content):
    return Archive(io.BytesIO(content)).body()


def schema(plain, place=""):
    """The place of every named field in a body, with the type and rank of those that are arrays."""
    if isinstance(plain, list):
        return set().union(*(schema(item, place) for item in plain))
    if not isinstance(plain, dict):
        return set()
    ((tag, content),) = plain.items()
    if tag == "cached":  # Experts of another version are learned again, so they need no upgrade.
        return schema(content[1], place) if content[0] == EXPERTS_VERSION else {OTHER_EXPERTS}
    if tag == "array" and isinstance(content, np.ndarray):
        return {f"{place}: {content.dtype.str} {content.ndim}"}
    if tag == "array":
        return {f"{place}: {content[0]} {len(content[1])}"}
    if tag == "map" or tag in COMPONENTS:
        places = {f"{place if tag == 'map' else tag}.{name}": v for name, v in content.items()}
        return set(places).union(*(schema(value, place) for place, value in places.items()))
    return set() if tag == "generator" else schema(content, place)


def assert_same_schema(new, kept):
    """A change of the experts' fields needs only a higher EXPERTS_VERSION."""
    new, kept = schema(new), schema(kept)
    assert kept - {OTHER_EXPERTS} <= new if OTHER_EXPERTS in kept else kept == new


@every_file
def test_it_has_its_counts_and_gives_the_forecast_that_it_would_have(path):
    if expected := recorded(path, "facts"):
        found = facts(load(path))
        if (path.parent.name, path.stem) == ("models-v3", "ahead"):  # Its tails are the network's.
            assert found.pop("lower") < expected["forecast"] < found.pop("upper")
            del expected["lower"], expected["upper"]
        for name in {"forecast", "lower", "upper"} & set(expected):
            assert found.pop(name) == as_recorded(expected.pop(name), path)
        assert found == pytest.approx(expected, abs=RECORDED_ROUNDING)
    else:
        assert type(load(path)) is type(loads(saved(path.stem)))


@every_file
def test_it_goes_on_as_it_would_have_and_can_be_saved_again(path):
    model, expected = loads(dumps(load(path))), recorded(path, "sequels")
    numbers = sequel(model)[:24]
    if path.parent.name == "models-v1" and path.stem in ("rung", "widened"):
        # Their upper ends follow version 1's rule for late labels.
        del numbers[2::4], expected[2::4]
    assert numbers == as_recorded(expected, path)


@pytest.mark.parametrize("name", ["adaptive", "wide", "fresh", "wrapper"])
def test_a_model_of_version_1_learns_a_new_stream(name):
    rows, model = calm(2500), load(HERE / "models-v1" / f"{name}.model")
    intervals = run(model, rows)[1500:]
    assert coverage(intervals, rows[1500:]) == pytest.approx(model.confidence_level, abs=0.025)
    assert np.mean([abs(model.predict_one(x) - y) for x, y in calm(300, seed=1)]) < 0.95


@once_released
@pytest.mark.parametrize("name", SPECIMENS)
def test_the_schema_is_that_of_the_latest_version(name):
    """If this fails after a release, raise VERSION, write an upgrade, and add a folder of files."""
    kept = (LATEST / f"{name}.model").read_bytes()
    assert json.loads(Archive(io.BytesIO(kept)).header())["version"] == VERSION
    assert_same_schema(body(saved(name))["model"], body(kept)["model"])


@once_released
@pytest.mark.parametrize(
    ("name", "write"), [("predict", write_state), ("forecast", write_horizon_state)]
)
def test_so_is_that_of_a_commands_state(name, write, tmp_path):
    write(tmp_path / "state")
    new, kept = (body(path.read_bytes()) for path in (tmp_path / "state", LATEST / f"{name}.state"))
    assert_same_schema({"map": new}, {"map": kept})


@pytest.mark.parametrize("name", ["predict", "forecast"])
def test_a_commands_state_of_version_3_opens_with_its_columns(name):
    state = read_state(HERE / "models-v3" / f"{name}.state")
    assert state.form.target == "mark"


def test_every_component_is_where_its_tag_says_and_in_a_specimen(tmp_path):
    write_state(tmp_path / "predict.state")
    write_horizon_state(tmp_path / "forecast.state")
    states = [path.read_bytes() for path in tmp_path.glob("*.state")]
    written = b"".join([*states, *map(saved, SPECIMENS)])
    for tag, place in COMPONENTS.items():
        component = pkgutil.resolve_name(f"streamcp.{place}")
        assert f"{component.__module__}:{component.__name__}" == f"streamcp.{place}"
        assert f'{{"{tag}":'.encode() in written


def arrays_in(plain):
    """Each array of a body, with the name of its field."""
    for name, value in plain.items() if isinstance(plain, dict) else enumerate(plain):
        if isinstance(value, dict) and "array" in value:
            yield str(name), value
        elif isinstance(value, dict | list):
            yield from arrays_in(value)


def forgeries(name, spoil):
    """For each array: its field, its type, and the model with it spoilt, or None if refused."""
    plain = body(saved(name))
    for field, array in list(arrays_in(plain)):
        honest, values = dict(array), from_plain(array)
        array.update(to_plain(spoil(values)))
        header = {"format": "streamcp-model", "version": VERSION}
        content, is_changed = archived(header, plain), not np.array_equal(from_plain(array), values)
        array.update(honest)
        if is_changed:
            model = None
            with suppress(ValueError):
                model = loads(content)
            yield field, values.dtype, model


def outcome(model):
    """A forged model may give wrong numbers or raise, but it must not crash the interpreter."""
    try:
        return sequel(model, n_rows=10)
    except (ValueError, IndexError) as error:
        return error


every_kind = pytest.mark.parametrize(
    "name",
    [
        "adaptive",
        "newton",
        "gaussian",
        "paper",
        "trees",
        "ahead",
        "forecaster",
        "auditor",
        "comparator",
    ],
)


@every_kind
@pytest.mark.parametrize("part", [np.s_[:-1], np.s_[..., :1]], ids=["short", "narrow"])
@pytest.mark.filterwarnings("ignore")
def test_an_array_of_a_forged_shape_is_refused_or_harmless(name, part):
    models = (model for _, _, model in forgeries(name, lambda array: array[part]))
    outcomes = ["refused" if model is None else outcome(model) for model in models]
    assert "refused" in outcomes


# Compiled code indexes with these and with the counts, whose names start with n_, unchecked.
POSITIONS = {"width", "column", "roots", "feature", "features", "right"}


@every_kind
@pytest.mark.filterwarnings("ignore")
def test_negative_counts_and_positions_are_refused_and_other_negative_arrays_harmless(name):
    honest, n_noticed = repr(outcome(loads(saved(name)))), 0
    for field, dtype, model in forgeries(name, lambda a: np.full(a.shape, -100).astype(a.dtype)):
        if dtype.kind in "iu" and (field.startswith("n_") or field in POSITIONS):
            assert model is None, f"a negative {field} was accepted"
        if model is not None:
            n_noticed += repr(outcome(model)) != honest
    assert n_noticed, "no forged value was ever used, so none was shown to be harmless"
