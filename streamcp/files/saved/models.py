"""Saved models: a line that names the format, and a line of JSON that it vouches for."""

import hashlib
import io
import json
import os
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from streamcp.files.saved.replacing import replace_file
from streamcp.files.saved.schema import from_plain, to_plain

FORMAT, VERSION = "streamcp-model", 2
MAX_HEADER_BYTES = 1000

Document = dict[str, Any]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a snapshot, an `InductiveConformal`, one of our regressors or an alarm, whole.

    The file is replaced in one step, so a crash leaves the old one. A model that holds someone
    else's regressor, expert, Sceptic or function is refused: use pickle for it.
    """
    replace_file(Path(path), dumps(model))


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` or `streamcp predict --state` wrote. No code in the file is run."""
    return read_document(Path(path))["model"]


def dumps(model: Any) -> bytes:
    """The bytes that `save` would write."""
    return document_bytes({"model": model})


def loads(content: bytes | bytearray | memoryview) -> Any:
    """The model in the bytes of a saved file."""
    return _read(io.BytesIO(content), "the data")["model"]


def document_bytes(document: Document) -> bytes:
    plain = {name: to_plain(value) for name, value in document.items()}
    body = json.dumps(plain, allow_nan=False, separators=(",", ":")).encode()
    header = {"format": FORMAT, "version": VERSION, "sha256": hashlib.sha256(body).hexdigest()}
    return json.dumps(header).encode() + b"\n" + body + b"\n"


def read_document(path: Path) -> Document:
    with path.open("rb") as file:
        return _read(file, str(path))


def _read(file: BinaryIO, name: str) -> Document:
    header = _read_header(file.readline(MAX_HEADER_BYTES), name)
    body = file.read().strip()
    if hashlib.sha256(body).hexdigest() != header.get("sha256"):
        raise ValueError(f"{name} is damaged: its content does not match its checksum")
    try:
        plain = json.loads(body)
        if header["version"] == 1:
            from streamcp.files.saved.version_1 import upgrade

            plain = upgrade(plain)
        document = {part: from_plain(value) for part, value in plain.items()}
        return {"model": document.pop("model"), **document}
    except _FAULTS as error:
        raise ValueError(f"{name} is damaged: {error}") from None


_FAULTS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    zlib.error,
)


def _read_header(line: bytes, name: str) -> dict[str, Any]:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    match header:
        case {"format": str(format), "version": int(version)} if format == FORMAT and version > 0:
            if version > VERSION:
                raise ValueError(
                    f"{name} was saved by a later streamcp, in format version {version}: upgrade "
                    f"streamcp, since this one reads versions up to {VERSION}"
                )
            return dict(header)
    raise ValueError(f"{name} is not a saved model, or its first line is damaged")
