"""Gradients of elementwise arithmetic."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import factory, formulas, holomorphic, piecewise_constant
from gradtape.tape import Tensor
from gradtape.tape.masks import dead


def _power_base(
    g: Tensor, x: Tensor, y: Tensor, out: Tensor, exponent: int | None = None
) -> Tensor:
    x = x.astype(out.dtype)
    if exponent is None:
        # x ** 0 is constant, but at x = 0 the formula would give 0 * inf.
        return g * (y * x ** ops.where((x == 0) & (y == 0), 0, y - 1))
    if exponent == 0:
        return dead(x)
    return g if exponent == 1 else g * (exponent * (x if exponent == 2 else x ** (exponent - 1)))


def _power_exponent(g: Tensor, x: Tensor, y: Tensor, out: Tensor) -> Tensor:
    # 0 ** y is constant for positive y, but the formula would give 0 * -inf.
    x = x.astype(out.dtype)
    return g * (out * ops.log(ops.where((x == 0) & (ops.real(y) > 0), 1, x)))


def _sign(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    if x._spec.kind != "c":
        return dead(x)
    # A complex sign only turns, so it answers to the part of `g` that is at right angles to it.
    return ops.imag(g * ops.conj(out)) * (1j * out / ops.abs(x))


formulas("Add", lambda g, x, y, out: g, lambda g, x, y, out: g)
formulas("Sub", lambda g, x, y, out: g, lambda g, x, y, out: -g)
formulas("Neg", lambda g, x, out: -g)
factory("AddN")(lambda operation: lambda g: [g] * len(operation.inputs))
holomorphic("Mul", lambda g, x, y, out: g * y, lambda g, x, y, out: g * x)
# Not `-g * x / y**2`, whose square overflows long before the answer does.
holomorphic("RealDiv", lambda g, x, y, out: g / y, lambda g, x, y, out: -(g / y) * out)
holomorphic(
    "DivNoNan",
    lambda g, x, y, out: masks.select(y != 0, g) / y,
    lambda g, x, y, out: -(masks.select(y != 0, g) / y) * out,
)
piecewise_constant("FloorDiv")
formulas("FloorMod", lambda g, x, y, out: g, lambda g, x, y, out: -g * (x // y))
holomorphic("Pow", _power_base, _power_exponent)
holomorphic("Square", lambda g, x, out: g * (2 * x))
holomorphic("Sqrt", lambda g, x, out: g / (2 * out))
formulas("Abs", lambda g, x, out: g * ops.sign(x))
formulas("Sign", _sign)

masks.adds("Add", "Sub", "AddN")
masks.preserves_zeros("Neg")
masks.scales("Mul", linear_in=2)
masks.scales("RealDiv", "DivNoNan")
