"""Keeps the peers' results between runs. streamcp's own are never kept."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cache:
    """A folder for each peer, and a file for each input. Without a `folder`, nothing is kept.

    The key leaves out code and versions: after changing a peer, delete its folder.
    """

    folder: Path | None = None

    def fetch(self, peer: str, inputs: Any, compute: Callable[[], Result]) -> Result:
        if self.folder is None:
            return compute()
        path = self.folder / peer / joblib.hash(inputs)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            joblib.dump(compute(), draft := path.with_suffix(".draft"))
            draft.replace(path)  # A run that is interrupted leaves no half of a result.
        return joblib.load(path)
