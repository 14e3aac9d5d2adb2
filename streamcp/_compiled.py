"""How loops are compiled. Settings are explicit, or numba would take them from a caller."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with strict IEEE arithmetic: the result is the same from every caller."""
    return cast(Function, numba.njit(cache=True, error_model="numpy", fastmath=False)(function))


def vectorised(function: Function) -> Function:
    """Compile with leave to reorder sums, which long dot products need to use SIMD."""
    leave = {"reassoc", "contract"}
    return cast(Function, numba.njit(cache=True, error_model="numpy", fastmath=leave)(function))
