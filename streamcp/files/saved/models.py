"""Saved models, and the upgrade of those that older releases saved."""

import importlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from streamcp._replacing import replace_file
from streamcp.files.saved import lines
from streamcp.files.saved.archive import MAX_HEADER_BYTES, SIGNATURE, Archive, archived
from streamcp.files.saved.locking import InUse, lock_file, sole_writer
from streamcp.files.saved.schema import from_plain, to_plain

FORMAT, VERSION = "streamcp-model", 4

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
    """The model that `save` or a command wrote. No code in the file is run.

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
    """What `build` makes of a file's plain values. If it cannot, the file counts as damaged."""
    with path.open("rb") as file:
        return _read(file, str(path), build)


def _attached(plain: Document) -> Any:
    model = from_plain(plain.pop("model"))
    if plain:
        model.attachments = plain
    return model


def _with_header(plain: Document) -> bytes:
    return archived({"format": FORMAT, "version": VERSION}, plain)


def _read(file: BinaryIO, name: str, build: Callable[[Document], Built]) -> Built:
    start = file.readline(MAX_HEADER_BYTES)
    is_archive = start.startswith(SIGNATURE)
    header = {} if is_archive else _read_header(start, name)
    if not file.seekable():
        file = io.BytesIO(start + file.read())
        file.seek(len(start))
    with _as_damage(name):
        archive = Archive(file) if is_archive else None
        start = archive.header() if archive else start
    header = header or _read_header(start, name)
    with _as_damage(name):
        plain = archive.body() if archive else lines.read_body(file, header)
        for version in range(header["version"], VERSION):
            module = importlib.import_module(f"streamcp.files.saved.version_{version}")
            plain = module.upgrade(plain)
        return build(plain)


@contextmanager
def _as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise ValueError(f"{name} is damaged: {error}") from None


_FAULTS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    EOFError,
    NotImplementedError,
    zipfile.BadZipFile,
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
    raise ValueError(f"{name} is not a saved model, or its start is damaged")
