"""A state, held by one run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from streamcp.files.saved.locking import sole_writer
from streamcp.files.saved.state import read_state
from streamcp.terminal.console import warn
from streamcp.terminal.outputs import check_output

Held = TypeVar("Held")


@contextmanager
def hold(
    read: Callable[[Path], Held], path: Path | None, seconds: float, *inputs: Path | None
) -> Iterator[Held | None]:
    """What the file holds, if it exists, once no other run is writing to it."""
    if path is None:
        yield None
        return
    check_output(path, *inputs, is_replaced=True)
    notice = f"{path} is in use by another run: waiting for up to {seconds:g} s"
    with sole_writer(path, seconds, lambda: warn(notice)):
        yield read(path) if path.exists() else None


hold_state = partial(hold, read_state)
