"""Convolutional layers, channels last."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from gradtape.nn.module import Module
from gradtape.nn.weights import as_input, drawn, require_divides, require_sizes
from gradtape.ops.nn.convolution import conv1d, conv1d_transpose, conv2d, conv2d_transpose
from gradtape.ops.nn.dense import bias_add
from gradtape.ops.nn.windows import Padding, Sizes, explicit_padding, per_axis
from gradtape.tape import Tensor, TensorLike

__all__ = ["Conv1d", "Conv2d", "ConvTranspose1d", "ConvTranspose2d"]


class _Convolution(Module):
    _op: ClassVar[Callable[..., Tensor]]
    _rank: ClassVar[int]
    _transposed: ClassVar[bool] = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        size: Sizes,
        strides: Sizes = 1,
        padding: Padding = "SAME",
        dilations: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        name, rank = type(self).__name__, self._rank
        require_sizes(self, in_channels=in_channels, out_channels=out_channels, groups=groups)
        require_divides(self, "groups", groups, in_channels=in_channels, out_channels=out_channels)
        explicit_padding(name, padding, rank)  # so that a mistake shows where it was made
        self.in_channels, self.padding, self.groups = in_channels, padding, groups
        self.strides = per_axis(name, "strides", strides, rank)
        self.dilations = per_axis(name, "dilations", dilations, rank)
        inner, outer = in_channels, out_channels
        if self._transposed:
            inner, outer = outer, inner
        shape = (*per_axis(name, "size", size, rank), inner // groups, outer)
        fan_in = math.prod(shape[:-1])
        self.weight = drawn(self, "weight", shape, fan_in, dtype)
        self.bias = drawn(self, "bias", (out_channels,), fan_in, dtype) if bias else None

    def forward(self, x: TensorLike) -> Tensor:
        return self._apply(x)

    def _apply(self, x: TensorLike, *more: Sizes | None) -> Tensor:
        x = as_input(self, x, self.weight, self.in_channels)
        op = type(self)._op
        y = op(x, self.weight, self.strides, self.padding, self.dilations, self.groups, *more)
        return y if self.bias is None else bias_add(y, self.bias)


class _TransposedConvolution(_Convolution):
    _transposed = True

    def forward(self, x: TensorLike, output_size: Sizes | None = None) -> Tensor:
        return self._apply(x, output_size)


class Conv1d(_Convolution):
    """`gt.nn.conv1d` and a bias, for inputs of (batch, length, channels)."""

    _op, _rank = conv1d, 1


class Conv2d(_Convolution):
    """`gt.nn.conv2d` and a bias, for inputs of (batch, height, width, channels)."""

    _op, _rank = conv2d, 2


class ConvTranspose1d(_TransposedConvolution):
    """`gt.nn.conv1d_transpose` and a bias. A call may give the `output_size`."""

    _op, _rank = conv1d_transpose, 1


class ConvTranspose2d(_TransposedConvolution):
    """`gt.nn.conv2d_transpose` and a bias. A call may give the `output_size`."""

    _op, _rank = conv2d_transpose, 2
