"""Gradients of softmax and of the cross-entropy built on it."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import factory, formulas
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.masks import is_dead
from gradtape.tape.operation import GradientFunction


def through_softmax(g: Tensor, probabilities: Tensor, axis: int) -> Tensor:
    return probabilities * (g - ops.sum(g * probabilities, axis, keepdims=True))


formulas("Softmax", lambda g, x, out, axis: through_softmax(g, out, axis))
formulas("LogSoftmax", lambda g, x, out, axis: g - ops.exp(out) * ops.sum(g, axis, keepdims=True))


@factory("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(operation: ForwardOperation) -> GradientFunction:
    logits, backprop = operation.inputs[0], operation.outputs[1]

    def gradient(of_loss: Tensor, of_backprop: Tensor) -> list[Tensor | None]:
        first_order = ops.reshape(of_loss, (*of_loss.shape, 1)) * backprop
        if is_dead(of_backprop):
            return [first_order, None]
        # `backprop` is the softmax less a constant. Only higher orders reach it.
        return [first_order + through_softmax(of_backprop, ops.nn.softmax(logits), -1), None]

    return gradient
