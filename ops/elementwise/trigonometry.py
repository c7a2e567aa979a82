"""Trigonometry. Angles are in radians."""

from __future__ import annotations

import math
from typing import Any

from gradtape.ops.conversion import imag, operand, real
from gradtape.ops.define import INEXACT, QUOTIENT, REAL_INEXACT, elementwise, half_in_float32
from gradtape.ops.elementwise.operands import promoted
from gradtape.ops.elementwise.series import polynomial
from gradtape.ops.elementwise.vectorised import vectorised
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = [
    "sin", "cos", "tan", "arcsin", "asin", "arccos", "acos", "arctan", "atan", "arctan2", "atan2",
    "hypot", "angle", "sinc", "deg2rad", "radians", "rad2deg", "degrees",
]  # fmt: skip


@half_in_float32
def _direction(xp: Any, x: Array, y: Array) -> Array:
    larger = xp.maximum(xp.abs(x), xp.abs(y))
    x, y = x / larger, y / larger
    return xp.where(larger == 0, 0, x / xp.sqrt(x * x + y * y))


@half_in_float32
def _sinc(xp: Any, x: Array, order: int) -> Array:
    """Return a derivative of `sinc`: pi**order times that of f(t) = sin(t) / t, at t = pi * x."""
    t = math.pi * x
    # Whole half turns are dropped before `pi` can round them. Each only flips the sign.
    whole = xp.rint(xp.real(x))
    angle, flip = math.pi * (x - whole), 1 - 2 * (whole - 2 * xp.floor(whole / 2))
    # Differentiating t f = sin(t) n times gives each derivative from the one before.
    far = 0
    for n in range(order + 1):
        wave = (-1) ** (n // 2) * flip * (xp.cos(angle) if n % 2 else xp.sin(angle))
        far = (wave - n * far) / t
    # That cancels near 0, where the Taylor series takes over.
    powers = range(order % 2, 24 + 2 * order, 2)
    taylor = [(-1) ** ((p + order) // 2) / ((p + order + 1) * math.factorial(p)) for p in powers]
    near = polynomial(taylor, t * t) * (t if order % 2 else 1)
    return math.pi**order * xp.where(xp.abs(t) < 1 + order / 2, near, far)


SIN = elementwise("Sin", vectorised("sin"), INEXACT)
COS = elementwise("Cos", vectorised("cos"), INEXACT)
TAN = elementwise("Tan", vectorised("tan"), INEXACT)
ASIN = elementwise("Asin", vectorised("arcsin"), INEXACT)
ACOS = elementwise("Acos", vectorised("arccos"), INEXACT)
ATAN = elementwise("Atan", vectorised("arctan"), INEXACT)
ATAN_SLOPE = elementwise("AtanSlope", lambda xp, x: 1 / (1 + x * x), INEXACT)
ATAN2 = elementwise("Atan2", vectorised("arctan2"), REAL_INEXACT)
HYPOT = elementwise("Hypot", "hypot", REAL_INEXACT)
DIRECTION = elementwise("Direction", _direction, REAL_INEXACT)
SINC = elementwise("Sinc", _sinc, QUOTIENT)


def sin(x: TensorLike, /) -> Tensor:
    """Return the sine of each element, in radians."""
    return record(SIN, x)


def cos(x: TensorLike, /) -> Tensor:
    """Return the cosine of each element, in radians."""
    return record(COS, x)


def tan(x: TensorLike, /) -> Tensor:
    """Return the tangent of each element, in radians."""
    return record(TAN, x)


def arcsin(x: TensorLike, /) -> Tensor:
    """Return the angle from -pi/2 to pi/2 whose sine is `x`."""
    return record(ASIN, x)


def arccos(x: TensorLike, /) -> Tensor:
    """Return the angle from 0 to pi whose cosine is `x`."""
    return record(ACOS, x)


def arctan(x: TensorLike, /) -> Tensor:
    """Return the angle from -pi/2 to pi/2 whose tangent is `x`."""
    return record(ATAN, x)


def arctan_slope(x: Tensor) -> Tensor:
    """Return `1 / (1 + x * x)`. As one op, it has a gradient that does not underflow early."""
    return record(ATAN_SLOPE, x)


def arctan2(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the angle of the point (x2, x1), from -pi to pi. Its gradient at the origin is 0."""
    return record(ATAN2, x1, x2)


def hypot(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `sqrt(x1**2 + x2**2)` without overflow. Its gradient at the origin is 0."""
    return record(HYPOT, x1, x2)


def direction(x: Tensor, y: Tensor) -> Tensor:
    """Return `x / hypot(x, y)`. At the origin it is 0, and its gradient is NaN."""
    return record(DIRECTION, x, y)


def angle(z: TensorLike, deg: bool = False) -> Tensor:
    """Return the argument of each complex number, in degrees if `deg`. Its gradient at 0 is 0."""
    z = operand(z)
    result = arctan2(imag(z) if z._spec.kind == "c" else 0, real(z))
    return rad2deg(result) if deg else result


def sinc(x: TensorLike) -> Tensor:
    """Return `sin(pi * x) / (pi * x)`, and 1 at 0, where it is smooth to any order."""
    return sinc_derivative(x, 0)


def sinc_derivative(x: TensorLike, order: int) -> Tensor:
    """Return the derivative of `sinc` of that order."""
    return record(SINC(order=order), x)


def deg2rad(x: TensorLike, /) -> Tensor:
    """Convert degrees to radians."""
    return promoted("deg2rad", REAL_INEXACT, x) * (math.pi / 180)


def rad2deg(x: TensorLike, /) -> Tensor:
    """Convert radians to degrees."""
    return promoted("rad2deg", REAL_INEXACT, x) * (180 / math.pi)


asin = arcsin
acos = arccos
atan = arctan
atan2 = arctan2
radians = deg2rad
degrees = rad2deg
