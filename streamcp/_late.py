"""A package's names, imported when they are first used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def late_names(
    package: dict[str, Any], homes: dict[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` for a package's globals. `homes` has each name's module."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        package[name] = getattr(import_module(f"streamcp.{homes[name]}"), name)
        return package[name]

    def names() -> list[str]:
        return sorted({*package, *homes})

    return find, names
