"""Gradients of the gamma and beta functions."""

from __future__ import annotations

from gradtape.gradients.define import formulas
from gradtape.ops.special.gamma import digamma, digamma_rise, polygamma

formulas("Lgamma", lambda g, x, out: g * digamma(x))
formulas("Digamma", lambda g, x, out: g * polygamma(1, x))
formulas("Polygamma", lambda g, x, out, n: g * polygamma(n + 1, x))
formulas(
    "Lbeta",
    lambda g, a, b, out: -g * digamma_rise(a, b),
    lambda g, a, b, out: -g * digamma_rise(b, a),
)
formulas(
    "DigammaRise",
    lambda g, x, step, out: g * (polygamma(1, x + step) - polygamma(1, x.astype(out.dtype))),
    lambda g, x, step, out: g * polygamma(1, x + step),
)
