"""Reductions over axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.diagonals import diagonal
from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import (
    INT64,
    REAL,
    CastRule,
    boolean,
    common,
    define,
    float64_if_exact,
)
from gradtape.ops.reductions.lowering import reduced
from gradtape.ops.shapes import Axes, normalize_axes, normalize_axis, reduced_shape
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType, Op, Spec, spec_of
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = [
    "sum", "prod", "mean", "max", "amax", "min", "amin", "argmax", "argmin", "any", "all", "trace",
]  # fmt: skip

_MOST_IN_A_ROW = 4096


def reduction(
    name: str,
    compute: str | Callable[..., Any],
    cast: CastRule,
    result: DType | None = None,
    needs_elements: bool = False,
) -> Op:
    """Create an op with the attrs `axis` (a sorted tuple) and `keepdims`."""

    def infer(x: Spec, axis: tuple[int, ...], keepdims: bool) -> Spec:
        if needs_elements and 0 in [x.shape[i] for i in axis]:
            raise ValueError(f"shape {x.shape} has no elements along axis {axis}; it needs one")
        return spec_of(reduced_shape(x.shape, axis, keepdims), result or x.dtype)

    return define(name, compute, infer, cast)


def reduce(op: Op, x: TensorLike, axis: Axes, keepdims: bool, dtype: Any = None) -> Tensor:
    """Record a reduction, in `dtype` if that is given."""
    x = operand(x) if dtype is None else astype(x, dtype)
    over = _over_plain_axis if axis is None or type(axis) is int else _over
    result = record(over(op, axis, len(x._spec.shape), bool(keepdims)), x)
    return result if dtype is None else astype(result, dtype)


def _over(op: Op, axis: Axes, ndim: int, keepdims: bool) -> Op:
    return op(axis=tuple(sorted(normalize_axes(op.name, axis, ndim))), keepdims=keepdims)


_over_plain_axis: Callable[..., Op] = lru_cache(maxsize=1024)(_over)


def accumulator(dtype: DType) -> DType:
    """Return the dtype of a sum or a product: integers widen to 64 bits."""
    return {"b": INT64, "i": INT64, "u": np.dtype(np.uint64)}.get(KINDS[dtype], dtype)


def summed(xp: Any, x: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    # NumPy sums pairwise only along the last axis. Down a million rows, float32 loses 3 digits.
    long = xp is np and x.size > _MOST_IN_A_ROW and x.dtype == np.float32
    long = long and math.prod([x.shape[i] for i in axis]) > _MOST_IN_A_ROW
    if long and (axis[-1] != x.ndim - 1 or not x.flags.c_contiguous):
        return x.sum(axis, np.float64, keepdims=keepdims).astype(x.dtype)
    return reduced(xp, "sum", x, axis, keepdims)


def _mean(xp: Any, x: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    # The sum, and the count, may both be too large for half precision.
    total = summed(xp, x.astype(np.float32) if x.dtype.itemsize == 2 else x, axis, keepdims)
    return total / math.prod([x.shape[i] for i in axis])


def _method(name: str) -> Callable[..., Array]:
    return lambda xp, x, axis, keepdims: reduced(xp, name, x, axis, keepdims)


def _position(name: str) -> Callable[..., Array]:
    return lambda xp, x, axis, keepdims: getattr(xp, name)(x, axis[0], keepdims=keepdims)


SUM = reduction("Sum", summed, common(then=accumulator))
PROD = reduction("Prod", _method("prod"), common(then=accumulator))
MEAN = reduction("Mean", _mean, common(then=float64_if_exact))
MAX = reduction("Max", _method("max"), REAL, needs_elements=True)
MIN = reduction("Min", _method("min"), REAL, needs_elements=True)
ARG_MAX = reduction("ArgMax", _position("argmax"), REAL, INT64, needs_elements=True)
ARG_MIN = reduction("ArgMin", _position("argmin"), REAL, INT64, needs_elements=True)
ANY = reduction("Any", "any", common(then=boolean))
ALL = reduction("All", "all", common(then=boolean))


def sum(
    a: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """Add up the elements along `axis`, or all of them."""
    return reduce(SUM, a, axis, keepdims, dtype)


def prod(
    a: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """Multiply the elements along `axis`, or all of them. Derivatives are right at zeros too."""
    return reduce(PROD, a, axis, keepdims, dtype)


def trace(
    a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Tensor:
    """Add up a diagonal: the main one, or that `offset` above it."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype)


def mean(
    a: TensorLike, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """Average the elements along `axis`, or all of them."""
    return reduce(MEAN, a, axis, keepdims, dtype)


def max(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Return the largest element along `axis`, or NaN if there is one. Ties share the gradient."""
    return reduce(MAX, a, axis, keepdims)


def min(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Return the smallest element along `axis`, or NaN if there is one. Ties share the gradient."""
    return reduce(MIN, a, axis, keepdims)


def _find(op: Op, a: TensorLike, axis: int | None, keepdims: bool) -> Tensor:
    a = operand(a)
    if axis is None:
        return reshape(reduce(op, reshape(a, -1), 0, False), (1,) * a.ndim if keepdims else ())
    return reduce(op, a, normalize_axis(op.name, axis, a.ndim), keepdims)


def argmax(a: TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """Return the index of the first largest element along `axis`, or in the flattened tensor."""
    return _find(ARG_MAX, a, axis, keepdims)


def argmin(a: TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """Return the index of the first smallest element along `axis`, or in the flattened tensor."""
    return _find(ARG_MIN, a, axis, keepdims)


def any(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Say whether some element along `axis` is nonzero."""
    return reduce(ANY, a, axis, keepdims)


def all(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Say whether every element along `axis` is nonzero."""
    return reduce(ALL, a, axis, keepdims)


amax = max
amin = min
