"""How loops are compiled. Settings are explicit, or numba would take them from a caller.

numba checks the types of every call from Python, at a cost for each array, and most for an array of
records. So state lives in a few flat arrays, which compiled code views as records.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_STRICT = {"no_cfunc_wrapper": True, "error_model": "numpy", "forceinline": True, "fastmath": False}


def compiled(function: Function) -> Function:
    """An entry from Python, in strict IEEE arithmetic: the result is the same from every caller."""
    try:
        return cast(Function, numba.njit(function, cache=True, **_STRICT))
    except RuntimeError:  # No folder can be written to, so each process compiles for itself.
        return cast(Function, numba.njit(function, **_STRICT))


def inlined(function: Function) -> Function:
    """A plain function that compiled ones may call, and that is compiled only as a part of them."""
    return cast(Function, register_jitable(**_STRICT)(function))


def vectorised(function: Function) -> Function:
    """`inlined`, with leave to reorder sums, which long dot products need to use SIMD.

    A division before a loop may then be moved into it, so leave that to an `inlined` function.
    """
    options = _STRICT | {"fastmath": {"reassoc", "contract"}}
    return cast(Function, register_jitable(**options)(function))


def pasted(function: Function) -> Function:
    """For compiled callers only: the body is copied into each before anything is compiled.

    It suits a function with one caller that mostly calls others. As `inlined`, it would have all
    that it calls optimised one more time. It takes the arithmetic of its caller.
    """
    return cast(Function, numba.njit(function, inline="always", **_STRICT))


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when numba finds one of our functions missing from its cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("streamcp."):
            self.given = True
            logging.getLogger("streamcp").warning("Compiling streamcp for this machine...")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Notice())
