"""Saved models: a line that names the format, a line of JSON, and the bytes of large arrays."""

import hashlib
import importlib
import io
import json
import os
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from streamcp.files.saved.locking import InUse, lock_file, sole_writer
from streamcp.files.saved.replacing import replace_file
from streamcp.files.saved.schema import FOR_COMMANDS, built, from_plain, to_plain

FORMAT, VERSION = "streamcp-model", 4
MAX_HEADER_BYTES = 1000
BLOCK_BYTES = 1 << 20

Document = dict[str, Any]
Built = TypeVar("Built")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a snapshot, an `InductiveConformal`, a regressor, a forecaster, an alarm or an audit.

    The file is replaced in one step, so a crash leaves the old one. A model that holds someone
    else's regressor, expert, Sceptic or function is refused: use pickle for it.

    A state that a command is using is refused too. Waiting would only undo that command's work.
    """
    path = Path(path)
    content = dumps(model)
    # A file that no command has held is spared a lock file.
    lock = sole_writer(path, 0, lambda: None) if lock_file(path).exists() else nullcontext()
    try:
        with lock:
            replace_file(path, content)
    except InUse:
        raise ValueError(
            f"{path} is in use by another run, so nothing was saved: load it again when that has "
            "ended, or save to another file"
        ) from None


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` or `streamcp predict --state` wrote. No code in the file is run.

    A state's other parts stay attached to the model, so saving it again keeps them.
    """
    with Path(path).open("rb") as file:
        return _read(file, str(path), _attached)


def dumps(model: Any) -> bytes:
    """The bytes that `save` would write."""
    return _with_header({"model": to_plain(model), **getattr(model, "attachments", {})})


def loads(content: bytes | bytearray | memoryview) -> Any:
    """The model in the bytes of a saved file."""
    return _read(io.BytesIO(content), "the data", _attached)


def document_bytes(document: Document) -> bytes:
    return _with_header({name: to_plain(value) for name, value in document.items()})


def read_document(path: Path, build: Callable[[Document], Built]) -> Built:
    """What `build` makes of a state's parts. If it cannot, the file counts as damaged."""
    component = partial(built, places=FOR_COMMANDS)
    with path.open("rb") as file:
        return _read(file, str(path), lambda plain: build(from_plain({"map": plain}, component)))


def _attached(plain: Document) -> Any:
    model = from_plain(plain.pop("model"))
    if plain:
        model.attachments = plain
    return model


def _with_header(plain: Document) -> bytes:
    blocks: list[bytes] = []

    def set_aside(block: bytes) -> int:
        blocks.append(block)
        return len(block)

    body = json.dumps(plain, allow_nan=False, separators=(",", ":"), default=set_aside).encode()
    checksum = hashlib.sha256(body)
    for block in blocks:
        checksum.update(block)
    header = {"format": FORMAT, "version": VERSION, "sha256": checksum.hexdigest()}
    return b"".join([json.dumps(header).encode(), b"\n", body, b"\n", *blocks])


def _read(file: BinaryIO, name: str, build: Callable[[Document], Built]) -> Built:
    header = _read_header(file.readline(MAX_HEADER_BYTES), name)
    if not file.seekable():
        file = io.BytesIO(file.read())
    start = file.tell()
    if _checksum(file) != header.get("sha256"):
        raise ValueError(f"{name} is damaged: its content does not match its checksum")
    file.seek(start)

    def with_block(plain: Document) -> Document:
        match plain:
            case {"array": [str(), list(), int(n_bytes)]}:
                plain["array"][2] = file.read(n_bytes)
        return plain

    try:
        plain = json.loads(file.readline(), object_hook=with_block)
        for version in range(header["version"], VERSION):
            module = importlib.import_module(f"streamcp.files.saved.version_{version}")
            plain = module.upgrade(plain)
        return build(plain)
    except _FAULTS as error:
        raise ValueError(f"{name} is damaged: {error}") from None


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
