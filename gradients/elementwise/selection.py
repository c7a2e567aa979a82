"""Gradients of elementwise choices. Each starts a mask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, plain, rules


def _unless(lost: Tensor, g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Pass `g` on, except where this operand lost. A NaN never loses, and a tie gets half."""
    return masks.select(~lost, ops.where(x == y, 0.5 * g, g))


formulas(
    "SelectV2",
    None,
    lambda g, condition, x, y, out: masks.select(condition.astype(bool), g),
    lambda g, condition, x, y, out: masks.select(ops.logical_not(condition), g),
)
formulas(
    "Maximum",
    lambda g, x, y, out: _unless(x < y, g, x, y),
    lambda g, x, y, out: _unless(y < x, g, x, y),
)
formulas(
    "Minimum",
    lambda g, x, y, out: _unless(x > y, g, x, y),
    lambda g, x, y, out: _unless(y > x, g, x, y),
)
formulas(
    "ClipByValue",
    lambda g, x, low, high, out: masks.select(~((x < low) | (x > high)), g),
    lambda g, x, low, high, out: masks.select((x < low) & (low <= high), g),
    lambda g, x, low, high, out: masks.select((x > high) | (low > high), g),
)


def _where_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    condition, x, y = operands
    result = masks.unmasked(op, operands)
    return Masked(result, lambda: ops.where(plain(condition), masks.live(x), masks.live(y)), x, y)


rules["SelectV2"] = _where_on_masks
