"""Logarithms of sums, of odds and of probabilities that may be 0."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, overload

from gradtape.ops.arrays.manipulation import reshape, transpose
from gradtape.ops.conversion import astype, operand, real, stop_gradient
from gradtape.ops.define import QUOTIENT, REAL_QUOTIENT, define, elementwise, half_in_float32
from gradtape.ops.elementwise.arithmetic import xdivy
from gradtape.ops.elementwise.operands import promoted, result_dtype
from gradtape.ops.elementwise.surface import abs, exp, isfinite, log, sign, where
from gradtape.ops.reductions.basic import sum, summed
from gradtape.ops.reductions.lowering import reduced
from gradtape.ops.shapes import Axes, normalize_axes, reduced_shape
from gradtape.ops.special.define import special
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.record import record
from gradtape.tape.table import definitions
from gradtape.tape.tensor import Operand

__all__ = ["logsumexp", "expit", "logit", "xlogy", "xlog1py"]


@half_in_float32
def _logsumexp(xp: Any, x: Array, axis: int) -> Array:
    if not x.shape[axis]:
        return xp.full(reduced_shape(x.shape, (axis,), keepdims=True), -xp.inf, x.dtype)
    top = reduced(xp, "max", x, (axis,), True)
    # The largest term is 1. Leaving it to `log1p` keeps the digits of terms far smaller.
    is_top = x == top
    others = summed(xp, xp.where(is_top, 0, xp.exp(x - top)), (axis,), True)
    ties = summed(xp, is_top.astype(x.dtype), (axis,), True) - 1
    return top + xp.log1p(others + ties)


def _logsumexp_spec(x: Spec, axis: int) -> Spec:
    return spec_of(reduced_shape(x.shape, (axis,), keepdims=True), x.dtype)


def _logit(xp: Any, p: Array) -> Array:
    # Near a half the odds are near 1, and their logarithm would cancel.
    return xp.where(p < 0.25, xp.log(p / (1 - p)), xp.log1p((2 * p - 1) / (1 - p)))


def _times(logarithm: str) -> Callable[..., Array]:
    return lambda xp, x, y: xp.where((x == 0) & ~xp.isnan(y), 0, x * getattr(xp, logarithm)(y))


LOG_SUM_EXP = define("LogSumExp", _logsumexp, _logsumexp_spec, REAL_QUOTIENT)
"""It reduces one axis, and keeps it at length 1."""
LOGIT = special("Logit", _logit)
XLOGY = elementwise("Xlogy", _times("log"), QUOTIENT)
XLOG1PY = elementwise("Xlog1py", _times("log1p"), QUOTIENT)


@overload
def logsumexp(
    a: TensorLike,
    axis: Axes = None,
    b: TensorLike | None = None,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
) -> Tensor: ...
@overload
def logsumexp(
    a: TensorLike,
    axis: Axes = None,
    b: TensorLike | None = None,
    keepdims: bool = False,
    *,
    return_sign: Literal[True],
) -> tuple[Tensor, Tensor]: ...
def logsumexp(
    a: TensorLike,
    axis: Axes = None,
    b: TensorLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Tensor | tuple[Tensor, Tensor]:
    """Return `log(sum(b * exp(a), axis))` without overflow. Of only -inf, its gradient is 0.

    With `return_sign`, return the logarithm of the sum's magnitude, and the sum's sign.
    """
    a = operand(a)
    if b is None and not return_sign and a._spec.kind != "c":
        axes = normalize_axes(LOG_SUM_EXP.name, axis, a.ndim)
        merged, along = _as_one_axis(a, axes)
        result = record(LOG_SUM_EXP(axis=along), merged)
        return reshape(result, reduced_shape(a.shape, axes, keepdims))
    total, shift = _weighted_sum(a, 1 if b is None else b, axis, keepdims)
    # A sum without terms has the logarithm -inf, which `shift` supplies, and no gradient.
    nonzero = where(shift == -math.inf, 1, total)
    if return_sign:
        return log(abs(nonzero)) + shift, sign(total)
    return log(nonzero) + shift


def _as_one_axis(a: Operand, axes: tuple[int, ...]) -> tuple[Operand, int]:
    """Merge some axes of `a` into one, and say which that is."""
    if len(axes) == 1:
        return a, axes[0]
    others = [i for i in range(a.ndim) if i not in axes]
    shape = [*(a.shape[i] for i in others), math.prod(a.shape[i] for i in axes)]
    return reshape(transpose(a, [*others, *sorted(axes)]), shape), len(others)


def _weighted_sum(
    a: TensorLike, b: TensorLike, axis: Axes, keepdims: bool
) -> tuple[Tensor, Tensor]:
    """Return `sum(b * exp(a - shift))`, and a `shift` that keeps it in range."""
    dtype = result_dtype(LOG_SUM_EXP.name, QUOTIENT, a, b)
    a, b = astype(a, dtype), astype(b, dtype)
    counted = stop_gradient(where(b == 0, -math.inf, real(a)))
    axes = normalize_axes(LOG_SUM_EXP.name, axis, counted.ndim)
    shift = logsumexp(counted, axes, keepdims=True)
    a = a - where(isfinite(shift), shift, 0)
    # A term of weight 0 may overflow. It must add nothing, yet its weight has a gradient.
    terms = where((b == 0) & ~(real(a) <= 0), xdivy(b, exp(-a)), b * exp(a))
    total = sum(terms, axes, keepdims=keepdims)
    return total, reshape(shift, total.shape)


def expit(x: TensorLike, /) -> Tensor:
    """Return `1 / (1 + exp(-x))`. It is the same op as `gt.nn.sigmoid`."""
    # By name, since the network ops are built on this family.
    return record(definitions["Sigmoid"], promoted("expit", REAL_QUOTIENT, x))


def logit(x: TensorLike, /) -> Tensor:
    """Return `log(x / (1 - x))`, the inverse of `expit`."""
    return record(LOGIT, x)


def xlogy(x: TensorLike, y: TensorLike, /) -> Tensor:
    """Return `x * log(y)`, but 0 where `x` is 0, even if `y` is."""
    return record(XLOGY, x, y)


def xlog1py(x: TensorLike, y: TensorLike, /) -> Tensor:
    """Return `x * log1p(y)`, but 0 where `x` is 0, even if `y` is -1."""
    return record(XLOG1PY, x, y)
