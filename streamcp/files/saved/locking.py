"""One writer for a state at a time. Readers need no lock, since a state is replaced in one step."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from streamcp._replacing import UNSUPPORTED
from streamcp._text import warn_caller


class InUse(ValueError):
    """Another run holds the state."""


def lock_file(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name[:200]}.lock")


@contextmanager
def sole_writer(path: Path, seconds: float, on_wait: Callable[[], None]) -> Iterator[None]:
    """The system frees the lock when its holder ends, even by a kill."""
    # A soft lock is the file's mere presence, so one that was left would say "in use" for good.
    native = partial(FileLock, lock_file(path), fallback_to_soft=False)
    # Whoever may write the state must be able to open the lock that another user left. But not
    # every file system has modes.
    locks = native(mode=0o666), native()
    try:
        held = next((lock for lock in locks if _acquire(lock, seconds, on_wait)), None)
    except Timeout:
        raise InUse(
            f"{path} is in use by another run, so this one has read and changed nothing: "
            "run it again when that has ended, or give it longer with --wait"
        ) from None
    if held is None:
        warn_caller(f"the file system of {path} has no locks: see that no two runs use it at once")
    try:
        yield
    finally:
        if held:
            held.release()


def _acquire(lock: BaseFileLock, seconds: float, on_wait: Callable[[], None]) -> bool:
    """False if the file system cannot give such a lock."""
    try:
        with suppress(Timeout):
            lock.acquire(timeout=0)
        if not lock.is_locked:
            if seconds:
                on_wait()
            lock.acquire(timeout=seconds)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    return lock.is_locked
