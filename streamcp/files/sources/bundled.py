"""The tables that come with river, by names such as `river.datasets:AirlinePassengers`."""

import inspect
from pathlib import Path
from typing import Any

PREFIX = "river.datasets:"


def bundled_path(name: str) -> Path:
    """The file of a data set that needs no download."""
    from river import datasets  # It is slow to import.

    bundled: dict[str, Any] = {
        PREFIX + title: kind
        for title, kind in inspect.getmembers(datasets, inspect.isclass)
        if issubclass(kind, datasets.base.FileDataset)
        and not issubclass(kind, datasets.base.RemoteDataset)
    }
    if name not in bundled:
        titles = ", ".join(known.removeprefix(PREFIX) for known in bundled)
        raise ValueError(f"river has no such file of its own: it has {titles}")
    return Path(bundled[name]().path)
