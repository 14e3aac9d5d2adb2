"""Files that a command writes. Each is checked before the long work, not after it."""

from __future__ import annotations

import os
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_output(path: Path, *others: Path | None, is_replaced: bool = False) -> None:
    """Refuse a path that cannot be written, or that is one of the command's other files.

    A file that is replaced, not written in place, needs a folder that takes new files.
    """
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise ValueError(f"cannot write {path}: it is a loop of links")
    if any(other is not None and _same_file(path, other) for other in others):
        raise ValueError(f"writing {path} would overwrite another of this command's files")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.exists() and not target.parent.is_dir():
        folder = target.parent if path.is_symlink() else path.parent
        raise ValueError(f"cannot write {path}: there is no folder {folder}")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")
    if is_replaced and path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not an ordinary file")
    try:
        if is_replaced or not path.exists():
            tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {str(error.strerror).lower()}") from None


class Plot:
    """An image file, whose path is checked at once so that no work is wasted on a bad one.

    Make it before the work, draw on `figure` afterwards, and then call `save`.
    """

    def __init__(self, path: Path, *others: Path | None) -> None:
        if find_spec("matplotlib") is None:
            raise ValueError("an image needs matplotlib: install streamcp's `plot` extra")
        from matplotlib.figure import Figure

        check_output(path, *others)
        self.path = path
        self.figure: Figure = Figure(figsize=(9, 5), dpi=120, layout="constrained")
        if path.suffix[1:].lower() not in self.figure.canvas.get_supported_filetypes():
            raise ValueError(f"cannot tell the format of {path}: end it in .png, .svg or .pdf")

    def save(self) -> None:
        from streamcp.terminal.lettering import as_plain_text

        as_plain_text(self.figure)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.figure.savefig(self.path)


def _same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)
