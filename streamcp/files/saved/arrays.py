"""An array as plain values: its type, its shape, and its bytes, which are in base64 if few."""

import base64
import math
import zlib
from typing import Any

import numpy as np

MIN_COMPRESSED_BYTES, MAX_TEXT_BYTES = 2048, 1 << 17
BLOCK_BYTES, SAMPLE_BYTES = 1 << 17, 1 << 12

_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"


def array_to_plain(array: np.ndarray) -> list[Any]:
    data = array.tobytes()
    packed = _compressed(data) if len(data) >= MIN_COMPRESSED_BYTES else data
    content = packed if len(packed) > MAX_TEXT_BYTES else base64.b64encode(packed).decode()
    return [array.dtype.str, list(array.shape), content]


def array_from_plain(dtype: str, shape: list[int], content: str | bytes) -> np.ndarray:
    data = content if isinstance(content, bytes) else base64.b64decode(content)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= MIN_COMPRESSED_BYTES:
        data = zlib.decompressobj().decompress(data, size)
    return np.frombuffer(data, dtype).reshape(shape).copy()


def _compressed(data: bytes) -> bytes:
    """One zlib stream, in which only the blocks that shrink well are compressed.

    Measurements hardly do, and trying would take most of the time of a save.
    """
    parts = [_ZLIB_HEADER]
    for start in range(0, len(data), BLOCK_BYTES):
        block = data[start : start + BLOCK_BYTES]
        deflate = zlib.compressobj(int(_shrinks(block)), wbits=-zlib.MAX_WBITS)
        parts += deflate.compress(block), deflate.flush(zlib.Z_SYNC_FLUSH)
    return b"".join([*parts, _LAST_BLOCK, zlib.adler32(data).to_bytes(4)])


def _shrinks(block: bytes) -> bool:
    if len(block) <= 8 * SAMPLE_BYTES:  # Too short to be worth a trial, so go by its zeros.
        return bool(np.count_nonzero(np.frombuffer(block, np.uint8)) <= 0.9 * len(block))
    sample = block[len(block) // 2 :][:SAMPLE_BYTES]
    return len(zlib.compress(sample, 1)) < len(sample) / 2
