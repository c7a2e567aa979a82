"""Products of vectors and matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap

from gradtape.ops.define import ANY, define
from gradtape.ops.reductions.lowering import reduced
from gradtape.ops.shapes import broadcast_shapes
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Shape, Spec, backend, spec_of
from gradtape.tape.record import record

__all__ = ["matmul"]

_FEWEST_TO_SWAP = 1 << 22  # multiplications


def _matmul(xp: Any, a: Array, b: Array, transpose_a: bool, transpose_b: bool) -> Array:
    if xp is not np and not transpose_b and backend.on_cpu():
        if transpose_a and a.ndim == 2:
            return _over_rows(a, b)
        if a.ndim == b.ndim == 1 and a.dtype in (np.float32, np.float64):
            return _dot(a, b)
    a, b = a.mT if transpose_a else a, b.mT if transpose_b else b
    if a.ndim > 2 and b.ndim == 2 and a.size:
        # A dense layer. Both libraries do far better with one large product than with many.
        return (a.reshape(-1, a.shape[-1]) @ b).reshape(*a.shape[:-1], b.shape[-1])
    return a @ b


def _sum_of_products(a: Array, b: Array) -> Array:
    """Return a dot product. XLA's own writes the products out."""
    return reduced(jnp, "sum", a * b, (0,), False)


def _dots(count: int, batched: Sequence[bool], a: Array, b: Array) -> tuple[Array, bool]:
    """Return the dot products of a batch, and that they are batched, as `custom_vmap` asks."""
    if all(batched):
        return jax.vmap(_sum_of_products)(a, b), True
    # As sums, the dot products of all pairs of rows would take rows * rows * length of memory.
    return a @ b if batched[0] else b @ a, True


_dot = custom_vmap(_sum_of_products)
_dot.def_vmap(_dots)


def _over_rows(a: Array, b: Array) -> Array:
    """Return `a.T @ b`, which is the gradient of a weight, in the way that suits XLA on the CPU."""
    rows, columns = a.shape
    if b.shape in ((rows,), (rows, 1)):
        # XLA would copy the matrix to transpose it, which takes 8 times as long as the product.
        return (b.reshape(rows) @ a).reshape(columns, *b.shape[1:])
    if (
        b.ndim == 2
        and rows >= 2 * columns >= 4 * b.shape[1]
        and columns * b.size >= _FEWEST_TO_SWAP
    ):
        # A wide result takes two thirds of the time of a tall one, and is small to transpose.
        return jax.lax.optimization_barrier(b.T @ a).T
    return a.T @ b


def _oriented(x: Spec, transposed: bool) -> Shape:
    if x.ndim < 1 + transposed:
        verb = "transposed" if transposed else "multiplied"
        raise ValueError(f"shape {x.shape} has too few axes to be {verb}; use * for scalars")
    return (*x.shape[:-2], x.shape[-1], x.shape[-2]) if transposed else x.shape


def _matmul_spec(a: Spec, b: Spec, transpose_a: bool, transpose_b: bool) -> Spec:
    left, right = _oriented(a, transpose_a), _oriented(b, transpose_b)
    inner, *columns = right[-2:]
    if left[-1] != inner:
        raise ValueError(
            f"shapes {left} and {right} do not line up: the first has {left[-1]} columns and the "
            f"second {inner} rows. Transpose or reshape one of them"
        )
    return spec_of((*broadcast_shapes(left[:-2], right[:-2]), *left[-2:-1], *columns), a.dtype)


MATMUL = define("MatMul", _matmul, _matmul_spec, ANY, opaque=True)
_VARIANTS = [[MATMUL(transpose_a=a, transpose_b=b) for b in (False, True)] for a in (False, True)]


def matmul(
    x1: TensorLike, x2: TensorLike, /, *, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """Return `x1 @ x2`, after swapping the last two axes of either if asked."""
    return record(_VARIANTS[bool(transpose_a)][bool(transpose_b)], x1, x2)
