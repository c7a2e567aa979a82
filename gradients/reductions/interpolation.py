"""Gradients of interpolation."""

from gradtape.gradients.define import holomorphic

holomorphic(
    "Lerp",
    lambda g, t, start, end, out: g * (end - start),
    lambda g, t, start, end, out: g * (1 - t),
    lambda g, t, start, end, out: g * t,
)
