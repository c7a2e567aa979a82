"""Max and average pooling, channels last.

Max pooling saves the position of each winner in its window. Its gradient is then one select, where
XLA's own would search every window again, several times more slowly.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gradtape.ops.arrays.indexing import getitem
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import squeeze
from gradtape.ops.arrays.taking import at_lanes
from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import REAL, define, float64_if_exact
from gradtape.ops.elementwise.selection import where
from gradtape.ops.nn.fusion import unfused
from gradtape.ops.nn.windows import (
    Padding,
    Sizes,
    Slide,
    Window,
    input_shape,
    output_shape,
    require_layout,
    spread,
    taps,
    window_over,
)
from gradtape.ops.reductions import basic as reductions
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.record import record, record_many
from gradtape.tape.tensor import Operand

__all__ = ["max_pool1d", "max_pool2d", "avg_pool1d", "avg_pool2d"]

_POSITION = np.dtype(np.int8)
_MAX_TAPS = 16  # the kernels unroll a loop over the window


def _count(window: Window) -> int:
    return math.prod(slide.size for slide in window)


def _select(xp: Any, condition: Array, x: Array) -> Array:
    return xp.where(condition, x, xp.zeros((), x.dtype))


def _max_pool(xp: Any, x: Array, window: Window) -> Any:
    overlapping = any(slide.stride < slide.size for slide in window)
    return (unfused(_tournament) if overlapping else _tournament)(xp, x, window=window)


def _tournament(xp: Any, x: Array, window: Window) -> tuple[Array, Array]:
    lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else x.dtype.kind != "b" and -np.inf
    candidates = taps(xp, x, window, np.array(lowest, x.dtype))
    inside = taps(xp, xp.ones(input_shape(1, window, 1), bool), window)
    best, started = candidates[0], inside[0]
    position = xp.zeros(best.shape, _POSITION)
    # Looking for the tap that equals the maximum would be fragile: XLA may compute `x` once for
    # each result, and round it differently.
    for index, (tap, real) in enumerate(zip(candidates[1:], inside[1:]), 1):
        wins = ~(tap <= best) & (best == best)
        if any(map(_pads, window)):
            wins, started = wins | ~started, started | real
        best = xp.maximum(best, tap)
        position = xp.maximum(position, wins.astype(_POSITION) * index)
    return best, position


def _pads(slide: Slide) -> bool:
    return slide.padded > slide.length


@unfused
def _unpool(xp: Any, g: Array, position: Array, window: Window) -> Array:
    """Put each element where its window's winner was."""
    return spread(xp, [_select(xp, position == i, g) for i in range(_count(window))], window)


def _pick(xp: Any, x: Array, position: Array, window: Window) -> Array:
    """Take the element at each window's position. This is the adjoint of `_unpool`."""
    parts = [_select(xp, position == i, tap) for i, tap in enumerate(taps(xp, x, window))]
    return functools.reduce(xp.add, parts)


@unfused
def _sum_pool(xp: Any, x: Array, window: Window) -> Array:
    return functools.reduce(xp.add, taps(xp, x, window))


@unfused
def _sum_unpool(xp: Any, g: Array, window: Window) -> Array:
    return spread(xp, [g] * _count(window), window)


def _pooled(x: Spec, *position: Spec, window: Window) -> Spec:
    return spec_of(output_shape(x.shape[0], window, x.shape[-1]), x.dtype)


def _unpooled(g: Spec, *position: Spec, window: Window) -> Spec:
    return spec_of(input_shape(g.shape[0], window, g.shape[-1]), g.dtype)


def _with_positions(x: Spec, window: Window) -> tuple[Spec, Spec]:
    best = _pooled(x, window=window)
    return best, spec_of(best.shape, _POSITION)


MAX_POOL = define("MaxPoolWithArgmax", _max_pool, _with_positions, REAL, size=8)
UNPOOL = define("MaxPoolGradWithArgmax", _unpool, _unpooled, size=4)
PICK = define("MaxPoolGradGradWithArgmax", _pick, _pooled, size=4)
SUM_POOL = define("SumPool", _sum_pool, _pooled, size=4)
SUM_UNPOOL = define("SumPoolGrad", _sum_unpool, _unpooled, size=4)


def _reach(slide: Slide) -> Array:
    """Return the index of each element of each window. Those of padding are out of range."""
    return np.arange(slide.stops)[:, None] * slide.stride + np.arange(slide.size) - slide.before


