"""Gradients of elementwise choices. Each starts a mask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas, not_differentiable
from gradtape.ops.elementwise.selection import wins
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, plain, rules


def _share(g: Tensor, x: Tensor, y: Tensor, larger: bool) -> Tensor:
    """Give `x` all of `g` where it wins, or half where `y` does too."""
    return masks.select(wins(x, y, larger), ops.where(wins(y, x, larger), 0.5 * g, g))


def _clip(g: Tensor, x: Tensor, low: Tensor, high: Tensor, out: Tensor) -> Tensor:
    return masks.select(wins(x, low, larger=True) & wins(x, high, larger=False), g)


def _clip_low(g: Tensor, x: Tensor, low: Tensor, high: Tensor, out: Tensor) -> Tensor:
    return masks.select(~wins(x, low, larger=True) & wins(low, high, larger=False), g)


def _clip_high(g: Tensor, x: Tensor, low: Tensor, high: Tensor, out: Tensor) -> Tensor:
    return masks.select(~wins(ops.maximum(x, low), high, larger=False), g)


formulas(
    "SelectV2",
    None,
    lambda g, condition, x, y, out: masks.select(condition.astype(bool), g),
    lambda g, condition, x, y, out: masks.select(ops.logical_not(condition), g),
)
formulas(
    "Maximum",
    lambda g, x, y, out: _share(g, x, y, larger=True),
    lambda g, x, y, out: _share(g, y, x, larger=True),
)
formulas(
    "Minimum",
    lambda g, x, y, out: _share(g, x, y, larger=False),
    lambda g, x, y, out: _share(g, y, x, larger=False),
)
formulas("ClipByValue", _clip, _clip_low, _clip_high)
not_differentiable("Wins")


def _where_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    condition, x, y = operands
    result = masks.unmasked(op, operands)
    return Masked(result, lambda: ops.where(plain(condition), masks.live(x), masks.live(y)), x, y)


rules["SelectV2"] = _where_on_masks
