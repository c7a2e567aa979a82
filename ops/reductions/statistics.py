"""Measures of centre and spread, composed from the basic reductions."""

from __future__ import annotations

import math
from typing import Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.axes import moveaxis
from gradtape.ops.arrays.creation import full
from gradtape.ops.arrays.manipulation import broadcast_to, reshape, transpose
from gradtape.ops.arrays.sorting import sort
from gradtape.ops.conversion import as_dtype, astype, imag, operand, real
from gradtape.ops.define import float64_if_exact, real_dtype
from gradtape.ops.elementwise.logic import isnan
from gradtape.ops.elementwise.selection import where
from gradtape.ops.reductions import basic
from gradtape.ops.reductions.norms import EUCLIDEAN_NORM
from gradtape.ops.shapes import Axes, normalize_axes, reduced_shape
from gradtape.tape import Tensor, TensorLike, promotion
from gradtape.tape.engine import DType
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["var", "std", "ptp", "average", "median", "count_nonzero"]


def _widened(x: Operand, dtype: DType) -> Operand:
    """Convert to `dtype`, but not to half precision, in which sums and squares soon overflow."""
    dtype = np.dtype(np.float32) if KINDS[dtype] == "f" and dtype.itemsize == 2 else dtype
    return x if x.dtype == dtype else astype(x, dtype)


def _deviations(
    name: str,
    a: TensorLike,
    axis: Axes,
    dtype: DTypeLike | None,
    ddof: float,
    correction: float | None,
) -> tuple[Tensor, tuple[int, ...], float, DType]:
    """Return `a` less its mean, the axes, the degrees of freedom, and the dtype of a spread."""
    a = operand(a)
    if correction is not None and ddof:
        raise ValueError(f"{name}: ddof and correction mean the same; give only one of them")
    dtype = float64_if_exact(a.dtype) if dtype is None else as_dtype(name, dtype)
    if KINDS[dtype] not in "fc" or (a._spec.kind == "c" and KINDS[dtype] != "c"):
        raise TypeError(f"{name}: {a.dtype} cannot be averaged in {dtype}; leave dtype out")
    axis = tuple(sorted(normalize_axes(name, axis, a.ndim)))
    freedom = math.prod([a.shape[i] for i in axis]) - (ddof if correction is None else correction)
    a = _widened(a, dtype)
    return a - basic.mean(a, axis, keepdims=True), axis, float(max(freedom, 0)), real_dtype(dtype)


def var(
    a: TensorLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Tensor:
    """Return the squared distances from the mean, summed and divided by their count less `ddof`."""
    d, axis, freedom, dtype = _deviations("var", a, axis, dtype, ddof, correction)
    squares = real(d) ** 2 + imag(d) ** 2 if d._spec.kind == "c" else d**2
    return astype(basic.sum(squares, axis, keepdims=keepdims) / freedom, dtype)


def std(
    a: TensorLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
) -> Tensor:
    """Return the square root of `var`. Where the elements are all equal, its gradient is 0."""
    d, axis, freedom, dtype = _deviations("std", a, axis, dtype, ddof, correction)
    # Unlike the root of a sum of squares, the norm has that gradient, and does not underflow.
    norm = record(EUCLIDEAN_NORM(axis=axis, keepdims=bool(keepdims)), d)
    return astype(norm / math.sqrt(freedom), dtype)


def ptp(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Return the range of the elements, peak to peak: `max` less `min`."""
    a = operand(a)
    return basic.max(a, axis, keepdims=keepdims) - basic.min(a, axis, keepdims=keepdims)


def count_nonzero(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Count the elements that are not zero."""
    return basic.sum(astype(a, bool), axis, keepdims=keepdims)


@overload
def average(
    a: TensorLike,
    axis: Axes = None,
    weights: TensorLike | None = None,
    returned: Literal[False] = False,
    *,
    keepdims: bool = False,
) -> Tensor: ...
@overload
def average(
    a: TensorLike,
    axis: Axes = None,
    weights: TensorLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Tensor | tuple[Tensor, Tensor]: ...
def average(
    a: TensorLike,
    axis: Axes = None,
    weights: TensorLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """Return the weighted mean and, if `returned`, the sum of the weights.

    `weights` has the shape of `a`, or that of its `axis`. If they add up to zero, the result is
    NaN or infinite, where NumPy raises.
    """
    a = operand(a)
    axes = normalize_axes("average", axis, a.ndim)
    if weights is None:
        mean = basic.mean(a, axes, keepdims=keepdims)
        count = float(math.prod([a.shape[i] for i in axes]))
        return (mean, full(mean.shape, count, mean.dtype)) if returned else mean
    weights = operand(weights)
    if weights.shape != a.shape:
        if axis is None or weights.shape != tuple(a.shape[i] for i in axes):
            raise ValueError(
                f"average: weights of shape {weights.shape} fit neither shape {a.shape} nor its "
                f"axis {axis}; give one weight per element, or per position along `axis`"
            )
        weights = transpose(weights, np.argsort(axes).tolist())
        weights = reshape(weights, [n if i in axes else 1 for i, n in enumerate(a.shape)])
    dtype = float64_if_exact(promotion.promote(a._spec, weights._spec))
    a, weights = _widened(a, dtype), _widened(weights, dtype)
    total = basic.sum(weights, axes, keepdims=keepdims)
    mean = astype(basic.sum(a * weights, axes, keepdims=keepdims) / total, dtype)
    return (mean, broadcast_to(astype(total, dtype), mean.shape)) if returned else mean


def median(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Return the middle element, or the mean of the middle two; NaN if there is one.

    The gradient goes to the elements that a stable sort puts in the middle.
    """
    a = operand(a)
    axes = normalize_axes("median", axis, a.ndim)
    count = math.prod([a.shape[i] for i in axes])
    rows = moveaxis(a, axes, range(-len(axes), 0))
    rows = sort(reshape(rows, (*reduced_shape(a.shape, axes, False), count)))
    middle = basic.mean(rows[..., (count - 1) // 2 : count // 2 + 1], -1)
    if count and a._spec.inexact:
        middle = where(isnan(last := rows[..., -1]), last, middle)  # NaNs are sorted last
    return reshape(middle, reduced_shape(a.shape, axes, keepdims))
