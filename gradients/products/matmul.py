"""Gradients of matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import holomorphic
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, plain, rules


def _left(
    g: Tensor, a: Tensor, b: Tensor, out: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    if b.ndim == 1:
        outer = ops.reshape(g, (*g.shape, 1)) * b
        return outer.mT if transpose_a else outer
    if a.ndim == 1 and b.ndim > 2:
        return ops.squeeze(_left(g[..., None, :], a[None], b, out, False, transpose_b), -2)
    if transpose_a:
        return ops.matmul(b, g, transpose_a=transpose_b, transpose_b=True)
    return ops.matmul(g, b, transpose_b=not transpose_b)


def _right(
    g: Tensor, a: Tensor, b: Tensor, out: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    if a.ndim == 1 and b.ndim == 1:
        return g * a
    if a.ndim == 1:
        outer = ops.reshape(a, (a.size, 1)) * (g if g.ndim == 1 else g[..., None, :])
        return outer.mT if transpose_b else outer
    if b.ndim == 1:
        return ops.squeeze(_right(g[..., None], a, b[:, None], out, transpose_a, False), -1)
    if b.ndim == 2 and a.ndim > 2:
        # One product over all the rows, in place of one per batch and a sum.
        a, transpose_a = _rows(a.mT if transpose_a else a), False
        g = _rows(g)
    if transpose_b:
        return ops.matmul(g, a, transpose_a=True, transpose_b=transpose_a)
    return ops.matmul(a, g, transpose_a=not transpose_a)


def _rows(x: Tensor) -> Tensor:
    return ops.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))


holomorphic("MatMul", _left, _right)


def _matmul_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """Mask the rows and columns that are wholly dead. A finer pattern may let a NaN through."""
    a, b = map(ops.asarray, operands)
    a = a.mT if op.attrs["transpose_a"] else a
    b = b.mT if op.attrs["transpose_b"] else b
    if a.ndim == 1 or b.ndim == 1:
        lost = (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1)
        product = (a[None] if a.ndim == 1 else a) @ (b[:, None] if b.ndim == 1 else b)
        return ops.squeeze(product, lost)
    g, other, outer, inner = (a, b, -1, -2) if isinstance(a, Masked) else (b, a, -2, -1)
    # What only meets dead elements is zeroed first, or a NaN there would spread over the sum.
    other = ops.where(ops.any(masks.live(g), inner, keepdims=True).mT, plain(other), 0)
    product = plain(g) @ other if g is a else other @ plain(g)
    return masks.select(ops.any(masks.live(g), outer, keepdims=True), product)


rules["MatMul"] = _matmul_on_masks
