"""Gradients of elementwise activations."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.elementwise.transcendental import tanh_grad
from gradtape.ops.nn.activations import relu_grad
from gradtape.tape.masks import dead

# ReLU selects, but starts no mask: a mask would have to follow every matmul of a network.
formulas("Relu", lambda g, x, out: relu_grad(g, out))
formulas("ReluGrad", lambda g, _, y, out: relu_grad(g, y), lambda g, _, y, out: dead(y))
# sigmoid(x) is (1 + tanh(x / 2)) / 2. The usual `out * (1 - out)` cancels for large x.
formulas("Sigmoid", lambda g, x, out: tanh_grad(g * 0.25, x * 0.5))

masks.preserves_zeros("ReluGrad")
