"""Gradients of exponentials, logarithms and hyperbolic functions."""

from __future__ import annotations

import math

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas, holomorphic
from gradtape.ops.elementwise.powers import one_minus_square
from gradtape.ops.elementwise.transcendental import tanh_grad
from gradtape.tape import Tensor

LN2, LN10 = math.log(2), math.log(10)


def _lead(x: Tensor, y: Tensor) -> Tensor:
    """Return `x - y`, but -inf if both are -inf. Its sigmoid is the share of `x` in a `logaddexp`.

    The usual `exp(x - out)` gives each of two equal, large operands a share of 1.
    """
    return x - ops.where((x == -math.inf) & (y == -math.inf), 0, y)


# A complex root could land on the wrong side of a branch cut. `out` knows which side is right.
def _asinh(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    return g / (ops.cosh(out) if x._spec.kind == "c" else ops.hypot(x, 1))


def _acosh(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    return g / (ops.sinh(out) if x._spec.kind == "c" else ops.sqrt(x - 1) * ops.sqrt(x + 1))


holomorphic("Exp", lambda g, x, out: g * out)
holomorphic("Exp2", lambda g, x, out: g * (LN2 * out))
holomorphic("Expm1", lambda g, x, out: g * ops.exp(x))  # `out + 1` cancels for negative x
holomorphic("Log", lambda g, x, out: g / x)
holomorphic("Log2", lambda g, x, out: g * (1 / LN2) / x)
holomorphic("Log10", lambda g, x, out: g * (1 / LN10) / x)
holomorphic("Log1p", lambda g, x, out: g / (1 + x))
formulas(
    "LogAddExp",
    lambda g, x, y, out: g * ops.nn.sigmoid(_lead(x, y)),
    lambda g, x, y, out: g * ops.nn.sigmoid(_lead(y, x)),
)
formulas(
    "LogAddExp2",
    lambda g, x, y, out: g * ops.nn.sigmoid(LN2 * _lead(x, y)),
    lambda g, x, y, out: g * ops.nn.sigmoid(LN2 * _lead(y, x)),
)
holomorphic("Sinh", lambda g, x, out: g * ops.cosh(x))
holomorphic("Cosh", lambda g, x, out: g * ops.sinh(x))
holomorphic("Tanh", lambda g, x, out: tanh_grad(g, x))
holomorphic(
    "TanhGrad",
    lambda g, factor, x, out: tanh_grad(g, x),
    lambda g, factor, x, out: g * (-2 * out * ops.tanh(x)),
)
holomorphic("Asinh", _asinh)
holomorphic("Acosh", _acosh)
holomorphic("Atanh", lambda g, x, out: g / one_minus_square(x))

masks.scales("TanhGrad")
