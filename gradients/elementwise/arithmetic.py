"""Gradients of elementwise arithmetic."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import factory, formulas, holomorphic, piecewise_constant
from gradtape.ops.elementwise.arithmetic import xdivy
from gradtape.tape import Tensor
from gradtape.tape.masks import dead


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
holomorphic("Xdivy", lambda g, x, y, out: g / y, lambda g, x, y, out: -g * xdivy(out, y))
piecewise_constant("FloorDiv")
formulas("FloorMod", lambda g, x, y, out: g, lambda g, x, y, out: -g * (x // y))
# Not `trunc(x / y)`: 1 / 0.1 rounds to 10, but 0.1 goes into 1 only nine times.
formulas("TruncateMod", lambda g, x, y, out: g, lambda g, x, y, out: -g * ops.rint((x - out) / y))
formulas("Abs", lambda g, x, out: g * ops.sign(x))
formulas("Sign", _sign)
formulas(
    "CopySign",
    lambda g, x, y, out: g * (ops.sign(x) * ops.sign(out)),
    lambda g, x, y, out: dead(y),
)

masks.adds("Add", "Sub", "AddN")
masks.preserves_zeros("Neg")
masks.scales("Mul", linear_in=2)
masks.scales("RealDiv", "DivNoNan")
