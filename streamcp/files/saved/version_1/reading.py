"""The JSON of version 1 as Python's own values, with each instance `Tagged` by its class."""

import base64
import datetime as dt
import io
import re
import zlib
from typing import Any

import numpy as np

from streamcp.files.saved.schema import TEXTS, Tagged, generator_from


def read(plain: Any, instances: list[Tagged]) -> Any:
    """`instances` holds those so far, in the order in which they end."""
    if isinstance(plain, list):
        return [read(item, instances) for item in plain]
    if not isinstance(plain, dict):
        return plain
    ((tag, content),) = plain.items()
    match tag:
        case "tuple":
            return tuple(read(content, instances))
        case "frozenset":
            return frozenset(read(content, instances))
        case "dict" | "ordered":
            return dict(read(content, instances))
        case "deque":
            return _Deque(content[0], read(content[1], instances))
        case "array":
            data = zlib.decompress(base64.b64decode(content))
            return np.load(io.BytesIO(data), allow_pickle=False)
        case "generator":
            return generator_from(content)
        case "same":
            return instances[content]
        case "datetime":
            return _moment(content)
    if tag in TEXTS:
        return TEXTS[tag][2](content)
    instances.append(Tagged(tag, {name: read(item, instances) for name, item in content.items()}))
    return instances[-1]


class _Deque(list[Any]):
    def __init__(self, capacity: int | None, items: list[Any]) -> None:
        super().__init__(items)
        self.capacity = capacity


def _moment(text: str) -> dt.datetime | str:
    """A timestamp with nanoseconds is a text in version 2, and in UTC if it has a zone."""
    moment = dt.datetime.fromisoformat(text)
    nanoseconds = re.search(r"\.\d{6}(\d{3})", text)
    if not nanoseconds:
        return moment
    naive = moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return naive.isoformat(timespec="microseconds") + nanoseconds[1] + "Z" * bool(moment.tzinfo)
