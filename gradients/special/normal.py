"""Gradients of the error function and the standard normal distribution."""

from __future__ import annotations

import math

from gradtape import ops
from gradtape.gradients.define import formulas
from gradtape.ops.special.normal import log_ndtr_slope
from gradtape.tape import Tensor

_ERF_SLOPE_AT_0 = 2 / math.sqrt(math.pi)
_DENSITY_AT_0 = 1 / math.sqrt(2 * math.pi)


def _log_ndtr_slope(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    # The derivative is `-out * (x + out)`, but in the left tail `out` is nearly `-x`. Laplace's
    # continued fraction gives their sum there: 1 / (t + 2 / (t + 3 / (t + ...))), with t = -x.
    denominator = -x
    for k in range(26, 1, -1):
        denominator = k / denominator - x
    return -g * ops.where(x < -5, out / denominator, out * (x + out))


formulas("Erf", lambda g, x, out: g * (_ERF_SLOPE_AT_0 * ops.exp(-(x**2))))
formulas("Erfc", lambda g, x, out: g * (-_ERF_SLOPE_AT_0 * ops.exp(-(x**2))))
formulas("Erfinv", lambda g, x, out: g * (ops.exp(out**2) / _ERF_SLOPE_AT_0))
formulas("Ndtr", lambda g, x, out: g * (_DENSITY_AT_0 * ops.exp(-0.5 * x**2)))
formulas("LogNdtr", lambda g, x, out: g * log_ndtr_slope(x))
formulas("LogNdtrSlope", _log_ndtr_slope)
