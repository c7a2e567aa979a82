"""Rounding, and other functions that move in steps. Rounding has gradient 0, at a step too."""

from __future__ import annotations

from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.define import INEXACT, REAL, REAL_INEXACT, elementwise
from gradtape.ops.shapes import integer
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.record import record

__all__ = ["floor", "ceil", "trunc", "fix", "rint", "round", "around", "heaviside", "nextafter"]

FLOOR = elementwise("Floor", "floor", REAL)
CEIL = elementwise("Ceil", "ceil", REAL)
TRUNC = elementwise("Trunc", "trunc", REAL)
RINT = elementwise("Rint", "rint", INEXACT)
HEAVISIDE = elementwise("Heaviside", "heaviside", REAL_INEXACT)
NEXT_AFTER = elementwise("NextAfter", "nextafter", REAL_INEXACT)


def floor(x: TensorLike, /) -> Tensor:
    """Round down to a whole number."""
    return record(FLOOR, x)


def ceil(x: TensorLike, /) -> Tensor:
    """Round up to a whole number."""
    return record(CEIL, x)


def trunc(x: TensorLike, /) -> Tensor:
    """Round towards zero to a whole number."""
    return record(TRUNC, x)


def rint(x: TensorLike, /) -> Tensor:
    """Round to the nearest whole number, as a float. A half goes to the even one."""
    return record(RINT, x)


def round(a: TensorLike, decimals: int = 0) -> Tensor:
    """Round to so many decimal places, or to tens, hundreds and so on if `decimals` is negative."""
    a = operand(a)
    decimals = integer("round", "decimals", decimals)
    scale = 10.0 ** abs(decimals)
    if a._spec.kind in "iu":
        return asarray(a) if decimals >= 0 else astype(rint(a / scale) * scale, a.dtype)
    if decimals == 0:
        return rint(a)
    return rint(a * scale) / scale if decimals > 0 else rint(a / scale) * scale


def heaviside(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is 0."""
    return record(HEAVISIDE, x1, x2)


def nextafter(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the float next to `x1` in the direction of `x2`. Its gradient is that of `x1`."""
    return record(NEXT_AFTER, x1, x2)


fix = trunc
around = round
