"""Parts of a flat state as arrays of their own, which cost compiled code nothing.

numba counts the references to every slice with an atomic instruction, and checks every reshape. In
a round of a few microseconds that is a tenth of the time, and of the code to compile.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, overload

from streamcp._numerics.arrays import Floats


def view(state: Floats, start: int, shape: Any, dtype: Any) -> np.ndarray:
    """The state from its float at `start` on, with this shape and type.

    In compiled code the size is not checked, and the view does not keep the state alive. So the
    state must be an argument from Python, and the view must not be returned there.
    """
    return np.ndarray(shape, dtype, state, 8 * int(start))


@overload(view, jit_options={"forceinline": True, "no_cfunc_wrapper": True})  # type: ignore[untyped-decorator]
def _compiled_view(state: Any, start: Any, shape: Any, dtype: Any) -> Any:
    def borrowed(state: Any, start: Any, shape: Any, dtype: Any) -> Any:
        return numba.carray(_pointer(np.int64(state.ctypes.data) + 8 * start), shape, dtype)

    return borrowed


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), generate
