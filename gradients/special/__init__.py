"""Gradients of `gradtape.ops.special`."""

from gradtape.gradients.special import bessel, beta, gamma, logarithms, normal
