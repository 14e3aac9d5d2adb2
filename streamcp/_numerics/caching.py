"""Keeps numba's cache of machine code from being stale or fatal.

numba checks only the file of the function that it loads, although the code holds callees and
constants from other files. It names a cache file after its function, so the function has its
fingerprint in its name while the cache is opened. numba also lets any error of the cache through to
the caller. Here a damaged file is replaced, and code that cannot be saved stays in memory.
"""

import gc
import hashlib
import inspect
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.errors import NumbaError

from streamcp._numerics.fingerprint import Settings, fingerprint

_RENAMING = threading.Lock()


class GuardedCache:
    """Stands in for a dispatcher's `compile`, which runs only on a call with new types."""

    def __init__(self, dispatcher: Any, settings: Settings) -> None:
        self._dispatcher = dispatcher
        self._compile = dispatcher.compile
        self._settings = settings
        self._function = dispatcher.py_func
        self._name = dispatcher.py_func.__qualname__

    def __call__(self, signature: Any) -> Any:
        if signature in self._dispatcher.signatures:
            return self._compile(signature)
        with _collector_paused():
            return self._load_or_compile(signature)

    def _load_or_compile(self, signature: Any) -> Any:
        # numba puts the line in the file's name, so a function that has moved has new files too.
        line = self._function.__code__.co_firstlineno
        version = _short(f"{fingerprint(self._function, self._settings)} {line}")
        # Processes that wrote different signatures to one index could mix up their code.
        tag = f"{version}.{_short(str(signature))}"
        self._open(tag)
        self._remove(other_than=version)
        # The second try replaces damaged files, and the third gets past any that cannot be removed.
        for next_tag in (tag, uuid.uuid4().hex):
            try:
                return self._compile(signature)
            except NumbaError:
                raise
            except Exception:  # Unpickling a damaged file can raise nearly anything.
                self._remove(tag)
                if signature in self._dispatcher.signatures:  # Only the saving failed.
                    return self._compile(signature)
                self._open(next_tag)
        with suppress(OSError):
            self._compile(signature)
        self._remove(next_tag)
        return self._compile(signature)

    def _open(self, tag: str) -> None:
        # With no folder to write to, numba raises RuntimeError, and nothing is cached.
        with _RENAMING, suppress(RuntimeError, OSError):
            self._function.__qualname__ = f"{self._name}.{tag}"
            try:
                self._dispatcher.enable_caching()
            finally:
                self._function.__qualname__ = self._name

    def _remove(self, tag: str = "", *, other_than: str | None = None) -> None:
        """Delete this function's files for this Python: those with the tag, or other versions."""
        if (folder := self._dispatcher.stats.cache_path) is None:
            return
        name = f"{Path(inspect.getfile(self._function)).stem}.{self._name}"
        name = name.replace("<", "").replace(">", "")
        python = f"py{sys.version_info.major}{sys.version_info.minor}{getattr(sys, 'abiflags', '')}"
        with suppress(OSError):
            for path in Path(folder).glob(f"{name}[.-]{tag}*.{python}.*"):
                if other_than is None or other_than not in path.name:
                    with suppress(OSError):
                        path.unlink()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, and searching them for cycles takes an eighth of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
