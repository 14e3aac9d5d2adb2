"""Our objects as plain JSON values, and back. Only the types that are listed here can be made."""

import base64
import datetime as dt
import io
import math
import pkgutil
import zlib
from collections import OrderedDict, deque
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np

# The names are part of the format. A class that moves keeps its name here.
_MODULES = {
    "conformal.calibration": "Calibration",
    "conformal.inductive": "InductiveConformal",
    "data.bounds": "Bounds",
    "data.cells": "Category",
    "data.encoder": "Encoder",
    "data.scaler": "Scaler",
    "files.columns": "Column Columns",
    "game.bettors": "StepSceptic",
    "game.history": "History",
    "game.newton": "NewtonWeights",
    "game.sceptics": "KernelSceptic NewtonSceptic StarSceptic",
    "game.snapshot": "Snapshot",
    "game.weights": "Weights",
    "kernels.gaussian": "Fourier Gaussian",
    "kernels.kernel": "Constant Product Sum",
    "kernels.polynomial": "Linear Poly Polynomial",
    "online.adaptive": "AdaptiveConformalRegressor",
    "online.alarm": "ExchangeabilityAlarm",
    "online.defensive": "DefensiveRegressor",
    "online.feed": "Feed",
    "online.groups": "Groups",
    "online.inductive": "InductiveConformalRegressor IssuedSet",
    "online.parts.forecast": "Forecaster",
    "online.parts.interval": "Widths",
    "online.parts.lattice": "Lattice",
    "online.parts.least_squares": "LeastSquares",
    "online.parts.level": "Accounts",
    "online.parts.neighbours": "Neighbours",
    "online.parts.spread": "Spread",
    "online.parts.window": "Window",
    "online.rounds": "OpenRounds",
    "online.seats": "DefaultSeat ScepticSeat",
}
CLASSES = {
    name: f"streamcp.{module}" for module, names in _MODULES.items() for name in names.split()
}

# Values that a user's ids, groups and feature names may be: their type, to text, and from text.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}
_COLLECTIONS = {"tuple": tuple, "frozenset": frozenset}
_MAPPINGS = {"dict": dict, "ordered": OrderedDict}


def to_plain(value: Any, seen: dict[int, int]) -> Any:
    """`seen` numbers the objects so far, so that one that is held twice comes back as one."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if isinstance(value, np.generic):
        return to_plain(value.item(), seen)
    if kind is list:
        return [to_plain(item, seen) for item in value]
    if kind in _COLLECTIONS.values():
        return {kind.__name__: to_plain(list(value), seen)}
    if kind in _MAPPINGS.values():
        pairs = to_plain([list(pair) for pair in value.items()], seen)
        return {"dict" if kind is dict else "ordered": pairs}
    if kind is deque:
        return {"deque": [value.maxlen, to_plain(list(value), seen)]}
    if kind is np.ndarray:
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return {"array": base64.b64encode(zlib.compress(buffer.getvalue(), 1)).decode()}
    if kind is np.random.Generator:
        return {"generator": value.bit_generator.state}
    for tag, (base, write, _) in _TEXTS.items():
        if isinstance(value, base):
            return {tag: write(value)}
    return _object_to_plain(value, seen)


def from_plain(plain: Any, made: list[Any]) -> Any:
    """The reverse of `to_plain`. `made` holds the objects so far."""
    if isinstance(plain, list):
        return [from_plain(item, made) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((tag, content),) = plain.items()
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](from_plain(content, made))
    if tag in _MAPPINGS:
        return _MAPPINGS[tag](from_plain(content, made))
    if tag in _TEXTS:
        return _TEXTS[tag][2](content)
    match tag:
        case "deque":
            return deque(from_plain(content[1], made), content[0])
        case "array":
            return np.load(
                io.BytesIO(zlib.decompress(base64.b64decode(content))), allow_pickle=False
            )
        case "generator":
            generator = np.random.default_rng(0)
            generator.bit_generator.state = content
            return generator
        case "same":
            return made[content]
    return _object_from_plain(tag, content, made)


def _object_to_plain(value: Any, seen: dict[int, int]) -> dict[str, Any]:
    kind = type(value)
    if CLASSES.get(kind.__name__) != kind.__module__:
        raise ValueError(
            f"cannot save {kind.__module__}.{kind.__qualname__}, which is not data of streamcp's "
            "own: use pickle for a model that holds it"
        )
    if id(value) in seen:
        return {"same": seen[id(value)]}
    fields = {
        name: to_plain(field, seen)
        for name, field in (value._asdict() if issubclass(kind, tuple) else vars(value)).items()
        if not isinstance(getattr(kind, name, None), cached_property)
    }
    seen[id(value)] = len(seen)
    return {kind.__name__: fields}


def _object_from_plain(name: str, plain_fields: dict[str, Any], made: list[Any]) -> Any:
    kind = pkgutil.resolve_name(f"{CLASSES[name]}:{name}")
    fields = {field: from_plain(plain, made) for field, plain in plain_fields.items()}
    if issubclass(kind, tuple):
        value = kind(**fields)
    else:
        value = object.__new__(kind)
        vars(value).update(fields)
    made.append(value)
    return value
