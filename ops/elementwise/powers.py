"""Powers and roots."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import INEXACT, REAL_INEXACT, common, elementwise, int8_if_bool
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType, Spec, backend
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = ["power", "pow", "float_power", "square", "sqrt", "cbrt"]

_RAISABLE = common(then=int8_if_bool)
_WORTH_BRANCHING = 4096
"""Elements. A branch keeps XLA from fusing the power with its neighbours."""


def _inexact_power(xp: Any, x: Array, y: Array) -> Array:
    if xp is np or y.ndim or x.size < _WORTH_BRANCHING or not backend.on_cpu():
        return xp.power(x, y)
    # A float exponent is data, so XLA cannot see that `x ** 2.0` needs no call into libm.
    shortcuts = {2: xp.square, 1: xp.positive, 0.5: xp.sqrt, -0.5: lambda x: 1 / xp.sqrt(x)}
    choice = sum(i * (y == exponent) for i, exponent in enumerate(shortcuts, start=1))
    return jax.lax.switch(choice, [lambda x: xp.power(x, y), *shortcuts.values()], x)


def _integer_power(xp: Any, x: Array, y: Array) -> Array:
    if xp is np:
        return np.power(x, y)
    result = xp.ones_like(x)
    for bit in range(8 * y.dtype.itemsize):  # JAX's own reads only the lowest six bits of `y`
        result, x = xp.where((y >> bit) & 1, result * x, result), x * x
    return result


def _power(xp: Any, x: Array, y: Array, exponent: int | None = None) -> Array:
    if exponent is not None:
        return x**exponent
    if KINDS[x.dtype] in "fc":
        return _inexact_power(xp, x, y)
    # NumPy raises for a negative power, which XLA cannot. Both give the truncated quotient.
    power = _integer_power(xp, x, xp.where(y < 0, y & 1, y))
    return xp.where((y < 0) & (xp.abs(x) != 1), 0, power).astype(x.dtype)


def _power_dtypes(x: Spec, y: Spec, exponent: int | None = None) -> list[DType]:
    dtypes = _RAISABLE(x, y)
    if exponent is not None and exponent < 0 and KINDS[dtypes[0]] in "iu":
        raise ValueError(f"an integer cannot be raised to the power {exponent}; make it a float")
    return dtypes


def _power_term(xp: Any, c: Array, x: Array, y: Array, logs: int) -> Array:
    term = _inexact_power(xp, x, y)
    if logs:  # towards x = 0, a positive power falls faster than any power of the logarithm grows
        term = xp.where((x == 0) & (xp.real(y) > 0), 0, term * xp.log(x) ** logs)
    return xp.where(c == 0, 0, c * term)


POW = elementwise("Pow", _power, _power_dtypes)
POW_TERM = elementwise("PowTerm", _power_term, INEXACT)
SQUARE = elementwise("Square", "square", _RAISABLE)
ONE_MINUS_SQUARE = elementwise("OneMinusSquare", lambda xp, x: (1 - x) * (1 + x), INEXACT)
SQRT = elementwise("Sqrt", "sqrt", INEXACT)
CBRT = elementwise("Cbrt", "cbrt", REAL_INEXACT)


def power(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 ** x2`. An exponent that is a Python int is compiled in, as multiplications."""
    return record(POW(exponent=x2) if type(x2) is int else POW, x1, x2)


def float_power(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 ** x2`, computed in float64 or complex128."""
    x1 = operand(x1)
    return power(astype(x1, complex if x1._spec.kind == "c" else float), x2)


def power_term(c: TensorLike, x: Tensor, y: Tensor, logs: int = 0) -> Tensor:
    """Return `c * x**y * log(x)**logs`, and its limit at `x = 0`. It is 0 wherever `c` is.

    Every derivative of `x**y` is a sum of such terms.
    """
    return record(POW_TERM(logs=logs), c, x, y)


def square(x: TensorLike, /) -> Tensor:
    """Return `x * x`."""
    return record(SQUARE, x)


def one_minus_square(x: Tensor) -> Tensor:
    """Return `1 - x * x`. Its value does not cancel near 1, nor its gradient near 0."""
    return record(ONE_MINUS_SQUARE, x)


def sqrt(x: TensorLike, /) -> Tensor:
    """Return the square root of each element. Its gradient at 0 is infinite."""
    return record(SQRT, x)


def cbrt(x: TensorLike, /) -> Tensor:
    """Return the real cube root of each element. Its gradient at 0 is infinite."""
    return record(CBRT, x)


pow = power
