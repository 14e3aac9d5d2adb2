"""A call that happens whole or not at all, also when it is interrupted."""

import copy
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def undone_on_failure(model: object, shared: Iterable[object]) -> Iterator[None]:
    """Put the model's attributes back if anything is raised. The `shared` parts are not copied."""
    before = copy.deepcopy(vars(model), {id(part): part for part in shared})
    try:
        yield
    except BaseException:
        vars(model).update(before)
        raise


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let Ctrl-C wait until the end. It is for a call that is quicker than a copy of its model."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    caught: list[Any] = []
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if caught:
            raise KeyboardInterrupt
