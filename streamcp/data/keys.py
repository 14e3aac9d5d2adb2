"""Ids, groups and the names of series, in a form that stays the same through a saved file."""

import datetime as dt
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp.data.cells import is_missing, is_pandas


def plain_key(key: Any) -> Hashable:
    """An equivalent among Python's own values, with None for anything missing.

    A moment with a zone is taken to UTC, which tells the two halves of a repeated hour apart. One
    that is finer than a microsecond becomes text.

    >>> plain_key((np.int64(7), np.datetime64("2030-05-01T10:00:00.000000000")))
    (7, datetime.datetime(2030, 5, 1, 10, 0))
    """
    if key is None or type(key) is int or type(key) is str:
        return key
    if type(key) is dt.datetime and key.tzinfo is None:
        return key
    if isinstance(key, tuple):
        return tuple(map(plain_key, key))
    if type(key).__module__.startswith("pyarrow"):
        return plain_key(key.as_py())
    hash(key)
    if is_missing(key):
        return None
    if isinstance(key, np.datetime64 | np.timedelta64):
        return _plain_time(key)
    if is_pandas(key, "Period"):
        return plain_key(key.start_time)
    if is_pandas(key, "Timedelta"):
        return _plain_time(key.to_timedelta64())
    if is_pandas(key, "Timestamp"):
        if key.nanosecond:
            return f"{key.to_datetime64()}{'Z' if key.tzinfo else ''}"
        key = key.to_pydatetime()
    if isinstance(key, dt.datetime) and key.tzinfo:
        return key.astimezone(dt.UTC)
    if is_pandas(key, "Interval"):
        return str(key)
    return key.item() if isinstance(key, np.generic) else key


def _plain_time(time: Any) -> Hashable:
    if np.datetime_data(time.dtype)[0] in ("ns", "ps", "fs", "as"):
        coarse = time.astype(f"{time.dtype.kind}8[us]")
        time = coarse if coarse == time else time
    item = time.item()
    return str(time) if isinstance(item, int) else item
