"""Elementwise activations. None starts a mask, which would slow every matmul of a network."""

from __future__ import annotations

import math
from typing import Any

import jax
import numpy as np

from gradtape.ops.arrays.creation import ones
from gradtape.ops.arrays.manipulation import split
from gradtape.ops.conversion import operand
from gradtape.ops.define import REAL_INEXACT, common, elementwise
from gradtape.ops.elementwise.selection import where
from gradtape.ops.elementwise.series import polynomial
from gradtape.ops.elementwise.transcendental import tanh
from gradtape.ops.nn.precision import rounded, widened
from gradtape.ops.shapes import normalize_axis
from gradtape.ops.special.define import library, special
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, backend
from gradtape.tape.record import record

__all__ = [
    "relu", "relu6", "leaky_relu", "hard_tanh", "hard_sigmoid", "hard_swish", "sigmoid", "tanh",
    "softplus", "log_sigmoid", "elu", "selu", "silu", "gelu", "mish", "glu",
]  # fmt: skip

_FEWEST_TO_MULTIPLY = 1024

# The one pair for which SELU keeps a mean of 0 and a variance of 1.
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
DENSITY_AT_0 = 1 / math.sqrt(2 * math.pi)
# A minimax fit of `erfcx(x / sqrt(2)) / t` in `1 - t`, for `t = 3 / (3 + x)`. It is within 6e-8.
_TAIL_SERIES = (
    1, -1.39365797, 0.712803702, 0.137178639, -0.170958945, -0.0761571285, -0.0023608385,
    0.104324457, -0.0452597465,
)  # fmt: skip
_GELU_SLOPE, _GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715


def _sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def _softplus(xp: Any, x: Array) -> Array:
    return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))


def _saturate(xp: Any, x: Array, low: int, high: int) -> Array:
    return xp.minimum(xp.maximum(x, low), high)


def _gate(xp: Any, x: Array) -> Array:
    """Return the normal distribution function. It is not `1 + erf`, which cancels on the left."""
    if xp is np or x.dtype != np.float32 or not backend.on_cpu():
        return 0.5 * library(xp).erfc(x * -math.sqrt(0.5))
    # XLA's `erfc` works out three approximations. This one serves throughout, and shares its
    # exponential with the derivative.
    t = 3 / (3 + xp.abs(x))
    tail = 0.5 * xp.exp(-0.5 * x * x) * t * polynomial(_TAIL_SERIES, 1 - t)
    return xp.where(x < 0, tail, 1 - tail)


def _gelu_grad(xp: Any, g: Array, x: Array) -> Array:
    # Recomputing is quicker than the several passes into which XLA would split shared terms.
    x = x if xp is np else jax.lax.optimization_barrier(x)
    return g * (_gate(xp, x) + x * xp.exp(-0.5 * x * x) * DENSITY_AT_0)


def _relu_grad(xp: Any, g: Array, y: Array) -> Array:
    if xp is np and g.size >= _FEWEST_TO_MULTIPLY:
        # NumPy's `where` branches on each element, and is ten times slower on random signs.
        # Multiplying the bits by 0 or 1 selects exactly, where a float's 0 * inf would be NaN.
        bits = np.dtype(f"i{g.dtype.itemsize}")
        return (g.view(bits) * ~(y <= 0)).view(g.dtype)
    return xp.where(y <= 0, 0, g)


GELU = special("Gelu", lambda xp, x: x * _gate(xp, x))
GELU_GRAD = special("GeluGrad", _gelu_grad)
RELU = elementwise("Relu", lambda xp, x: xp.maximum(x, 0), common("iuf"))
RELU_GRAD = elementwise("ReluGrad", _relu_grad, common("f"))
SATURATE = elementwise("HardTanh", _saturate, common("if"))
SIGMOID = elementwise("Sigmoid", _sigmoid, REAL_INEXACT)
SOFTPLUS = elementwise("Softplus", _softplus, REAL_INEXACT)
ELU = elementwise("Elu", lambda xp, x, alpha: xp.where(x > 0, x, alpha * xp.expm1(x)), REAL_INEXACT)


def relu(x: TensorLike) -> Tensor:
    """Return `maximum(x, 0)`, with a gradient of 0 at 0."""
    return record(RELU, x)


def relu_grad(g: Tensor, y: Tensor) -> Tensor:
    """Return `g` where `y`, the result of a `relu`, is positive, and 0 elsewhere."""
    return record(RELU_GRAD, g, y)


def relu6(x: TensorLike) -> Tensor:
    """Return `clip(x, 0, 6)`, with a gradient of 0 at both bounds."""
    return record(SATURATE(low=0, high=6), x)


def leaky_relu(x: TensorLike, negative_slope: TensorLike = 0.01) -> Tensor:
    """Return `x` where it is positive, and `negative_slope * x` elsewhere. That may be learnt."""
    x, dtype = widened("leaky_relu", x)
    return rounded(x * where(x > 0, ones((), x.dtype), negative_slope), dtype)


def hard_tanh(x: TensorLike) -> Tensor:
    """Return `clip(x, -1, 1)`, with a gradient of 0 at both bounds."""
    return record(SATURATE(low=-1, high=1), x)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """Return `relu6(x + 3) / 6`."""
    return relu6(operand(x) + 3.0) / 6


def hard_swish(x: TensorLike) -> Tensor:
    """Return `x * hard_sigmoid(x)`."""
    x = operand(x)
    return x * hard_sigmoid(x)


def sigmoid(x: TensorLike) -> Tensor:
    """Return `1 / (1 + exp(-x))`."""
    return record(SIGMOID, x)


def softplus(x: TensorLike) -> Tensor:
    """Return `log(1 + exp(x))`, without overflow."""
    return record(SOFTPLUS, x)


def log_sigmoid(x: TensorLike) -> Tensor:
    """Return `log(sigmoid(x))`, without underflow."""
    x, dtype = widened("log_sigmoid", x)
    return rounded(-softplus(-x), dtype)


def elu(x: TensorLike, alpha: TensorLike = 1.0) -> Tensor:
    """Return `x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    return record(ELU, x, alpha)


def selu(x: TensorLike) -> Tensor:
    """Return the `elu`, scaled so that a deep network normalises itself."""
    return elu(x, _SELU_ALPHA) * _SELU_SCALE


def silu(x: TensorLike) -> Tensor:
    """Return `x * sigmoid(x)`, which is also called swish."""
    x, dtype = widened("silu", x)
    return rounded(x * sigmoid(x), dtype)


def gelu(x: TensorLike, approximate: bool = False) -> Tensor:
    """Return `x * ndtr(x)`, or the usual approximation of it by a `tanh`."""
    if not approximate:
        return record(GELU, x)
    x, dtype = widened("gelu", x)
    # (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel on the left.
    gate = sigmoid(x * (_GELU_SLOPE + _GELU_SLOPE * _GELU_CUBIC * x**2))
    return rounded(x * gate, dtype)


def mish(x: TensorLike) -> Tensor:
    """Return `x * tanh(softplus(x))`."""
    x, dtype = widened("mish", x)
    return rounded(x * tanh(softplus(x)), dtype)


def glu(x: TensorLike, axis: int = -1) -> Tensor:
    """Cut `x` in two along `axis`, and return the first half times the sigmoid of the second."""
    x = operand(x)
    axis = normalize_axis("glu", axis, x.ndim)
    if x.shape[axis] % 2:
        raise ValueError(f"glu: axis {axis} of shape {x.shape} cannot be halved; make it even")
    values, gates = split(x, 2, axis)
    return values * sigmoid(gates)
