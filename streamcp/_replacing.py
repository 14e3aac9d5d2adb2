"""Replacing a file in one step, so that a crash leaves either the old one or the new."""

import errno
import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

# How a file system says that it lacks an operation.
UNSUPPORTED = frozenset({errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOLCK})
SECONDS_FOR_READERS = 10.0


def replace_file(path: Path, content: bytes) -> None:
    """Write beside the file, make sure that it is on the disk, and rename."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".streamcp-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                copy_access(target, partial)
            file.write(content)
            file.flush()
            _sync(file.fileno())
        _rename(partial, target)
        _sync_folder(target.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def copy_access(original: Path, copy: Path) -> None:
    """The group, the owner and the mode, as far as this user and the file system allow."""
    status = original.stat()
    if os.name == "posix":
        with suppress(OSError):
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    with suppress(OSError):
        shutil.copymode(original, copy)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise


def _rename(partial: Path, target: Path) -> None:
    """Windows, and its network shares, deny this for as long as a reader has the file open."""
    deadline = time.monotonic() + SECONDS_FOR_READERS
    while True:
        try:
            partial.replace(target)
            return
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EBUSY):
                raise
            if time.monotonic() >= deadline:
                cause = (
                    "it cannot be replaced, since another program has it open or it is read-only"
                )
                raise OSError(error.errno, cause) from None
        time.sleep(0.05)


def _sync_folder(folder: Path) -> None:
    """Until then, a power cut may undo the rename. Not every system lets a folder be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
