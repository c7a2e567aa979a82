"""NumPy's named products of vectors and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.ops.arrays.axes import moveaxis
from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.conversion import conj, operand
from gradtape.ops.define import NUMERIC, elementwise
from gradtape.ops.elementwise.arithmetic import multiply
from gradtape.ops.products.contraction import contract, sum_in_dtype
from gradtape.ops.products.matmul import matmul
from gradtape.ops.shapes import ShapeLike, normalize_axes, normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.engine.spec import SCALAR_SPECS
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = [
    "tensordot", "dot", "inner", "vdot", "vecdot", "matvec", "vecmat", "outer", "kron", "cross",
]  # fmt: skip


def _paired(name: str, a: Operand, b: Operand, a_axes: ShapeLike, b_axes: ShapeLike) -> Tensor:
    """Sum over pairs of axes. The result has the other axes of `a`, then those of `b`."""
    a_axes, b_axes = normalize_axes(name, a_axes, a.ndim), normalize_axes(name, b_axes, b.ndim)
    if [a.shape[i] for i in a_axes] != [b.shape[i] for i in b_axes]:
        raise ValueError(
            f"{name}: axes {a_axes} of shape {a.shape} do not match axes {b_axes} of shape "
            f"{b.shape}; the axes that are summed need equal lengths, pair by pair"
        )
    partner = dict(zip(b_axes, a_axes))
    a_labels = tuple(range(a.ndim))
    b_labels = tuple([partner.get(i, a.ndim + i) for i in range(b.ndim)])
    out = tuple([label for label in a_labels + b_labels if label not in a_axes])
    return contract(a, a_labels, b, b_labels, out)


def tensordot(a: TensorLike, b: TensorLike, axes: int | Sequence[ShapeLike] = 2) -> Tensor:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or over two lists."""
    if isinstance(axes, int | np.integer) and axes >= 0:
        axes = tuple(range(-axes, 0)), tuple(range(axes))
    if not isinstance(axes, Sequence | np.ndarray) or len(axes) != 2:
        raise ValueError(f"tensordot: axes is {axes!r}; give a count, or the axes of each operand")
    return _paired("tensordot", operand(a), operand(b), *axes)


def _is_scalar(x: TensorLike) -> bool:
    return type(x) in SCALAR_SPECS or getattr(x, "shape", None) == ()


def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """Sum products over the last axis of `a` and the second to last, or only, axis of `b`."""
    if _is_scalar(a) or _is_scalar(b):
        return multiply(a, b)
    b = operand(b)
    return matmul(a, b) if b.ndim <= 2 else _paired("dot", operand(a), b, -1, -2)


def inner(a: TensorLike, b: TensorLike, /) -> Tensor:
    """Sum products over the last axis of each operand, conjugating neither."""
    if _is_scalar(a) or _is_scalar(b):
        return multiply(a, b)
    return _paired("inner", operand(a), operand(b), -1, -1)


def vdot(a: TensorLike, b: TensorLike, /) -> Tensor:
    """Return the sum of `conj(a) * b` over the flattened operands."""
    return _paired("vdot", conj(reshape(a, -1)), reshape(b, -1), 0, 0)


def vecdot(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    x1, x2 = operand(x1), operand(x2)
    first, second = (normalize_axis("vecdot", axis, x.ndim) for x in (x1, x2))
    if x1.shape[first] != x2.shape[second]:
        raise ValueError(
            f"vecdot: shapes {x1.shape} and {x2.shape} differ along axis {axis}; give vectors of "
            "one length"
        )
    if first - x1.ndim == second - x2.ndim:
        return sum_in_dtype(conj(x1) * x2, (first - x1.ndim,))
    return vecdot(moveaxis(x1, first, -1), moveaxis(x2, second, -1))


def _require_axes(name: str, matrix: Operand, vector: Operand) -> None:
    if matrix.ndim < 2 or vector.ndim < 1:
        raise ValueError(
            f"{name}: the matrix has shape {matrix.shape} and the vector {vector.shape}; give "
            "them at least two axes and one"
        )


def matvec(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Multiply matrices by vectors. The leading axes broadcast."""
    x1, x2 = operand(x1), operand(x2)
    _require_axes("matvec", x1, x2)
    return matmul(x1, x2[..., None])[..., 0] if x1.ndim > 2 else matmul(x2, x1, transpose_b=True)


def vecmat(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Multiply conjugated vectors by matrices. The leading axes broadcast."""
    x1, x2 = conj(x1), operand(x2)
    _require_axes("vecmat", x2, x1)
    return matmul(x1[..., None, :], x2)[..., 0, :] if x2.ndim > 2 else matmul(x1, x2)


def outer(a: TensorLike, b: TensorLike) -> Tensor:
    """Return the matrix of every element of `a` times every element of `b`."""
    a = operand(a)
    return reshape(a, (a.size, 1)) * reshape(b, -1)


def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """Return the Kronecker product: blocks of `b`, each scaled by one element of `a`."""
    if _is_scalar(a) or _is_scalar(b):
        return multiply(a, b)
    a, b = operand(a), operand(b)
    ndim = max(a.ndim, b.ndim)
    blocks, block = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    a = reshape(a, [n for count in blocks for n in (count, 1)])
    b = reshape(b, [n for length in block for n in (1, length)])
    return reshape(a * b, [count * length for count, length in zip(blocks, block)])


def cross_by_components(xp: Any, a: Array, b: Array) -> Array:
    (a0, a1, a2), (b0, b1, b2) = xp.unstack(a, axis=-1), xp.unstack(b, axis=-1)
    return xp.stack([a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0], -1)


# Composed, it would be a dozen ops, and take nearly twice as long on a few vectors.
CROSS = elementwise("Cross", cross_by_components, NUMERIC)


def cross(
    a: TensorLike,
    b: TensorLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Tensor:
    """Return the cross product of 3-vectors. `axis` stands for all three of the other axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    product = record(
        CROSS, _components_last(operand(a), axisa), _components_last(operand(b), axisb)
    )
    return product if axisc == -1 else moveaxis(product, -1, axisc)


def _components_last(x: Operand, axis: int) -> Operand:
    if x.shape[normalize_axis("cross", axis, x.ndim)] != 3:
        raise ValueError(
            f"cross: axis {axis} of shape {x.shape} is not of length 3; give a plane vector a "
            "third component of 0"
        )
    return x if axis == -1 else moveaxis(x, axis, -1)
