"""A model's lock, and the copies that are made under it."""

import copy
import threading
from typing import Any, Self


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """A re-entrant lock, whose copy is a new one."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()


class Locked:
    """Safe to share among threads, and to copy while another thread uses it.

    Attributes:
        lock: held during every call. Hold it yourself to make several calls as one.
    """

    def __init__(self) -> None:
        super().__init__()
        self.lock = Lock()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        with self.lock:
            twin._fill(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        # The state is copied, because it is written out after the lock has been released.
        with self.lock:
            return copy.deepcopy(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A memory map gives arrays that are read-only, and ours are updated in place.
        self._fill(copy.deepcopy(state))

    def _fill(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)
