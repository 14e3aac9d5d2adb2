"""The upgrade of the components of streams."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged


def upgrade_streams(component: Tagged) -> Tagged:
    if component.tag not in _UPGRADES:
        return component
    return Tagged(component.tag, _UPGRADES[component.tag](component.fields))


def _open_rounds(fields: Written) -> Written:
    """No row has been seen to change between its forecast and its label."""
    lookalikes = {
        "is_following": False,
        "n_missed": 0,
        "missed": [],
        "last_pair": [{}, {}],
        "usual_gap": 0.0,
        "usual_step": 0.0,
    }
    return fields | {
        "lookalikes": Tagged("lookalikes", lookalikes),
        "usual_width": 0.0,
        "longest_wait": 0,
        "n_doubted": 0,
    }


def _row_keys(encoder: Tagged, is_for_sceptic: bool = False) -> Tagged:
    """The encoder's columns stay, and the keys that it has seen once go on waiting."""
    waiting: dict[Any, list[Any]] = {}
    for feature, keys in encoder.fields["candidates"].items():
        for key in keys:
            waiting.setdefault(feature if _is_category(key) else _NUMBERS, []).append(key)
    numbers = [key for key in encoder.fields["columns"] if not _is_category(key)]
    sightings = {"waiting": waiting, "n_repeats": {_NUMBERS: len(numbers)}}
    sparse = {"keys": [], "table": np.zeros((1, 8)), "paces": np.array([[1, 0.1], [0, 0]])}
    kept = encoder.fields if is_for_sceptic else encoder.fields | {"candidates": {}}
    fields = {
        "encoder": Tagged("encoder", kept),
        "sparse": Tagged("sparse-fit", sparse),
        "sightings": Tagged("sightings", sightings),
        "n_gaps": dict.fromkeys(numbers, 0),
        "gapped": [],
        "lacked": [],
        "steady": [],
        "streak": 0,
    }
    return Tagged("row-keys", fields)


def _is_category(key: Any) -> bool:
    return isinstance(key, Tagged) and key.tag == "category"


def _with_keys(fields: Written) -> Written:
    is_for_sceptic = "expert" in fields and fields["expert"].tag == "sceptic-expert"
    rest = {name: value for name, value in fields.items() if name != "encoder"}
    return rest | {"keys": _row_keys(fields["encoder"], is_for_sceptic)}


def _with_offset(memo: Any) -> Any:
    """A memo of the linear expert ends in five notes, of which the first, an offset, is new."""
    return np.insert(memo, -4, 0.0) if isinstance(memo, np.ndarray) else memo


def _row_stack(fields: Written) -> Written:
    """The trees have a new feature, the row's number, which moves the later ones up."""
    if (trees := fields["trees"]) is None:
        return _with_keys(fields)
    rows = trees.fields["rows"].fields
    features = rows["features"]
    if len(features):
        numbers = np.arange(-features.shape[1], 0) + rows["n_offered"]
        features = np.insert(features, _ROW_NUMBER, numbers, axis=0)
    changed = {
        "rows": Tagged("training-rows", rows | {"features": features}),
        "forests": [forest and _with_columns_moved(forest) for forest in trees.fields["forests"]],
    }
    return _with_keys(fields) | {"trees": Tagged("trees", trees.fields | changed)}


def _with_columns_moved(forest: Tagged) -> Tagged:
    columns = forest.fields["columns"]
    return Tagged("forest", forest.fields | {"columns": columns + (columns >= _ROW_NUMBER)})


def _stack_memo(fields: Written) -> Written:
    features = fields["features"]
    if len(features) >= _ROW_NUMBER:  # Without trees, there is only the forecast.
        features = np.insert(features, _ROW_NUMBER, np.nan)
    return fields | {"features": features, "linear": _with_offset(fields["linear"])}


_ROW_NUMBER = 3
_NUMBERS = ("streamcp", "numbers")
_UPGRADES: dict[str, Callable[[Written], Written]] = {
    "open-rounds": _open_rounds,
    "linear-forecaster": _with_keys,
    "row-stack": _row_stack,
    "defensive-regressor": _with_keys,
    "pending-round": lambda fields: fields | {"memo": _with_offset(fields["memo"])},
    "stack-memo": _stack_memo,
}
