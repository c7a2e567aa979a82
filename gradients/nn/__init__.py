"""Gradients of the ops of neural networks."""

from gradtape.gradients.nn import (
    activations,
    classes,
    convolution,
    dense,
    masking,
    normalization,
    pooling,
    probabilities,
    resizing,
)
