"""How loops are compiled. Settings are explicit, or numba would take them from a caller."""

from collections.abc import Callable
from functools import partial, update_wrapper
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


def lean(function: Function) -> Function:
    """`compiled` without counting references, which costs more than a short loop does.

    The function itself must never hold a new array, though those that it calls may.
    """
    return cast(Function, _jit(function, fastmath=False, _nrt=False))


def direct(function: Function) -> Function:
    """A `lean` entry from Python that looks up its arguments' types only at the first call.

    On named tuples of arrays, the lookup takes numba longer than a whole round's arithmetic. In
    return, every call must pass exactly the types of the first.
    """
    dispatcher: Any = lean(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
        return function

    def first_call(*arguments: Any) -> Any:
        entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        call.__setstate__((entry, (), None, vars(call)))  # From now on, no Python in between.
        return entry(*arguments)

    call: Any = update_wrapper(partial(first_call), function)
    return cast(Function, call)
