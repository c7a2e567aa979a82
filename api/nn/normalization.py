"""Normalising layers. Features and channels are the last axis."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from gradtape.nn.module import Module
from gradtape.nn.weights import as_input, filled, require_divides, require_sizes
from gradtape.ops.bounds import require_within
from gradtape.ops.nn.normalization import batch_norm, layer_norm, rms_norm
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.tensor import Operand

__all__ = ["LayerNorm", "RMSNorm", "GroupNorm", "BatchNorm"]


class _Normalization(Module):
    def __init__(
        self, features: int, eps: float = 1e-5, bias: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        require_sizes(self, features=features)
        require_within(type(self).__name__, "eps", eps, 0)
        self.eps = eps
        self.weight = filled(self, "weight", features, 1, dtype)
        self.bias = filled(self, "bias", features, 0, dtype) if bias else None

    def _input(self, x: TensorLike) -> Operand:
        return as_input(self, x, self.weight, self.weight.shape[0])


class LayerNorm(_Normalization):
    """Gives each vector mean 0 and variance 1, then applies a `weight` and a `bias`."""

    def forward(self, x: TensorLike) -> Tensor:
        return layer_norm(self._input(x), self.weight, self.bias, self.eps)


class RMSNorm(_Normalization):
    """Divides each vector by its root mean square, then applies a `weight`."""

    def __init__(self, features: int, eps: float = 1e-5, dtype: DTypeLike = np.float32) -> None:
        super().__init__(features, eps, False, dtype)

    def forward(self, x: TensorLike) -> Tensor:
        return rms_norm(self._input(x), self.weight, self.eps)


class GroupNorm(_Normalization):
    """Normalises each example's groups of consecutive channels, over all their positions.

    With as many groups as channels, it is instance normalisation.
    """

    def __init__(
        self,
        groups: int,
        channels: int,
        eps: float = 1e-5,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        require_sizes(self, groups=groups, channels=channels)
        require_divides(self, "groups", groups, channels=channels)
        super().__init__(channels, eps, bias, dtype)
        self.groups = groups

    def forward(self, x: TensorLike) -> Tensor:
        x = self._input(x)
        if x.ndim < 2:
            raise ValueError(
                f"GroupNorm: the input has shape {x.shape}; give it the axes (batch, ..., channels)"
            )
        by_group = self.groups, x.shape[-1] // self.groups
        bias = None if self.bias is None else self.bias.reshape(by_group)
        grouped, axes = x.reshape(*x.shape[:-1], *by_group), (*range(1, x.ndim - 1), -1)
        y = layer_norm(grouped, self.weight.reshape(by_group), bias, self.eps, axes)
        return y.reshape(x.shape)


class BatchNorm(_Normalization):
    """Normalises each channel over all other axes: by the batch in training, else by running means.

    Each call in training moves `running_mean` and `running_variance` a fraction `momentum` of the
    way to the batch's moments.
    """

    def __init__(
        self,
        channels: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(channels, eps, bias, dtype)
        require_within("BatchNorm", "momentum", momentum, 0, 1)
        self.momentum = momentum
        wide = np.promote_types(dtype, np.float32)  # half precision would lose the small moves
        self.running_mean = filled(self, "running_mean", channels, 0, wide, trainable=False)
        self.running_variance = filled(self, "running_variance", channels, 1, wide, trainable=False)

    def forward(self, x: TensorLike) -> Tensor:
        running = self.running_mean, self.running_variance
        return batch_norm(
            self._input(x), self.weight, self.bias, *running, self.training, self.momentum, self.eps
        )
