"""Running sums and products, and the recurrence that differentiates a running product."""

from __future__ import annotations

from typing import Any

import jax
from numpy.typing import DTypeLike

from gradtape.ops.arrays.creation import full
from gradtape.ops.arrays.manipulation import concatenate, reshape
from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import ANY, common, define
from gradtape.ops.reductions.basic import accumulator, reduced_shape
from gradtape.ops.shapes import normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Op
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["cumsum", "cumprod", "cumulative_sum", "cumulative_prod"]


def _cumsum(xp: Any, x: Array, axis: int, reverse: bool) -> Array:
    return xp.flip(xp.cumsum(xp.flip(x, axis), axis), axis) if reverse else xp.cumsum(x, axis)


def _recurrence(xp: Any, terms: Array, links: Array, axis: int, reverse: bool) -> Array:
    terms, links = xp.moveaxis(terms, axis, 0), xp.moveaxis(links, axis, 0)
    if reverse:
        terms, links = terms[::-1], links[::-1]

    def step(y: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        y = pair[0] + pair[1] * y
        return y, y

    y = xp.concatenate([terms[:1], jax.lax.scan(step, terms[0], (terms[1:], links))[1]])
    return xp.moveaxis(y[::-1] if reverse else y, 0, axis)


CUMSUM = define("Cumsum", _cumsum, lambda x, **attrs: x, common(then=accumulator))
CUMPROD = define("Cumprod", "cumprod", lambda x, axis: x, common(then=accumulator))
RECURRENCE = define(
    "LinearRecurrence", _recurrence, lambda x, links, **attrs: x, ANY, xla_only=True
)


def recurrence(terms: Tensor, links: Tensor, axis: int, reverse: bool) -> Tensor:
    """Return `y`, where `y[i] = terms[i] + link * y[i - 1]`, or `y[i + 1]` if `reverse`.

    There is one link between each two neighbours, so `links` is shorter than `terms` by one.
    """
    return record(RECURRENCE(axis=axis, reverse=reverse), terms, links) if terms.size else terms


def along(x: Operand, axis: int, start: int | None, stop: int | None, step: int = 1) -> Tensor:
    """Slice one axis, which is counted from the front."""
    return x[(slice(None),) * axis + (slice(start, stop, step),)]


def prepend(value: int, x: Tensor, axis: int) -> Tensor:
    """Lengthen an axis by a first element of `value`."""
    return concatenate([full(reduced_shape(x.shape, (axis,), True), value, x.dtype), x], axis)


def _scan(
    op: Op, x: TensorLike, axis: int | None, dtype: DTypeLike | None, initial: int | None = None
) -> Tensor:
    x = operand(x) if dtype is None else astype(x, dtype)
    if axis is None or not x.ndim:
        x = reshape(x, x.size)
    axis = normalize_axis(op.name, axis or 0, x.ndim)
    result = record(op(axis=axis, reverse=False) if op is CUMSUM else op(axis=axis), x)
    result = result if initial is None else prepend(initial, result, axis)
    return result if dtype is None else astype(result, dtype)


def cumsum(a: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Return the running sum along `axis`, or of the flattened tensor."""
    return _scan(CUMSUM, a, axis, dtype)


def cumprod(a: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Return the running product along `axis`, or of the flattened tensor.

    Its derivatives divide by nothing, so they are right where elements are zero.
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
