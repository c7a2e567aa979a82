"""Convolutions, channels last. As in other libraries for networks, filters are not mirrored.

There are three ops, which are linear in each operand and are one another's gradients.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.conversion import operand
from gradtape.ops.define import INEXACT, define
from gradtape.ops.nn import convolution_kernels as kernels
from gradtape.ops.nn.windows import (
    Padding,
    Sizes,
    Slide,
    Window,
    explicit_padding,
    input_shape,
    output_shape,
    per_axis,
    require_layout,
    window_over,
)
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Op, Shape, Spec, spec_of
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["conv1d", "conv2d", "conv1d_transpose", "conv2d_transpose"]


def _bilinear(name: str, kernel: Callable[..., Array], shape: Callable[..., Shape]) -> Op:
    def compute(xp: Any, a: Array, b: Array, **attrs: Any) -> Array:
        if a.size and b.size:
            return kernel(xp, a, b, **attrs)
        return xp.zeros(shape(a.shape, b.shape, **attrs), a.dtype)

    def infer(a: Spec, b: Spec, **attrs: Any) -> Spec:
        return spec_of(shape(a.shape, b.shape, **attrs), a.dtype)

    return define(name, compute, infer, INEXACT, xla_only=True, opaque=True, size=8)


CONV = _bilinear(
    "Conv2D", kernels.convolve, lambda x, w, window, groups: output_shape(x[0], window, w[3])
)
CONV_INPUT = _bilinear(
    "Conv2DBackpropInput",
    kernels.input_gradient,
    lambda g, w, window, groups: input_shape(g[0], window, w[2] * groups),
)
CONV_FILTER = _bilinear(
    "Conv2DBackpropFilter",
    kernels.filter_gradient,
    lambda x, g, window, groups: (window[0].size, window[1].size, x[3] // groups, g[3]),
)


def _operands(
    name: str, rank: int, x: TensorLike, w: TensorLike, groups: int
) -> tuple[Operand, Operand]:
    x, w = operand(x), operand(w)
    require_layout(name, x.shape, rank)
    if w.ndim != rank + 2:
        raise ValueError(
            f"{name}: w has shape {w.shape}; give it {rank} axes for the window, then two for "
            "the channels"
        )
    if not isinstance(groups, int) or groups < 1 or w.shape[-1] % groups:
        raise ValueError(
            f"{name}: groups is {groups!r}; use a positive integer that divides {w.shape[-1]}, "
            "the length of w's last axis"
        )
    return x, w


def _record_2d(op: Op, x: Operand, w: Operand, window: Window, groups: int) -> Tensor:
    """Record an op. A sequence goes through it as an image of height 1."""
    if len(window) == 2:
        return record(op(window=window, groups=groups), x, w)
    x, w = reshape(x, (x.shape[0], 1, *x.shape[1:])), reshape(w, (1, *w.shape))
    y = _record_2d(op, x, w, (Slide(1, 1), *window), groups)
    return reshape(y, (y.shape[0], *y.shape[2:]))


def _convolve(
    rank: int,
    x: TensorLike,
    w: TensorLike,
    strides: Sizes,
    padding: Padding,
    dilations: Sizes,
    groups: int,
) -> Tensor:
    name = f"conv{rank}d"
    x, w = _operands(name, rank, x, w, groups)
    if x.shape[-1] != w.shape[-2] * groups:
        raise ValueError(
            f"{name}: x of shape {x.shape} has {x.shape[-1]} channels, but w of shape {w.shape} "
            f"takes {w.shape[-2] * groups} with groups={groups}; put x's channels last, and end "
            "w's shape with (channels in / groups, channels out)"
        )
    window = window_over(name, x.shape[1:-1], w.shape[:rank], strides, padding, dilations)
    return _record_2d(CONV, x, w, window, groups)


def _transpose(
    rank: int,
    x: TensorLike,
    w: TensorLike,
    strides: Sizes,
    padding: Padding,
    dilations: Sizes,
    groups: int,
    output_size: Sizes | None,
) -> Tensor:
    name = f"conv{rank}d_transpose"
    x, w = _operands(name, rank, x, w, groups)
    if x.shape[-1] != w.shape[-1]:
        raise ValueError(
            f"{name}: x of shape {x.shape} has {x.shape[-1]} channels, but w of shape {w.shape} "
            f"takes {w.shape[-1]}; end w's shape with (channels out / groups, channels in)"
        )
    stops, steps = x.shape[1:-1], per_axis(name, "strides", strides, rank)
    if output_size is not None:
        lengths = per_axis(name, "output_size", output_size, rank)
    elif (sides := explicit_padding(name, padding, rank)) is None:
        lengths = tuple(n * step for n, step in zip(stops, steps))
    else:
        gaps = per_axis(name, "dilations", dilations, rank)
        lengths = tuple(
            max((n - 1) * step + (size - 1) * gap + 1 - sum(pair), 0)
            for n, step, size, gap, pair in zip(stops, steps, w.shape, gaps, sides)
        )
    window = window_over(name, lengths, w.shape[:rank], strides, padding, dilations)
    if (found := tuple(slide.stops for slide in window)) != stops:
        raise ValueError(
            f"{name}: convolving an output of size {lengths} would give {found}, but x has size "
            f"{stops}; change output_size, or leave it out"
        )
    return _record_2d(CONV_INPUT, x, w, window, groups)


def conv1d(
    x: TensorLike,
    w: TensorLike,
    strides: Sizes = 1,
    padding: Padding = "SAME",
    dilations: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Like `conv2d`, for `x` of (batch, length, in) and `w` of (size, in / groups, out).

    `padding=[(size - 1, 0)]` makes it causal.
    """
    return _convolve(1, x, w, strides, padding, dilations, groups)


def conv2d(
    x: TensorLike,
    w: TensorLike,
    strides: Sizes = 1,
    padding: Padding = "SAME",
    dilations: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide `w`, of (height, width, in / groups, out), over `x`, of (batch, height, width, in).

    `padding` is "SAME", "VALID", a number of zeros for every side, or for each axis a number or a
    (before, after) pair. With as many `groups` as channels, the convolution is depthwise.
    On the CPU, an infinity or a NaN in one group can make NaN of the groups beside it.
    """
    return _convolve(2, x, w, strides, padding, dilations, groups)


def conv1d_transpose(
    x: TensorLike,
    w: TensorLike,
    strides: Sizes = 1,
    padding: Padding = "SAME",
    dilations: Sizes = 1,
    groups: int = 1,
    output_size: Sizes | None = None,
) -> Tensor:
    """Like `conv2d_transpose`, for sequences. `w` is (size, out / groups, in)."""
    return _transpose(1, x, w, strides, padding, dilations, groups, output_size)


def conv2d_transpose(
    x: TensorLike,
    w: TensorLike,
    strides: Sizes = 1,
    padding: Padding = "SAME",
    dilations: Sizes = 1,
    groups: int = 1,
    output_size: Sizes | None = None,
) -> Tensor:
    """Apply the transpose of the `conv2d` that has the same arguments.

    So `w` is (height, width, out / groups, in). A stride maps several sizes to one, and
    `output_size` picks among them: by default the largest for "SAME", and otherwise the smallest.
    """
    return _transpose(2, x, w, strides, padding, dilations, groups, output_size)
