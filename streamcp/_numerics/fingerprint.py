"""A digest of all that goes into a function's machine code.

It is taken from the objects in memory, not from their files. So it follows calls and constants into
other modules, ignores other edits, and is right even if the files change under a process.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

import numpy as np

Settings = Mapping[Callable[..., Any], str]
_CONSTANTS = (int, float, complex, str, bytes, slice, range, np.generic, np.dtype)


def fingerprint(function: Callable[..., Any], settings: Settings) -> str:
    """`settings` tells how each function that may be compiled is, and so which ones to follow."""
    digest = hashlib.sha256()
    reached = [function]
    for caller in reached:  # The list grows as callees are found.
        cells = tuple(cell.cell_contents for cell in caller.__closure__ or ())
        parts = settings[caller], caller.__code__, caller.__defaults__, cells, *_globals(caller)
        for part in _flattened(parts):
            callee = getattr(part, "py_func", part) if callable(part) else None
            if isinstance(callee, type(function)) and callee in settings:
                if callee not in reached:
                    reached.append(callee)
                digest.update(f"function {reached.index(callee)}\n".encode())
            else:
                digest.update(f"{_described(part)}\n".encode())
    return digest.hexdigest()


def _globals(function: Callable[..., Any]) -> Iterator[tuple[str, object]]:
    """The globals that the function names, and what it names in modules of its own package."""
    names = _names(function.__code__)
    package = function.__module__.partition(".")[0]
    scopes = [function.__globals__]
    for scope in scopes:
        for name in filter(scope.__contains__, names):
            yield name, (value := scope[name])
            is_ours = isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package
            if is_ours and not any(vars(value) is known for known in scopes):
                scopes.append(vars(value))


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for constant in inner for name in _names(constant))]


def _flattened(value: object) -> Iterator[object]:
    if isinstance(value, CodeType):
        value = value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount
    if isinstance(value, frozenset):  # Its order differs from one process to the next.
        value = tuple(sorted(value, key=repr))
    if isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _flattened(item)
    else:
        yield value


def _described(value: Any) -> str:
    """The same text in every process, so never an address."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype!r} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, (*_CONSTANTS, tuple)):
        return repr(value)
    if isinstance(value, type):  # A named tuple has fields, and an enumeration has members.
        return f"{value!r} {getattr(value, '_fields', '')} {getattr(value, '__members__', '')}"
    return str(getattr(value, "__name__", type(value).__name__))
