"""The container of format versions 1 to 3: a line of header, a line of JSON, and large arrays."""

import hashlib
import json
from typing import Any, BinaryIO

BLOCK_BYTES = 1 << 20


def read_body(file: BinaryIO, header: dict[str, Any]) -> dict[str, Any]:
    """From just after the header's line."""
    start = file.tell()
    if _checksum(file) != header.get("sha256"):
        raise ValueError("its content does not match its checksum")
    file.seek(start)

    def with_block(plain: dict[str, Any]) -> dict[str, Any]:
        match plain:
            case {"array": [str(), list(), int(n_bytes)]}:
                plain["array"][2] = file.read(n_bytes)
        return plain

    return json.loads(file.readline(), object_hook=with_block)


def _checksum(file: BinaryIO) -> str:
    """Of all but the line end, a block at a time, so that a huge damaged file takes no memory."""
    checksum = hashlib.sha256()
    while block := file.readline(BLOCK_BYTES):
        if b"\0" in block or not block.isascii():  # JSON of ours has no such bytes.
            return ""
        checksum.update(block.rstrip(b"\r\n"))
        if block.endswith(b"\n"):
            break
    block = file.read(BLOCK_BYTES)
    if block.strip(b"\r\n"):  # An editor may have added empty lines to a file that is all text.
        while block:
            checksum.update(block)
            block = file.read(BLOCK_BYTES)
    return checksum.hexdigest()
