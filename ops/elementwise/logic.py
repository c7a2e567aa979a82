"""Comparisons, and operations on bools and bits."""

from __future__ import annotations

from gradtape.ops.define import (
    ANY,
    BOOL,
    FLOAT64,
    INT64,
    REAL,
    REAL_INEXACT,
    CastRule,
    boolean,
    common,
    elementwise,
    int8_if_bool,
)
from gradtape.ops.elementwise.operands import promoted
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import DType, Spec
from gradtape.tape.record import record

__all__ = [
    "equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isnan", "isinf",
    "isposinf", "isneginf", "isfinite", "signbit", "logical_and", "logical_or", "logical_xor",
    "logical_not", "bitwise_and", "bitwise_or", "bitwise_xor", "invert", "bitwise_invert",
    "bitwise_not", "left_shift", "bitwise_left_shift", "right_shift", "bitwise_right_shift",
]  # fmt: skip


def _compared(usual: CastRule) -> CastRule:
    """Compare integers in a dtype that holds both operands: `uint8 < 1000` is no overflow."""

    def cast(x: Spec, y: Spec) -> list[DType]:
        dtypes = usual(x, y)
        if (x.weak or y.weak) and dtypes[0].kind in "iu":
            return [INT64 if dtypes[0].itemsize < 8 else dtypes[0]] * 2
        integer_array = any(not (spec.inexact or spec.weak) for spec in (x, y))
        if integer_array and (x.inexact or y.inexact) and dtypes[0].kind != "c":
            return [FLOAT64] * 2  # arithmetic would round the integers to a narrower float
        return dtypes

    return cast


_TRUTH = common(then=lambda dtype: BOOL)
_BITS = common("biu")
_SHIFTABLE = common("biu", then=int8_if_bool)

EQUAL = elementwise("Equal", "equal", _compared(ANY), boolean)
NOT_EQUAL = elementwise("NotEqual", "not_equal", _compared(ANY), boolean)
LESS = elementwise("Less", "less", _compared(REAL), boolean)
LESS_EQUAL = elementwise("LessEqual", "less_equal", _compared(REAL), boolean)
GREATER = elementwise("Greater", "greater", _compared(REAL), boolean)
GREATER_EQUAL = elementwise("GreaterEqual", "greater_equal", _compared(REAL), boolean)
IS_NAN = elementwise("IsNan", "isnan", ANY, boolean)
IS_INF = elementwise("IsInf", "isinf", ANY, boolean)
IS_FINITE = elementwise("IsFinite", "isfinite", ANY, boolean)
SIGN_BIT = elementwise("SignBit", "signbit", REAL_INEXACT, boolean)
LOGICAL_AND = elementwise("LogicalAnd", "logical_and", _TRUTH)
LOGICAL_OR = elementwise("LogicalOr", "logical_or", _TRUTH)
LOGICAL_XOR = elementwise("LogicalXor", "logical_xor", _TRUTH)
LOGICAL_NOT = elementwise("LogicalNot", "logical_not", _TRUTH)
BITWISE_AND = elementwise("BitwiseAnd", "bitwise_and", _BITS)
BITWISE_OR = elementwise("BitwiseOr", "bitwise_or", _BITS)
BITWISE_XOR = elementwise("BitwiseXor", "bitwise_xor", _BITS)
INVERT = elementwise("Invert", "invert", _BITS)
LEFT_SHIFT = elementwise("LeftShift", "left_shift", _SHIFTABLE)
RIGHT_SHIFT = elementwise("RightShift", "right_shift", _SHIFTABLE)


def equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 == x2`."""
    return record(EQUAL, x1, x2)


def not_equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 != x2`."""
    return record(NOT_EQUAL, x1, x2)


def less(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 < x2`."""
    return record(LESS, x1, x2)


def less_equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 <= x2`."""
    return record(LESS_EQUAL, x1, x2)


def greater(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 > x2`."""
    return record(GREATER, x1, x2)


def greater_equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 >= x2`."""
    return record(GREATER_EQUAL, x1, x2)


def isnan(x: TensorLike, /) -> Tensor:
    """Say which elements are NaN."""
    return record(IS_NAN, x)


def isinf(x: TensorLike, /) -> Tensor:
    """Say which elements are infinite."""
    return record(IS_INF, x)


def isposinf(x: TensorLike) -> Tensor:
    """Say which elements are +inf."""
    return equal(promoted("isposinf", REAL, x), float("inf"))


def isneginf(x: TensorLike) -> Tensor:
    """Say which elements are -inf."""
    return equal(promoted("isneginf", REAL, x), float("-inf"))


def isfinite(x: TensorLike, /) -> Tensor:
    """Say which elements are neither infinite nor NaN."""
    return record(IS_FINITE, x)


def signbit(x: TensorLike, /) -> Tensor:
    """Say which elements have their sign bit set, as -0.0 has."""
    return record(SIGN_BIT, x)


def logical_and(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Say where both operands are nonzero."""
    return record(LOGICAL_AND, x1, x2)


def logical_or(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Say where either operand is nonzero."""
    return record(LOGICAL_OR, x1, x2)


def logical_xor(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Say where exactly one operand is nonzero."""
    return record(LOGICAL_XOR, x1, x2)


def logical_not(x: TensorLike, /) -> Tensor:
    """Say which elements are zero."""
    return record(LOGICAL_NOT, x)


def bitwise_and(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 & x2`."""
    return record(BITWISE_AND, x1, x2)


def bitwise_or(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 | x2`."""
    return record(BITWISE_OR, x1, x2)


def bitwise_xor(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 ^ x2`."""
    return record(BITWISE_XOR, x1, x2)


def invert(x: TensorLike, /) -> Tensor:
    """Return `~x`."""
    return record(INVERT, x)


def left_shift(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 << x2`."""
    return record(LEFT_SHIFT, x1, x2)


def right_shift(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return `x1 >> x2`."""
    return record(RIGHT_SHIFT, x1, x2)


bitwise_invert = bitwise_not = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
