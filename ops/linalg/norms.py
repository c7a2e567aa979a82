"""Norms of vectors and matrices. None overflows or underflows unless its result does."""

from __future__ import annotations

import math
import numbers

import numpy as np

from gradtape.ops import surface as ops
from gradtape.ops.conversion import operand
from gradtape.ops.define import real_dtype
from gradtape.ops.linalg.matrices import choice, matrices, square
from gradtape.ops.linalg.spectral import svdvals
from gradtape.ops.linalg.systems import inv
from gradtape.ops.reductions.norms import EUCLIDEAN_NORM, P_NORM
from gradtape.ops.shapes import Axes, normalize_axes
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["norm", "vector_norm", "matrix_norm", "cond"]

Order = float | str | None

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _inexact(x: TensorLike) -> Operand:
    x = operand(x)
    return x if x._spec.inexact else ops.astype(x, np.float64)


def vector_norm(
    x: TensorLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """Return `sum(abs(x) ** ord) ** (1 / ord)` over `axis`, or over all the elements.

    An `ord` of inf gives the largest magnitude, -inf the smallest, and 0 the number of nonzeros.
    The gradient at the origin is 0.
    """
    x = _inexact(x)
    axis = tuple(sorted(normalize_axes("norm", axis, x.ndim)))
    if not isinstance(ord, numbers.Real) or math.isnan(ord):
        raise ValueError(f"norm: ord is {ord!r}, which is no norm of vectors; give a number")
    if ord == 2:
        return record(EUCLIDEAN_NORM(axis=axis, keepdims=bool(keepdims)), x)
    if ord == 0:  # counted with `sign`, so that the gradient is zero rather than missing
        return ops.sum(ops.where(ops.isnan(x), 1, ops.sign(ops.abs(x))), axis, keepdims=keepdims)
    if ord == 1 or (ord == math.inf and not x.size):
        return ops.sum(ops.abs(x), axis, keepdims=keepdims)
    if math.isinf(ord):
        return (ops.max if ord > 0 else ops.min)(ops.abs(x), axis, keepdims=keepdims)
    return record(P_NORM(axis=axis, keepdims=bool(keepdims), p=float(ord)), x)


def matrix_norm(x: TensorLike, /, *, keepdims: bool = False, ord: Order = "fro") -> Tensor:
    """Return a norm of each matrix. The gradient at a zero matrix is 0.

    `ord` is "fro" for the Euclidean norm of the elements, "nuc" for the sum of the singular values,
    2 for the largest of those, 1 for the largest absolute column sum, or inf for the largest
    absolute row sum. -2, -1 and -inf give the smallest.
    """
    x = _inexact(matrices("norm", x))
    if ord in (None, "f", "fro"):
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    choice("norm", "ord", ord, *_MATRIX_ORDERS)
    if ord in ("nuc", 2, -2):
        parts = ops.astype(svdvals(x), real_dtype(x.dtype))
    else:
        parts = vector_norm(x, axis=-2 if ord in (1, -1) else -1, ord=1)
    overall = 1 if ord == "nuc" else math.inf if ord in (1, 2, math.inf) else -math.inf
    result = vector_norm(parts, axis=-1, ord=overall)
    return ops.expand_dims(result, (-2, -1)) if keepdims else result


def norm(x: TensorLike, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return a `vector_norm` over one axis, or a `matrix_norm` over two.

    Without `ord`, it is the Euclidean norm of the elements, over any axes.
    """
    x = operand(x)
    axes = normalize_axes("norm", axis, x.ndim)
    if ord is None:
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if len(axes) == 2:
        result = matrix_norm(ops.moveaxis(x, axes, (-2, -1)), ord=ord)
        return ops.expand_dims(result, axes) if keepdims else result
    if len(axes) != 1 or isinstance(ord, str):
        raise ValueError(
            f"norm: ord={ord!r} means nothing over {len(axes)} axes of shape {x.shape}; give one "
            "axis for a norm of vectors or two for a norm of matrices, or call vector_norm"
        )
    return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)


def cond(x: TensorLike, p: Order = None) -> Tensor:
    """Return the condition number of each matrix in the `matrix_norm` of order `p`, or of 2."""
    x = matrices("cond", x)
    if 0 in x.shape[-2:]:
        raise np.linalg.LinAlgError(f"cond: shape {x.shape} is empty; give a row and a column")
    if p in (None, 2, -2):
        s = svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        choice("cond", "p", p, *_MATRIX_ORDERS)
        ratio = matrix_norm(x, ord=p) * matrix_norm(inv(square("cond", x)), ord=p)
    # A singular matrix gives inf, as in NumPy. Selecting a constant would make its gradient 0.
    singular = ops.isnan(ratio) & ~ops.any(ops.isnan(x), (-2, -1))
    return ops.where(singular, 1 + matrix_norm(x), ratio) / ~singular
