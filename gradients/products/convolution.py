"""Gradients of a sliding dot product, which are sliding dot products too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import holomorphic
from gradtape.ops.products.convolution import SLIDING_DOT
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, plain, rules
from gradtape.tape.record import record

holomorphic(
    "SlidingDot",
    lambda g, x, window, out: record(SLIDING_DOT, ops.pad(g, window.size - 1), window[::-1]),
    lambda g, x, window, out: record(SLIDING_DOT, x, g),
)


def _sliding_dot_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """Clean what meets only dead elements. A finer pattern may let a NaN through."""
    x, window = operands
    if isinstance(x, Masked):
        reached = record(op, x.live.astype("float32"), ops.ones(window.shape, "float32")) > 0
        return masks.select(reached, masks.unmasked(op, operands))
    shifts = ops.ones(x.size - window.size + 1, "float32")
    used = ops.convolve(shifts, window.live.astype("float32")) > 0
    return record(op, ops.where(used, x, 0), plain(window))


rules["SlidingDot"] = _sliding_dot_on_masks