def _gather(x: Operand, slide: Slide, axis: int) -> tuple[Tensor, Array]:
    """Give the windows an axis, after `axis`, and say which of their elements are not padding.

    Padding repeats the nearest element, which changes neither a maximum nor who wins a tie.
    """
    indices = _reach(slide)
    nearest = indices.clip(0, slide.length - 1)
    inside = (indices == nearest).reshape(*indices.shape, *[1] * (x.ndim - axis - 1))
    return getitem(x, on_axis(axis, nearest)), inside


def _long_max(x: Operand, slide: Slide, axis: int) -> Tensor:
    windows, _ = _gather(x, slide, axis)
    winners = reductions.argmax(windows, axis + 1, keepdims=True)
    return squeeze(at_lanes(windows, winners, axis + 1), axis + 1)


def _long_sum(x: Operand, slide: Slide, axis: int) -> Tensor:
    windows, inside = _gather(x, slide, axis)
    return reductions.sum(where(inside, windows, 0), axis + 1)


def _pool(
    x: Operand, window: Window, short: Callable[..., Tensor], long: Callable[..., Tensor]
) -> Tensor:
    """Pool at once if the window is small. Otherwise pool axis by axis, from the last."""
    if _count(window) <= _MAX_TAPS:
        return short(x, window)
    for axis, slide in reversed(list(enumerate(window, 1))):
        alone = [slide if i == axis else Slide(x.shape[i], 1) for i in range(1, x.ndim - 1)]
        x = result = short(x, tuple(alone)) if slide.size <= _MAX_TAPS else long(x, slide, axis)
    return result


def _window(
    name: str, rank: int, x: Operand, size: Sizes, strides: Sizes | None, padding: Padding
) -> Window:
    require_layout(name, x.shape, rank)
    window = window_over(name, x.shape[1:-1], size, size if strides is None else strides, padding)
    if any(max(slide.before, slide.after) >= slide.size for slide in window):
        raise ValueError(
            f"{name}: with padding {padding}, a window of size {size} can hold nothing but "
            "padding; pad by less than the size"
        )
    return window


def _maximum(rank: int, x: TensorLike, *options: Any) -> Tensor:
    x = operand(x)
    window = _window(f"max_pool{rank}d", rank, x, *options)
    return _pool(x, window, lambda x, w: record_many(MAX_POOL(window=w), x)[0], _long_max)


def _average(rank: int, x: TensorLike, *options: Any) -> Tensor:
    x = operand(x)
    window = _window(f"avg_pool{rank}d", rank, x, *options)
    dtype = float64_if_exact(x.dtype)
    wide = np.promote_types(dtype, np.float32)  # a sum in half precision could overflow
    total = _pool(astype(x, wide), window, lambda x, w: record(SUM_POOL(window=w), x), _long_sum)
    counts: Any = _count(window)
    if any(map(_pads, window)):
        inside = [(((i := _reach(s)) >= 0) & (i < s.length)).sum(1) for s in window]
        counts = functools.reduce(np.multiply.outer, inside)[..., None].astype(wide)
    return astype(total / counts, dtype)


def max_pool1d(
    x: TensorLike, size: Sizes, strides: Sizes | None = None, padding: Padding = "VALID"
) -> Tensor:
    """Like `max_pool2d`, for `x` of (batch, length, channels)."""
    return _maximum(1, x, size, strides, padding)


def max_pool2d(
    x: TensorLike, size: Sizes, strides: Sizes | None = None, padding: Padding = "VALID"
) -> Tensor:
    """Take the largest of each window of `x`, which is (batch, height, width, channels).

    `strides` is `size` by default, and `padding` is as for `conv2d`. A NaN always wins, padding
    never does, and of equal elements the first gets the gradient.
    """
    return _maximum(2, x, size, strides, padding)


def avg_pool1d(
    x: TensorLike, size: Sizes, strides: Sizes | None = None, padding: Padding = "VALID"
) -> Tensor:
    """Like `avg_pool2d`, for `x` of (batch, length, channels)."""
    return _average(1, x, size, strides, padding)


def avg_pool2d(
    x: TensorLike, size: Sizes, strides: Sizes | None = None, padding: Padding = "VALID"
) -> Tensor:
    """Average each window, with the arguments of `max_pool2d`. Padding is not counted."""
    return _average(2, x, size, strides, padding)
