"""Gradients of `gradtape.ops.fft`."""
