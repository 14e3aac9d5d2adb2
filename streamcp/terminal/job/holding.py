"""A state, held by one run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamcp.files.saved.locking import sole_writer
from streamcp.files.saved.state import State, read_state
from streamcp.terminal.console import warn
from streamcp.terminal.outputs import check_output


@contextmanager
def hold_state(path: Path | None, seconds: float, *inputs: Path | None) -> Iterator[State | None]:
    """What the file holds, if it exists, once no other run is writing to it."""
    if path is None:
        yield None
        return
    check_output(path, *inputs, is_replaced=True)
    notice = f"{path} is in use by another run: waiting for up to {seconds:g} s"
    with sole_writer(path, seconds, lambda: warn(notice)):
        yield read_state(path) if path.exists() else None
