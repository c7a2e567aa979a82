"""Gradients of `gradtape.ops.fft`."""

from gradtape.gradients.fft import primitives
