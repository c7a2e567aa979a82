"""Gradients of elementwise activations."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.elementwise.transcendental import tanh_grad
from gradtape.ops.nn.activations import DENSITY_AT_0, GELU_GRAD, relu_grad
from gradtape.tape.masks import dead
from gradtape.tape.record import record

# ReLU selects, but starts no mask: a mask would have to follow every matmul of a network.
formulas("Relu", lambda g, x, out: relu_grad(g, out))
formulas("ReluGrad", lambda g, _, y, out: relu_grad(g, y), lambda g, _, y, out: dead(y))
# sigmoid(x) is (1 + tanh(x / 2)) / 2. The usual `out * (1 - out)` cancels for large x.
formulas("Sigmoid", lambda g, x, out: tanh_grad(g * 0.25, x * 0.5))
formulas("HardTanh", lambda g, x, out, low, high: relu_grad(g, (out - low) * (high - out)))
formulas("Gelu", lambda g, x, out: record(GELU_GRAD, g, x))
formulas(
    "GeluGrad",
    lambda g, factor, x, out: record(GELU_GRAD, g, x),
    lambda g, factor, x, out: g * (factor * (2 - x**2) * ops.exp(-0.5 * x**2) * DENSITY_AT_0),
)
formulas("Softplus", lambda g, x, out: g * ops.nn.sigmoid(x))
formulas(
    "Elu",
    lambda g, x, alpha, out: g * ops.where(x > 0, 1, alpha * ops.exp(x)),
    lambda g, x, alpha, out: g * ops.where(x > 0, 0, ops.expm1(x)),
)

masks.preserves_zeros("ReluGrad")
masks.scales("GeluGrad")
