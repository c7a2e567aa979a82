"""Gradients of the logarithm of the beta function."""

from __future__ import annotations

from gradtape.gradients.define import formulas
from gradtape.ops.special.beta import polygamma_rise
from gradtape.ops.special.gamma import polygamma

formulas(
    "Lbeta",
    lambda g, a, b, out: -g * polygamma_rise(0, a, b),
    lambda g, a, b, out: -g * polygamma_rise(0, b, a),
)
formulas(
    "PolygammaRise",
    lambda g, x, step, out, n: g * polygamma_rise(n + 1, x, step),
    lambda g, x, step, out, n: g * polygamma(n + 1, x + step),
)
