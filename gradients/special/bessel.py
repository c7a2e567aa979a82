"""Gradients of modified Bessel functions."""

from __future__ import annotations

from gradtape.gradients.define import formulas
from gradtape.ops.special.bessel import bessel_i
from gradtape.tape import Tensor


def _bessel_i(g: Tensor, x: Tensor, out: Tensor, order: int) -> Tensor:
    if order == 0:
        return g * bessel_i(x, 1)
    # The mean of the two neighbours. The usual `i0(x) - i1(x) / x` is singular at 0.
    return g * (0.5 * bessel_i(x, order - 1) + 0.5 * bessel_i(x, order + 1))


formulas("BesselI", _bessel_i)
