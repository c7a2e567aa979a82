"""Exponentials, logarithms and trigonometry."""

from __future__ import annotations

from gradtape.ops.define import INEXACT, elementwise
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.record import record

__all__ = ["exp", "log", "log1p", "sin", "cos", "tanh"]

EXP = elementwise("Exp", "exp", INEXACT)
LOG = elementwise("Log", "log", INEXACT)
LOG1P = elementwise("Log1p", "log1p", INEXACT)
SIN = elementwise("Sin", "sin", INEXACT)
COS = elementwise("Cos", "cos", INEXACT)
TANH = elementwise("Tanh", "tanh", INEXACT)
# The textbook `1 - tanh(x)**2` cancels to 0 from x = 19 on, and from 9 on in float32.
TANH_GRAD = elementwise("TanhGrad", lambda xp, g, x: g / xp.square(xp.cosh(x)), INEXACT)


def exp(x: TensorLike, /) -> Tensor:
    """Return `e ** x`."""
    return record(EXP, x)


def log(x: TensorLike, /) -> Tensor:
    """Return the natural logarithm of each element."""
    return record(LOG, x)


def log1p(x: TensorLike, /) -> Tensor:
    """Return `log(1 + x)`, accurately for small `x`."""
    return record(LOG1P, x)


def sin(x: TensorLike, /) -> Tensor:
    """Return the sine of each element, in radians."""
    return record(SIN, x)


def cos(x: TensorLike, /) -> Tensor:
    """Return the cosine of each element, in radians."""
    return record(COS, x)


def tanh(x: TensorLike, /) -> Tensor:
    """Return the hyperbolic tangent of each element."""
    return record(TANH, x)


def tanh_grad(g: Tensor, x: Tensor) -> Tensor:
    """Return `g` times the derivative of `tanh` at `x`."""
    return record(TANH_GRAD, g, x)
