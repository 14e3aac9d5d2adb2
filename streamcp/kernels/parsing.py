"""Kernels from text such as `Poly(1, 3) + 0.5 * Gaussian(2, on="x")`, without running it."""

import ast
from collections.abc import Callable
from typing import Any

from streamcp.kernels.gaussian import Fourier, Gaussian
from streamcp.kernels.kernel import Kernel
from streamcp.kernels.laplace import Laplace
from streamcp.kernels.polynomial import Linear, Poly, Polynomial

_KINDS: dict[str, Callable[..., Kernel]] = {
    kind.__name__.lower(): kind for kind in (Linear, Poly, Polynomial, Gaussian, Laplace, Fourier)
}


def parse_kernel(text: str) -> Kernel:
    """The kernel that `repr` prints as `text`. Letter case and empty brackets do not matter."""
    try:
        kernel = _value(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, TypeError, OverflowError, RecursionError):
        kernel = None
    if not isinstance(kernel, Kernel):
        raise ValueError(
            f"{text!r} is not a kernel: combine Linear(), Poly(d, e), Polynomial(power), "
            "Gaussian(bandwidth), Laplace(bandwidth) and Fourier(bandwidth) with +, * and numbers"
        )
    return kernel


def _value(node: ast.expr) -> Any:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _value(left) + _value(right)
        case ast.BinOp(left, ast.Mult(), right):
            return _value(left) * _value(right)
        case ast.Call(ast.Name(name), arguments, keywords) if name.lower() in _KINDS:
            named = {str(keyword.arg): _argument(keyword.value) for keyword in keywords}
            return _KINDS[name.lower()](*map(_argument, arguments), **named)
        case ast.Name(name) if name.lower() in _KINDS:
            return _KINDS[name.lower()]()
        case ast.Constant(int() | float() as number):
            return number
    raise SyntaxError


def _argument(node: ast.expr) -> Any:
    match node:
        case ast.Name("x" | "y" | "xy" as on) | ast.Constant("x" | "y" | "xy" as on):
            return on
    return _value(node)
