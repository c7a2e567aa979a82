"""Gradients of trigonometry."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import formulas, holomorphic
from gradtape.ops.elementwise.arithmetic import xdivy
from gradtape.ops.elementwise.powers import one_minus_square
from gradtape.ops.elementwise.trigonometry import arctan_slope, direction, sinc_derivative
from gradtape.tape import Tensor


# A complex root could land on the wrong side of a branch cut. `out` knows which side is right.
def _asin(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    return g / (ops.cos(out) if x._spec.kind == "c" else ops.sqrt(one_minus_square(x)))


def _acos(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    return -g / (ops.sin(out) if x._spec.kind == "c" else ops.sqrt(one_minus_square(x)))


holomorphic("Sin", lambda g, x, out: g * ops.cos(x))
holomorphic("Cos", lambda g, x, out: -g * ops.sin(x))
holomorphic("Tan", lambda g, x, out: g / ops.cos(x) ** 2)  # `1 + out**2` cancels for complex x
holomorphic("Asin", _asin)
holomorphic("Acos", _acos)
holomorphic("Atan", lambda g, x, out: g * arctan_slope(x))
holomorphic("AtanSlope", lambda g, x, out: g * (-2 * (x * out) * out))
# Not `x / (x**2 + y**2)`, whose squares underflow long before the answer overflows.
formulas(
    "Atan2",
    lambda g, y, x, out: g * xdivy(direction(x, y), ops.hypot(x, y)),
    lambda g, y, x, out: -g * xdivy(direction(y, x), ops.hypot(x, y)),
)
formulas(
    "Hypot",
    lambda g, x, y, out: g * direction(x, y),
    lambda g, x, y, out: g * direction(y, x),
)
formulas(
    "Direction",
    lambda g, x, y, out: g * (direction(y, x) / ops.hypot(x, y) * direction(y, x)),
    lambda g, x, y, out: -g * (direction(y, x) / ops.hypot(x, y) * out),
)
holomorphic("Sinc", lambda g, x, out, order: g * sinc_derivative(x, order + 1))
