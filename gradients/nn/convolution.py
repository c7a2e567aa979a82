"""Gradients of convolutions.

The three ops are the partial derivatives of one number, `sum(conv(x, w) * y)`, with respect to
`y`, `x` and `w`. So the gradients of each are the other two.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import holomorphic
from gradtape.ops.nn.convolution import CONV, CONV_FILTER, CONV_INPUT
from gradtape.ops.nn.windows import Window
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, plain, rules
from gradtape.tape.record import record

holomorphic(
    CONV.name,
    lambda g, x, w, out, **attrs: record(CONV_INPUT(**attrs), g, w),
    lambda g, x, w, out, **attrs: record(CONV_FILTER(**attrs), x, g),
)
holomorphic(
    CONV_INPUT.name,
    lambda g, y, w, out, **attrs: record(CONV(**attrs), g, w),
    lambda g, y, w, out, **attrs: record(CONV_FILTER(**attrs), g, y),
)
holomorphic(
    CONV_FILTER.name,
    lambda g, x, y, out, **attrs: record(CONV_INPUT(**attrs), y, g),
    lambda g, x, y, out, **attrs: record(CONV(**attrs), x, g),
)


def _reach(op: Op, g: Masked, window: Window) -> Tensor:
    """Say which pixels on the other side of `op` share a window with a live pixel of `g`."""
    pixels = ops.any(g.live, -1, keepdims=True).astype(np.float32)
    ones = ops.ones((window[0].size, window[1].size, 1, 1), np.float32)
    return record(op(window=window, groups=1), pixels, ones) > 0.5


def _image_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """Mask whole pixels. A finer pattern, over channels or filters, may let a NaN through."""
    result: Tensor = masks.unmasked(op, operands)
    g, window = operands[0], op.attrs["window"]
    if not isinstance(g, Masked):
        return result
    return masks.select(_reach(CONV if op.name == CONV.name else CONV_INPUT, g, window), result)


def _filter_on_masks(op: Op, operands: Sequence[Any]) -> Tensor:
    """Zero the pixels that only meet dead ones, or a NaN there would spread over the sum."""
    (x, y), window = operands, op.attrs["window"]
    if isinstance(y, Masked):
        return record(op, ops.where(_reach(CONV_INPUT, y, window), plain(x), 0), y.plain)
    return record(op, x.plain, ops.where(_reach(CONV, x, window), y, 0))


rules[CONV.name] = rules[CONV_INPUT.name] = _image_on_masks
rules[CONV_FILTER.name] = _filter_on_masks
