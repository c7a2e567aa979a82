"""Gradients of running sums and products, and of whole products.

The usual gradient of a product divides it by each factor, which fails at a zero. These hold there,
at any order. They come down to a linear recurrence, whose own gradient is the same recurrence run
backward.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas, holomorphic
from gradtape.gradients.reductions.basic import Axis, kept
from gradtape.ops.arrays.axes import along
from gradtape.ops.reductions.scans import CUMSUM, PRODUCT_OF_OTHERS, recurrence
from gradtape.ops.shapes import reduced_shape
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import dead, plain, rules
from gradtape.tape.record import record


def _delayed(x: Tensor, first: int, axis: int) -> Tensor:
    """Move the elements one place along an axis, starting it with `first`: 0 or 1."""
    shape = reduced_shape(x.shape, (axis,), keepdims=True)
    # A gradient does not depend on the zero that it is padded with, so that zero is dead.
    start = ops.ones(shape, x.dtype) if first else dead(ops.zeros(shape, x.dtype))
    return along(ops.concatenate([start, x], axis), axis, None, -1)


def _cumprod(g: Tensor, x: Tensor, out: Tensor, axis: int) -> Tensor:
    return recurrence(g, along(x, axis, 1, None), axis, reverse=True) * _delayed(out, 1, axis)


def _prod(g: Tensor, x: Tensor, out: Tensor, axis: Axis, keepdims: bool) -> Tensor:
    if len(axis) == 1:
        return kept(g, x, axis) * record(PRODUCT_OF_OTHERS(axis=axis[0]), x)
    front = range(len(axis))
    moved = ops.moveaxis(x, axis, front)
    factors = ops.reshape(moved, (math.prod(moved.shape[: len(axis)]), *moved.shape[len(axis) :]))
    others = ops.reshape(record(PRODUCT_OF_OTHERS(axis=0), factors), moved.shape)
    return kept(g, x, axis) * ops.moveaxis(others, front, axis)


def _product_of_others(g: Tensor, x: Tensor, out: Tensor, axis: int) -> Tensor:
    """Apply the product rule to the factors before each element and those after it.

    That gives the change of `out` as `x` moves along `g`, which is the gradient too, since `out` is
    itself a gradient and so has a symmetric Jacobian.
    """

    def before(x: Tensor, g: Tensor) -> list[Tensor]:
        product = _delayed(ops.cumprod(x, axis), 1, axis)
        change = recurrence(g * product, along(x, axis, 1, None), axis, reverse=False)
        return [product, _delayed(change, 0, axis)]

    left, left_change = before(x, g)
    right, right_change = (ops.flip(y, axis) for y in before(ops.flip(x, axis), ops.flip(g, axis)))
    return left_change * right + left * right_change


def _senders(x: Tensor, axis: int, reverse: bool) -> Tensor:
    """Return the element that each link of a recurrence starts from."""
    return along(x, axis, 1, None) if reverse else along(x, axis, None, -1)


def _terms(
    g: Tensor, terms: Tensor, links: Tensor, out: Tensor, axis: int, reverse: bool
) -> Tensor:
    return recurrence(g, links, axis, not reverse)


def _links(
    g: Tensor, terms: Tensor, links: Tensor, out: Tensor, axis: int, reverse: bool
) -> Tensor:
    arrived = _senders(recurrence(g, links, axis, not reverse), axis, not reverse)
    return arrived * _senders(out, axis, reverse)


formulas(
    "Cumsum", lambda g, x, out, axis, reverse: record(CUMSUM(axis=axis, reverse=not reverse), g)
)
holomorphic("Cumprod", _cumprod)
holomorphic("Prod", _prod)
holomorphic("ProductOfOthers", _product_of_others)
holomorphic("LinearRecurrence", _terms, _links)


def _recurrence_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """The result is live from the first live term on. Links before that may be infinite."""
    terms, links = operands
    reached = record(CUMSUM(**op.attrs), ops.broadcast_to(masks.live(terms), terms.shape)) > 0
    links = ops.where(_senders(reached, **op.attrs), plain(links), 0)
    return masks.select(reached, record(op, plain(terms), links))


masks.moves("Cumsum")
rules["LinearRecurrence"] = _recurrence_on_masks
