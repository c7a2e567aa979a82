"""Gradients of `gradtape.ops.products`."""

from gradtape.gradients.products import convolution, matmul, tensors
