"""Elementwise choices between operands."""

from __future__ import annotations

import math
from typing import Any

import jax.numpy as jnp

from gradtape.ops.conversion import asarray, astype, imag, operand, real
from gradtape.ops.define import ANY, BOOL, REAL, boolean, elementwise
from gradtape.ops.elementwise.logic import isnan
from gradtape.ops.elementwise.operands import result_dtype
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = ["where", "maximum", "minimum", "fmax", "fmin", "clip", "nan_to_num"]


def _clip(xp: Any, x: Array, low: Array, high: Array) -> Array:
    return xp.minimum(xp.maximum(x, low), high)


def _wins(xp: Any, x: Array, y: Array, larger: bool) -> Array:
    return (x >= y if larger else x <= y) | xp.isnan(x)


SELECT = elementwise("SelectV2", "where", lambda condition, x, y: [BOOL, *ANY(x, y)])
MAXIMUM = elementwise("Maximum", "maximum", REAL)
MINIMUM = elementwise("Minimum", "minimum", REAL)
CLIP = elementwise("ClipByValue", _clip, REAL)
WINS = elementwise("Wins", _wins, REAL, boolean)


def where(condition: TensorLike, x: TensorLike, y: TensorLike, /) -> Tensor:
    """Take `x` where `condition` holds and `y` elsewhere.

    What is not taken contributes exactly nothing to any gradient, even if it is NaN or infinite.
    """
    return record(SELECT, condition, x, y)


def maximum(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the larger of each pair, or NaN if either is. A tie shares the gradient equally."""
    return record(MAXIMUM, x1, x2)


def minimum(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the smaller of each pair, or NaN if either is. A tie shares the gradient equally."""
    return record(MINIMUM, x1, x2)


def wins(x: Tensor, y: Tensor, larger: bool) -> Tensor:
    """Say where `x` is the maximum of the two, or the minimum. A NaN wins, and in a tie both do."""
    return record(WINS(larger=larger), x, y)


def fmax(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Like `maximum`, but where only one operand is NaN, take the other."""
    return maximum(where(isnan(x1), x2, x1), where(isnan(x2), x1, x2))


def fmin(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Like `minimum`, but where only one operand is NaN, take the other."""
    return minimum(where(isnan(x1), x2, x1), where(isnan(x2), x1, x2))


def clip(
    a: TensorLike,
    a_min: TensorLike | None = None,
    a_max: TensorLike | None = None,
    *,
    min: TensorLike | None = None,
    max: TensorLike | None = None,
) -> Tensor:
    """Limit `a` to an interval. None means no limit; `min` and `max` are the bounds' other names.

    An element that is exactly at a bound keeps its gradient, and the bound gets none.
    """
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError(
            f"{CLIP.name}: a bound is given twice; use a_min and a_max, or min and max"
        )
    a, low, high = operand(a), min if a_min is None else a_min, max if a_max is None else a_max
    given = [bound for bound in (low, high) if bound is not None]
    lowest, highest = _range_of(result_dtype(CLIP.name, REAL, a, *given))
    # As in NumPy, a Python integer beyond the dtype's range is no limit, and so no overflow.
    if low is None or (type(low) is int and low < lowest):
        low = lowest
    if high is None or (type(high) is int and high > highest):
        high = highest
    return record(CLIP, a, low, high)


def _range_of(dtype: DType) -> tuple[float, float]:
    if KINDS[dtype] in "iu":
        return jnp.iinfo(dtype).min, jnp.iinfo(dtype).max
    return (False, True) if dtype == BOOL else (-math.inf, math.inf)


def nan_to_num(
    x: TensorLike, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN, +inf and -inf, the last two by default with the dtype's extreme finite values.

    What is replaced contributes exactly nothing to any gradient.
    """
    x = operand(x)
    if not x._spec.inexact:
        return asarray(x)
    largest = float(jnp.finfo(x.dtype).max)

    def replaced(part: Tensor) -> Tensor:
        result = where(isnan(part), nan, part)
        result = where(part == math.inf, largest if posinf is None else posinf, result)
        return where(part == -math.inf, -largest if neginf is None else neginf, result)

    result = replaced(real(x))
    return astype(result + 1j * replaced(imag(x)) if x._spec.kind == "c" else result, x.dtype)
