"""Elementwise arithmetic."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.ops.conversion import astype, identity, operand
from gradtape.ops.define import (
    ANY,
    NUMERIC,
    QUOTIENT,
    REAL_INEXACT,
    common,
    elementwise,
    int8_if_bool,
    real_dtype,
)
from gradtape.ops.elementwise.operands import promoted
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = [
    "add", "subtract", "multiply", "divide", "true_divide", "divide_no_nan", "reciprocal",
    "floor_divide", "remainder", "mod", "fmod", "negative", "positive", "abs", "absolute", "fabs",
    "sign", "copysign", "add_n",
]  # fmt: skip


def _divide(xp: Any, x: Array, y: Array) -> Array:
    if xp is not np and y.size < x.size and KINDS[x.dtype] == "f":
        # XLA would multiply by the reciprocal of a divisor that it broadcasts, and `x / x.max()`
        # would often miss 1. This changes no result, but makes the divisor depend on `x`.
        y = xp.where(xp.isnan(x), x, y)
    return x / y


def _divide_no_nan(xp: Any, x: Array, y: Array) -> Array:
    return xp.where(y == 0, xp.zeros((), x.dtype), _divide(xp, x, y))


def _floor_divide(xp: Any, x: Array, y: Array) -> Array:
    quotient = xp.floor_divide(x, y)
    if xp is np:
        return quotient
    # XLA's own answers for a zero divisor are -1 for integers and NaN for floats.
    return xp.where(y == 0, x / y if KINDS[x.dtype] == "f" else 0, quotient)


_DIVISIBLE = common("biuf", then=int8_if_bool)

ADD = elementwise("Add", "add", ANY)
SUB = elementwise("Sub", "subtract", NUMERIC)
MUL = elementwise("Mul", "multiply", ANY)
DIV = elementwise("RealDiv", _divide, QUOTIENT)
DIV_NO_NAN = elementwise("DivNoNan", _divide_no_nan, QUOTIENT)
XDIVY = elementwise("Xdivy", lambda xp, x, y: xp.where(x == 0, 0, x / y), QUOTIENT)
FLOOR_DIV = elementwise("FloorDiv", _floor_divide, _DIVISIBLE)
FLOOR_MOD = elementwise("FloorMod", "remainder", _DIVISIBLE)
TRUNCATE_MOD = elementwise("TruncateMod", "fmod", _DIVISIBLE)
NEG = elementwise("Neg", "negative", NUMERIC)
ABS = elementwise("Abs", "abs", ANY, real_dtype)
SIGN = elementwise("Sign", "sign", NUMERIC)
COPY_SIGN = elementwise("CopySign", "copysign", REAL_INEXACT)
ADD_N = elementwise("AddN", lambda xp, *terms: functools.reduce(xp.add, terms), ANY)


def add(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 + x2`."""
    return record(ADD, x1, x2)


def subtract(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 - x2`."""
    return record(SUB, x1, x2)


def multiply(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 * x2`."""
    return record(MUL, x1, x2)


def divide(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 / x2`."""
    return record(DIV, x1, x2)


def divide_no_nan(x: TensorLike, y: TensorLike) -> Tensor:
    """Return `x / y`, but 0, with zero gradients, where `y` is 0."""
    return record(DIV_NO_NAN, x, y)


def xdivy(x: Tensor, y: Tensor) -> Tensor:
    """Return `x / y`, but 0 where `x` is 0. Its own gradient at 0 / 0 is infinite, not 0."""
    return record(XDIVY, x, y)


def reciprocal(x: TensorLike, /) -> Tensor:
    """Return `1 / x` in the dtype of `x`: as in NumPy, that truncates for integers."""
    x = operand(x)
    return divide(1, x) if x._spec.inexact else astype(divide_no_nan(1, x), int8_if_bool(x.dtype))


def floor_divide(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 // x2`."""
    return record(FLOOR_DIV, x1, x2)


def remainder(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 % x2`, which has the sign of `x2`."""
    return record(FLOOR_MOD, x1, x2)


def fmod(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the remainder of `x1 / x2` that has the sign of `x1`."""
    return record(TRUNCATE_MOD, x1, x2)


def negative(x: TensorLike, /) -> Tensor:
    """Return `-x`."""
    return record(NEG, x)


def positive(x: TensorLike, /) -> Tensor:
    """Return `+x`."""
    return identity(x)


def abs(x: TensorLike, /) -> Tensor:
    """Return the magnitude of each element. Its gradient at 0 is 0."""
    return record(ABS, x)


def fabs(x: TensorLike, /) -> Tensor:
    """Return the magnitude of each real element, as a float. Its gradient at 0 is 0."""
    return abs(promoted("fabs", REAL_INEXACT, x))


def sign(x: TensorLike, /) -> Tensor:
    """Return `x / abs(x)`, and 0 at 0."""
    return record(SIGN, x)


def copysign(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the magnitude of `x1` with the sign of `x2`. Its gradient at `x1 = 0` is 0."""
    return record(COPY_SIGN, x1, x2)


def add_n(tensors: Sequence[TensorLike]) -> Tensor:
    """Return the sum of several tensors, as one op."""
    if not len(tensors):
        raise ValueError("AddN: the list of tensors is empty; give at least one")
    return record(ADD_N, *tensors)


true_divide = divide
mod = remainder
absolute = abs
