"""Gradients of `gradtape.ops.special`."""

from gradtape.gradients.special import bessel, gamma, logarithms, normal
