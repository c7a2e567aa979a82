"""Gradients of the parts of a dense layer."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import formulas
from gradtape.ops.nn.dense import channel_axis
from gradtape.tape import Tensor


def _bias(g: Tensor, x: Tensor, bias: Tensor, out: Tensor, data_format: str) -> Tensor:
    channels = channel_axis(data_format, g.ndim)
    return ops.sum(g, [axis for axis in range(g.ndim) if axis != channels])


formulas("BiasAdd", lambda g, x, bias, out, data_format: g, _bias)
