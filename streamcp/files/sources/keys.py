"""The cells that say which row it is: its series and its id."""

import datetime as dt
import re
from collections.abc import Hashable, Sequence

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.features import objects
from streamcp.data.keys import plain_key
from streamcp.data.times import DAY
from streamcp.files.sources.block import TextBlock, TextColumn, combined
from streamcp.files.sources.cells import tidy
from streamcp.files.sources.columns.column import Column
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.moments import read_moment

MAX_REMEMBERED = 200_000

Keys = tuple[list[Hashable], Integers]  # The keys, and which of them each row has.


class SeriesColumn:
    """Reads the keys in one column. Most come again in each block, so it remembers them."""

    def __init__(self, column: Column) -> None:
        self._column = column
        self._keys: dict[str, Hashable] = {}

    def read(self, cells: TextColumn) -> Keys:
        texts, _, codes = cells.distinct()
        if len(self._keys) > MAX_REMEMBERED:
            self._keys.clear()
        self._keys |= {text: self._key(tidy(text)) for text in texts if text not in self._keys}
        keys, merged = factorised([self._keys[text] for text in texts])
        return keys, merged[codes]

    def _key(self, text: str) -> Hashable:
        key = key_of(text)
        if isinstance(key, dt.datetime):
            return text
        if isinstance(key, str) and not self._column.declared_text:
            return self._column.spelling(key)
        return key


def joint_keys(parts: Sequence[Keys]) -> Keys:
    """A plain key for one column, and a tuple for several."""
    if len(parts) == 1:
        return parts[0]
    firsts, joint = combined([(codes, len(keys)) for keys, codes in parts])
    columns = (objects(keys)[codes[firsts]].tolist() for keys, codes in parts)
    return list(zip(*columns, strict=True)), joint


def id_column(block: TextBlock, name: str, faults: Faults) -> np.ndarray:
    texts, _, codes = block.column(name).distinct()
    keys = [key_of(tidy(text)) for text in texts]
    is_empty = np.array([key is None for key in keys], np.bool_)
    faults.check(name, is_empty[codes], lambda _: "the id is empty")
    return objects(keys)[codes]


def time_keys(times: Floats, offsets: Floats, is_dated: bool) -> np.ndarray:
    """Each time as part of an id: a step, a moment with no zone, or a moment in UTC."""
    if not is_dated:
        return objects(np.rint(times / DAY).astype(np.int64).tolist())
    is_zoned = ~np.isnan(offsets)
    instants = np.where(is_zoned, times - offsets, times)
    keys = np.rint(instants * 1e6).astype(np.int64).astype("M8[us]").astype(object)
    keys[is_zoned] = [moment.replace(tzinfo=dt.UTC) for moment in keys[is_zoned]]
    return keys


def key_of(text: str) -> Hashable:
    """One value for the ways in which programs write a whole number or an ISO time."""
    if re.fullmatch(r"(0|-?[1-9]\d{0,30})(\.0+)?", text):
        return int(text.partition(".")[0])
    if re.match(r"\d{4}-\d\d-\d\d($|[ T]\d)", text):
        return plain_key(read_moment((text,)).get(None, text))
    return text or None
