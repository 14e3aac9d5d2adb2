"""Saved models: a line that names the format, and a line of JSON that it vouches for."""

import hashlib
import json
import os
import secrets
import shutil
import zlib
from pathlib import Path
from typing import Any

from streamcp.files.objects import from_plain, to_plain

FORMAT, VERSION = "streamcp-model", 1
MAX_HEADER_BYTES = 1000


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a snapshot, an `InductiveConformal`, one of our regressors or an alarm, whole.

    The file is replaced in one step, so a crash leaves the old one. A model that holds someone
    else's regressor, Sceptic or function is refused: use pickle for it.
    """
    write_document({"model": model}, Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` or `streamcp predict --state` wrote. No code in the file is run."""
    return read_document(Path(path))["model"]


def write_document(document: dict[str, Any], path: Path) -> None:
    seen: dict[int, int] = {}
    plain = {name: to_plain(value, seen) for name, value in document.items()}
    body = json.dumps(plain, allow_nan=False, separators=(",", ":")).encode()
    header = {"format": FORMAT, "version": VERSION, "sha256": hashlib.sha256(body).hexdigest()}
    _replace(path, json.dumps(header).encode() + b"\n" + body + b"\n")


def read_document(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        header = _read_header(file.readline(MAX_HEADER_BYTES), path)
        body = file.read().strip()
    if hashlib.sha256(body).hexdigest() != header.get("sha256"):
        raise ValueError(f"{path} is damaged: its content does not match its checksum")
    made: list[Any] = []
    try:
        document = {name: from_plain(plain, made) for name, plain in json.loads(body).items()}
        return {"model": document.pop("model"), **document}
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error) as error:
        raise ValueError(f"{path} is damaged: it holds something unknown ({error})") from None


def _read_header(line: bytes, path: Path) -> dict[str, Any]:
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    match header:
        case {"format": name, "version": int(version)} if name == FORMAT and version > 0:
            if version > VERSION:
                raise ValueError(f"{path} is a model of format version {version}: upgrade streamcp")
            return dict(header)
    raise ValueError(f"{path} is not a saved model, or its first line is damaged")


def _replace(path: Path, content: bytes) -> None:
    """Write beside the file, make sure that it is on the disk, and rename."""
    target = path.resolve()
    partial = target.with_name(f".streamcp-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
