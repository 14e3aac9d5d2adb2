"""Components as plain JSON values, and back. Only those with a tag in `tags` can be made.

The tags, and the fields that each component writes, are the format. A class may move or be renamed
as long as its tag follows it.
"""

import datetime as dt
import math
import pkgutil
from collections.abc import Callable
from contextlib import nullcontext
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from streamcp._fields import Cached, Fields, Written
from streamcp.files.saved.arrays import array_from_plain, array_to_plain
from streamcp.files.saved.tags import COMPONENTS

_TAGS = {f"streamcp.{place}": tag for tag, place in COMPONENTS.items()}

# Values that a user's ids, groups and feature names may be: their type, to text, and from text.
TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "microseconds": (
        dt.timedelta,
        lambda duration: str(duration // dt.timedelta.resolution),
        lambda text: dt.timedelta(microseconds=int(text)),
    ),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class Tagged(NamedTuple):
    """A component as plain data, which is how an upgrade sees and gives it."""

    tag: str
    fields: Written

    def __hash__(self) -> int:
        return hash((self.tag, *self.fields.items()))


def to_plain(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if isinstance(value, np.generic):
        return to_plain(value.item())
    if kind is list:
        return [to_plain(item) for item in value]
    if kind is tuple:
        return {"tuple": [to_plain(item) for item in value]}
    if kind is frozenset:
        return {"frozenset": sorted(map(to_plain, value), key=repr)}
    if kind is dict and all(type(key) is str for key in value):
        return {"map": _each_to_plain(value)}
    if kind is dict:
        return {"dict": [[to_plain(key), to_plain(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"array": array_to_plain(value)}
    if kind is np.random.Generator:
        return {"generator": value.bit_generator.state}
    if kind is Cached:
        return {"cached": [value.version, to_plain(value.read(value.version))]}
    if kind is Tagged:
        return {value.tag: _each_to_plain(value.fields)}
    if tag := _TAGS.get(f"{kind.__module__}:{kind.__qualname__}"):
        with getattr(value, "lock", nullcontext()):
            return {tag: _each_to_plain(value.to_fields())}
    for tag, (base, write, _) in TEXTS.items():
        if isinstance(value, base):
            return {tag: write(value)}
    raise ValueError(
        f"cannot save {kind.__module__}.{kind.__qualname__}, which is not data of streamcp's own: "
        "use pickle for a model that holds it"
    )


def built(tag: str, fields: Written) -> Any:
    if tag not in COMPONENTS:
        raise ValueError(f"it holds something unknown, {tag!r:.60}")
    return _component(COMPONENTS[tag]).from_fields(Fields(fields))


def from_plain(plain: Any, build: Callable[[str, Written], Any] = built) -> Any:
    """`build` makes a component from its tag and its fields, the innermost first."""
    if isinstance(plain, list):
        return [from_plain(item, build) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((tag, content),) = plain.items()
    match tag:
        case "array":
            return array_from_plain(content)
        case "tuple":
            return tuple(from_plain(content, build))
        case "frozenset":
            return frozenset(from_plain(content, build))
        case "dict":
            return dict(from_plain(content, build))
        case "cached":
            return Cached(content[0], lambda: from_plain(content[1], build))
        case "generator":
            return generator_from(content)
    if tag in TEXTS:
        return TEXTS[tag][2](content)
    fields = {name: from_plain(item, build) for name, item in content.items()}
    return fields if tag == "map" else build(tag, fields)


@cache
def _component(place: str) -> Any:
    return pkgutil.resolve_name(f"streamcp.{place}")


def generator_from(state: Any) -> np.random.Generator:
    generator = np.random.default_rng(0)
    generator.bit_generator.state = state
    return generator


def _each_to_plain(fields: Written) -> dict[str, Any]:
    return {name: to_plain(value) for name, value in fields.items()}
