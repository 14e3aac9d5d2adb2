"""Files that a command writes. Each is checked before the long work, not after it."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def check_output(path: Path, *others: Path | None) -> None:
    """Refuse a path that cannot be written, or that is one of the command's other files."""
    if any(other is not None and _same_file(path, other) for other in others):
        raise ValueError(f"writing {path} would overwrite another of this command's files")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")


class Plot:
    """An image to come. Make it before the work, draw on `figure` afterwards, then `save`."""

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
        from matplotlib.text import Text

        for text in self.figure.findobj(Text):
            if "$" in text.get_text() and not text.get_text().startswith("$\\mathdefault"):
                text.set_parse_math(False)  # Only the ticks of a log scale are formulas.
        self.figure.savefig(self.path)


def _same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()
