"""Gradients of running sums and products, and of whole products.

The usual gradient of a product divides it by each factor, which fails at a zero. These divide by
nothing: they come down to a linear recurrence, whose gradient is the same recurrence run backward.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas, holomorphic
from gradtape.gradients.reductions.basic import Axis, kept
from gradtape.ops.reductions.scans import CUMSUM, along, prepend, recurrence
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import plain, rules
from gradtape.tape.record import record


def _exclusive(running_product: Tensor, axis: int) -> Tensor:
    """Turn a running product into the product of what comes before each element."""
    return along(prepend(1, running_product, axis), axis, None, -1)


def _cumprod(g: Tensor, x: Tensor, out: Tensor, axis: int) -> Tensor:
    return recurrence(g, along(x, axis, 1, None), axis, reverse=True) * _exclusive(out, axis)


def _prod(g: Tensor, x: Tensor, out: Tensor, axis: Axis, keepdims: bool) -> Tensor:
    order = [*axis, *(i for i in range(x.ndim) if i not in axis)]
    moved = ops.transpose(x, order)
    factors = ops.reshape(moved, (math.prod(moved.shape[: len(axis)]), *moved.shape[len(axis) :]))
    before = _exclusive(ops.cumprod(factors, 0), 0)
    after = _exclusive(ops.cumprod(factors[::-1], 0), 0)[::-1]
    others = ops.transpose(ops.reshape(before * after, moved.shape), np.argsort(order).tolist())
    return kept(g, x, axis) * others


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
holomorphic("LinearRecurrence", _terms, _links)


def _recurrence_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """The result is live from the first live term on. Links before that may be infinite."""
    terms, links = operands
    reached = record(CUMSUM(**op.attrs), ops.broadcast_to(masks.live(terms), terms.shape)) > 0
    links = ops.where(_senders(reached, **op.attrs), plain(links), 0)
    return masks.select(reached, record(op, plain(terms), links))


masks.moves("Cumsum")
rules["LinearRecurrence"] = _recurrence_on_masks
