"""Gradients of the ops of neural networks."""

from gradtape.gradients.nn import activations, dense, probabilities
