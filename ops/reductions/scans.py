"""Running sums and products, and the ops that differentiate products."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.creation import full
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import concatenate, reshape
from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import ANY, common, define
from gradtape.ops.reductions.basic import accumulator
from gradtape.ops.reductions.lowering import in_order
from gradtape.ops.shapes import normalize_axis, reduced_shape
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Op, Spec, backend
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["cumsum", "cumprod", "cumulative_sum", "cumulative_prod"]


def _cumsum(xp: Any, x: Array, axis: int, reverse: bool) -> Array:
    if xp is not np and backend.on_cpu():
        return in_order(xp.add, 0, x, axis=axis, reverse=reverse)
    return xp.flip(xp.cumsum(xp.flip(x, axis), axis), axis) if reverse else xp.cumsum(x, axis)


def _cumprod(xp: Any, x: Array, axis: int) -> Array:
    if xp is not np and backend.on_cpu():
        return in_order(xp.multiply, 1, x, axis=axis)
    return xp.cumprod(x, axis)


def _recurrence(xp: Any, terms: Array, links: Array, axis: int, reverse: bool) -> Array:
    widths = [(0, 0)] * links.ndim
    widths[axis] = (0, 1) if reverse else (1, 0)
    links = xp.pad(links, widths)  # nothing leads to the first term
    if backend.on_cpu():
        return in_order(lambda y, b, a: a * y + b, 0, terms, links, axis=axis, reverse=reverse)

    def one_after_another(first: list[Array], second: list[Array]) -> list[Array]:
        return [second[1] * first[0] + second[0], second[1] * first[1]]

    return jax.lax.associative_scan(one_after_another, [terms, links], reverse, axis)[0]


def _product_of_others(xp: Any, x: Array, axis: int) -> Array:
    def without_dividing() -> Array:
        def before(x: Array) -> Array:
            padded = xp.concatenate([xp.ones_like(total), x], axis)
            return _cumprod(xp, padded, axis)[on_axis(axis, slice(-1))]

        return before(x) * xp.flip(before(xp.flip(x, axis)), axis)

    # Dividing is several times as fast, and right unless the product is zero or out of range.
    total = x.prod(axis, keepdims=True)
    in_range = xp.all(xp.isfinite(total) & (xp.abs(total) >= jnp.finfo(x.dtype).tiny))
    if xp is np:
        return total / x if in_range else without_dividing()
    return jax.lax.cond(in_range, lambda: total / x, lambda: without_dividing().astype(x.dtype))


def _like_first(x: Spec, *others: Spec, **attrs: Any) -> Spec:
    return x


CUMSUM = define("Cumsum", _cumsum, _like_first, common(then=accumulator))
CUMPROD = define("Cumprod", _cumprod, _like_first, common(then=accumulator))
RECURRENCE = define("LinearRecurrence", _recurrence, _like_first, ANY, xla_only=True)
PRODUCT_OF_OTHERS = define("ProductOfOthers", _product_of_others, _like_first)


def recurrence(terms: Tensor, links: Tensor, axis: int, reverse: bool) -> Tensor:
    """Return `y`, where `y[i] = terms[i] + link * y[i - 1]`, or `y[i + 1]` if `reverse`.

    There is one link between each two neighbours, so `links` is shorter than `terms` by one.
    """
    return record(RECURRENCE(axis=axis, reverse=reverse), terms, links) if terms.size else terms


def _scan(
    op: Op, x: TensorLike, axis: int | None, dtype: DTypeLike | None, initial: int | None = None
) -> Tensor:
    x = operand(x) if dtype is None else astype(x, dtype)
    if axis is None or not x.ndim:
        x = reshape(x, x.size)
    axis = normalize_axis(op.name, axis or 0, x.ndim)
    result = record(op(axis=axis, reverse=False) if op is CUMSUM else op(axis=axis), x)
    if initial is not None:
        start = full(reduced_shape(x.shape, (axis,), keepdims=True), initial, result.dtype)
        result = concatenate([start, result], axis)
    return result if dtype is None else astype(result, dtype)


def cumsum(a: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Return the running sum along `axis`, or of the flattened tensor."""
    return _scan(CUMSUM, a, axis, dtype)


def cumprod(a: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Return the running product along `axis`, or of the flattened tensor.

    Its derivatives of every order are right where elements are zero.
    """
    return _scan(CUMPROD, a, axis, dtype)


def _with_an_axis(name: str, x: TensorLike, axis: int | None) -> Operand:
    x = operand(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"{name}: shape {x.shape} has several axes; say which with axis=")
    return x


def cumulative_sum(
    x: TensorLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Return the running sum along `axis`, starting with 0 if `include_initial`."""
    x = _with_an_axis("cumulative_sum", x, axis)
    return _scan(CUMSUM, x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: TensorLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Return the running product along `axis`, starting with 1 if `include_initial`."""
    x = _with_an_axis("cumulative_prod", x, axis)
    return _scan(CUMPROD, x, axis, dtype, 1 if include_initial else None)
