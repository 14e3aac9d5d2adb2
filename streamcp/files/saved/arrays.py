"""An array as plain values. A small one is its type, its shape and its bytes in base64."""

import base64
import math
import zlib
from typing import Any

import numpy as np

MIN_COMPRESSED_BYTES = 2048
MAX_TEXT_BYTES = 1 << 17  # A larger array stays one, and gets a file of its own in the archive.


def array_to_plain(array: np.ndarray) -> Any:
    if array.nbytes > MAX_TEXT_BYTES:
        return np.array(array, order="C")
    data = array.tobytes()
    packed = zlib.compress(data, int(shrinks(data))) if len(data) >= MIN_COMPRESSED_BYTES else data
    return [array.dtype.str, list(array.shape), base64.b64encode(packed).decode()]


def array_from_plain(plain: Any) -> np.ndarray:
    if isinstance(plain, np.ndarray):
        return plain
    dtype, shape, content = plain
    data = content if isinstance(content, bytes) else base64.b64decode(content)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= MIN_COMPRESSED_BYTES:
        data = zlib.decompressobj().decompress(data, size)
    return np.frombuffer(data, dtype).reshape(shape).copy()


def shrinks(data: Any) -> bool:
    """Whether these bytes are worth compressing, by a sample's share of zeros.

    Measurements are not, and trying would take most of the time of a save.
    """
    values = np.frombuffer(data, np.uint8)
    sample = values[:: len(values) // 4096 * 2 + 1]
    return bool(np.count_nonzero(sample) <= 0.6 * len(sample))
