"""Modified Bessel functions of the first kind."""

from __future__ import annotations

import math
from typing import Any

from gradtape.ops.elementwise.series import polynomial
from gradtape.ops.special.define import library, special
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["i0", "i1"]


def _bessel_i(xp: Any, x: Array, order: int) -> Array:
    if order < 2:
        return (library(xp).i1 if order else library(xp).i0)(x)
    below, far = library(xp).i0(x), library(xp).i1(x)
    for n in range(1, order):
        below, far = far, below - 2 * n / x * far
    # That recurrence cancels near 0, where the power series takes over.
    series = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(12 + 3 * order)]
    near = (x / 2) ** order * polynomial(series, x * x / 4)
    return xp.where(xp.abs(x) < 2 + 2 * order, near, far)


BESSEL_I = special("BesselI", _bessel_i)


def i0(x: TensorLike, /) -> Tensor:
    """Return the modified Bessel function of the first kind, of order 0."""
    return bessel_i(x, 0)


def i1(x: TensorLike, /) -> Tensor:
    """Return the modified Bessel function of the first kind, of order 1."""
    return bessel_i(x, 1)


def bessel_i(x: TensorLike, order: int) -> Tensor:
    """Return that function for any whole order. The derivatives of `i0` and `i1` need them."""
    return record(BESSEL_I(order=order), x)
