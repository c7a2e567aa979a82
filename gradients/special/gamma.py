"""Gradients of the logarithm of the gamma function, and of its derivatives."""

from __future__ import annotations

from gradtape.gradients.define import formulas
from gradtape.ops.special.gamma import digamma, polygamma

formulas("Lgamma", lambda g, x, out: g * digamma(x))
formulas("Digamma", lambda g, x, out: g * polygamma(1, x))
formulas("Polygamma", lambda g, x, out, n: g * polygamma(n + 1, x))
