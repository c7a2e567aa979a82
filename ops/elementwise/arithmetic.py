"""Elementwise arithmetic."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.ops.define import (
    ANY,
    INEXACT,
    NUMERIC,
    common,
    elementwise,
    float64_if_exact,
    real_dtype,
)
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType, Spec
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = [
    "add", "subtract", "multiply", "divide", "true_divide", "divide_no_nan", "floor_divide",
    "remainder", "mod", "negative", "power", "pow", "square", "sqrt", "abs", "absolute", "sign",
    "add_n",
]  # fmt: skip

QUOTIENT = common(then=float64_if_exact)


def _divide_no_nan(xp: Any, x: Array, y: Array) -> Array:
    return xp.where(y == 0, xp.zeros((), x.dtype), x / y)


def _floor_divide(xp: Any, x: Array, y: Array) -> Array:
    quotient = xp.floor_divide(x, y)
    if xp is np:
        return quotient
    # XLA's own answers for a zero divisor are -1 for integers and NaN for floats.
    return xp.where(y == 0, x / y if KINDS[x.dtype] == "f" else 0, quotient)


def _power(xp: Any, x: Array, y: Array, exponent: int | None = None) -> Array:
    if exponent is not None:
        return x**exponent
    if KINDS[x.dtype] != "i":
        return xp.power(x, y)
    # NumPy raises for a negative power, which XLA cannot. Both give the truncated quotient.
    return xp.where((y < 0) & (xp.abs(x) != 1), 0, xp.power(x, xp.abs(y))).astype(x.dtype)


def _power_dtypes(x: Spec, y: Spec, exponent: int | None = None) -> list[DType]:
    dtypes = NUMERIC(x, y)
    if exponent is not None and exponent < 0 and KINDS[dtypes[0]] in "iu":
        raise ValueError(f"an integer cannot be raised to the power {exponent}; make it a float")
    return dtypes


ADD = elementwise("Add", "add", ANY)
SUB = elementwise("Sub", "subtract", NUMERIC)
MUL = elementwise("Mul", "multiply", ANY)
DIV = elementwise("RealDiv", "divide", QUOTIENT)
DIV_NO_NAN = elementwise("DivNoNan", _divide_no_nan, QUOTIENT)
FLOOR_DIV = elementwise("FloorDiv", _floor_divide, common("iuf"))
FLOOR_MOD = elementwise("FloorMod", "remainder", common("iuf"))
NEG = elementwise("Neg", "negative", NUMERIC)
POW = elementwise("Pow", _power, _power_dtypes)
SQUARE = elementwise("Square", "square", NUMERIC)
SQRT = elementwise("Sqrt", "sqrt", INEXACT)
ABS = elementwise("Abs", "abs", ANY, real_dtype)
SIGN = elementwise("Sign", "sign", NUMERIC)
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


def floor_divide(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 // x2`."""
    return record(FLOOR_DIV, x1, x2)


def remainder(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 % x2`, which has the sign of `x2`."""
    return record(FLOOR_MOD, x1, x2)


def negative(x: TensorLike, /) -> Tensor:
    """Return `-x`."""
    return record(NEG, x)


def power(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 ** x2`. An exponent that is a Python int is compiled in, as multiplications."""
    return record(POW(exponent=x2) if type(x2) is int else POW, x1, x2)


def square(x: TensorLike, /) -> Tensor:
    """Return `x * x`."""
    return record(SQUARE, x)


def sqrt(x: TensorLike, /) -> Tensor:
    """Return the square root of each element. Its gradient at 0 is infinite."""
    return record(SQRT, x)


def abs(x: TensorLike, /) -> Tensor:
    """Return the magnitude of each element. Its gradient at 0 is 0."""
    return record(ABS, x)


def sign(x: TensorLike, /) -> Tensor:
    """Return `x / abs(x)`, and 0 at 0."""
    return record(SIGN, x)


def add_n(tensors: Sequence[TensorLike]) -> Tensor:
    """Return the sum of several tensors, as one op."""
    if not len(tensors):
        raise ValueError("AddN: the list of tensors is empty; give at least one")
    return record(ADD_N, *tensors)


true_divide = divide
mod = remainder
pow = power
absolute = abs
