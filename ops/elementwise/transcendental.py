"""Exponentials, logarithms and hyperbolic functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gradtape.ops.define import INEXACT, REAL_INEXACT, elementwise, half_in_float32
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = [
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "logaddexp2", "sinh",
    "cosh", "tanh", "arcsinh", "asinh", "arccosh", "acosh", "arctanh", "atanh",
]  # fmt: skip


def _exact_at_powers(logarithm: str) -> Callable[..., Array]:
    """Mend a logarithm that is a rounding error from a whole number, or `floor` of it is 1 off."""

    def kernel(xp: Any, x: Array) -> Array:
        value = getattr(xp, logarithm)(x)
        if KINDS[x.dtype] == "c":
            return value
        whole = xp.rint(value)
        return xp.where(abs(value - whole) <= xp.finfo(x.dtype).eps * abs(whole), whole, value)

    return half_in_float32(kernel)


def _exp2(xp: Any, x: Array) -> Array:
    # XLA's own is `exp(x * ln 2)`, which is not exact even for whole numbers.
    return np.exp2(x) if xp is np else xp.power(2.0, x)


def _tanh_grad(xp: Any, g: Array, x: Array) -> Array:
    """The textbook `1 - tanh(x)**2` cancels to 0 from x = 19 on, and from 9 on in float32."""
    if xp is np or KINDS[x.dtype] == "c" or x.dtype.itemsize == 2:
        return g / xp.square(xp.cosh(x))
    decay = xp.exp(-2 * xp.abs(x))  # XLA's `cosh` takes two of these
    return g * (4 * decay / xp.square(1 + decay))


EXP = elementwise("Exp", "exp", INEXACT)
EXP2 = elementwise("Exp2", _exp2, INEXACT)
EXPM1 = elementwise("Expm1", "expm1", INEXACT)
LOG = elementwise("Log", "log", INEXACT)
LOG2 = elementwise("Log2", _exact_at_powers("log2"), INEXACT)
LOG10 = elementwise("Log10", _exact_at_powers("log10"), INEXACT)
LOG1P = elementwise("Log1p", "log1p", INEXACT)
LOG_ADD_EXP = elementwise("LogAddExp", "logaddexp", REAL_INEXACT)
LOG_ADD_EXP2 = elementwise("LogAddExp2", "logaddexp2", REAL_INEXACT)
SINH = elementwise("Sinh", "sinh", INEXACT)
COSH = elementwise("Cosh", "cosh", INEXACT)
TANH = elementwise("Tanh", "tanh", INEXACT)
TANH_GRAD = elementwise("TanhGrad", _tanh_grad, INEXACT)
ASINH = elementwise("Asinh", "arcsinh", INEXACT)
ACOSH = elementwise("Acosh", "arccosh", INEXACT)
ATANH = elementwise("Atanh", "arctanh", INEXACT)


def exp(x: TensorLike, /) -> Tensor:
    """Return `e ** x`."""
    return record(EXP, x)


def exp2(x: TensorLike, /) -> Tensor:
    """Return `2 ** x`."""
    return record(EXP2, x)


def expm1(x: TensorLike, /) -> Tensor:
    """Return `exp(x) - 1`, accurately for small `x`."""
    return record(EXPM1, x)


def log(x: TensorLike, /) -> Tensor:
    """Return the natural logarithm of each element."""
    return record(LOG, x)


def log2(x: TensorLike, /) -> Tensor:
    """Return the base-2 logarithm of each element."""
    return record(LOG2, x)


def log10(x: TensorLike, /) -> Tensor:
    """Return the base-10 logarithm of each element."""
    return record(LOG10, x)


def log1p(x: TensorLike, /) -> Tensor:
    """Return `log(1 + x)`, accurately for small `x`."""
    return record(LOG1P, x)


def logaddexp(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `log(exp(x1) + exp(x2))` without overflow. Where both are -inf, gradients are 0."""
    return record(LOG_ADD_EXP, x1, x2)


def logaddexp2(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `log2(2**x1 + 2**x2)` without overflow. Where both are -inf, gradients are 0."""
    return record(LOG_ADD_EXP2, x1, x2)


def sinh(x: TensorLike, /) -> Tensor:
    """Return the hyperbolic sine of each element."""
    return record(SINH, x)


def cosh(x: TensorLike, /) -> Tensor:
    """Return the hyperbolic cosine of each element."""
    return record(COSH, x)


def tanh(x: TensorLike, /) -> Tensor:
    """Return the hyperbolic tangent of each element."""
    return record(TANH, x)


def tanh_grad(g: Tensor, x: Tensor) -> Tensor:
    """Return `g` times the derivative of `tanh` at `x`."""
    return record(TANH_GRAD, g, x)


def arcsinh(x: TensorLike, /) -> Tensor:
    """Return the inverse of `sinh`."""
    return record(ASINH, x)


def arccosh(x: TensorLike, /) -> Tensor:
    """Return the inverse of `cosh` that is not negative."""
    return record(ACOSH, x)


def arctanh(x: TensorLike, /) -> Tensor:
    """Return the inverse of `tanh`."""
    return record(ATANH, x)


asinh = arcsinh
acosh = arccosh
atanh = arctanh
