"""How loops are compiled. Settings are explicit, or numba would take them from a caller.

numba checks the types of every call from Python, at a cost for each array, and most for an array of
records. So state lives in a few flat arrays, which compiled code views as records.
"""

import json
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted, register_jitable

from streamcp._numerics.caching import GuardedCache

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a function that it meets, even one of its own such as `min`, once for each set of
# options among its callers, so the sets are few. A wrapper for callers in C would go unused.
_STRICT = {"error_model": "numpy", "forceinline": True, "fastmath": False, "no_cfunc_wrapper": True}
_REORDERING = _STRICT | {"fastmath": {"reassoc", "contract"}}
# The options of every function that may be compiled, for the fingerprints of its callers.
_settings: dict[Callable[..., Any], str] = {}


def compiled(function: Function) -> Function:
    """An entry from Python, in strict IEEE arithmetic: the result is the same from every caller.

    It is not forced inline, which would have its body optimised again inside its Python wrapper.
    """
    dispatcher = numba.njit(function, **_noted(function, _STRICT | {"forceinline": False}))
    if is_jitted(dispatcher):  # It is not, under NUMBA_DISABLE_JIT.
        dispatcher.compile = GuardedCache(dispatcher, _settings)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A plain function that compiled ones may call, and that is compiled only as a part of them."""
    return cast(Function, register_jitable(**_noted(function, _STRICT))(function))


def vectorised(function: Function) -> Function:
    """`inlined`, with leave to reorder sums, which long dot products need to use SIMD.

    A division before a loop may then be moved into it, so leave that to an `inlined` function.
    """
    return cast(Function, register_jitable(**_noted(function, _REORDERING))(function))


def pasted(function: Function) -> Function:
    """For compiled callers only: the body is copied into each before anything is compiled.

    It suits a function that mostly calls others, since as `inlined` it would have all of them
    optimised one more time. Pasting more than that saves nothing. It takes its caller's arithmetic.
    """
    return cast(Function, numba.njit(function, **_noted(function, _STRICT | {"inline": "always"})))


def _noted(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(options, default=sorted)
    if text not in (known := _settings.get(function, "")):  # It may be inlined and compiled too.
        _settings[function] = known + text
    return options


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
