"""How loops are compiled. Settings are explicit, or numba would take them from a caller."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_jit = partial(numba.njit, cache=True, error_model="numpy", forceinline=True, no_cfunc_wrapper=True)


def compiled(function: Function) -> Function:
    """Compile with strict IEEE arithmetic: the result is the same from every caller."""
    return cast(Function, _jit(function, fastmath=False, _nrt=True))


def vectorised(function: Function) -> Function:
    """Compile with leave to reorder sums, which long dot products need to use SIMD."""
    return cast(Function, _jit(function, fastmath={"reassoc", "contract"}, _nrt=True))


def direct(function: Function) -> Function:
    """Compile an entry from Python that neither looks up types nor counts references.

    On named tuples of arrays, those two take numba longer than a whole round's arithmetic. In
    return, every call must pass the types of the first, and the function itself must never hold a
    new array, though those that it calls may.
    """
    dispatcher: Any = _jit(function, fastmath=False, _nrt=False)
    entry = None if hasattr(dispatcher, "compile") else dispatcher  # With NUMBA_DISABLE_JIT.

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)
