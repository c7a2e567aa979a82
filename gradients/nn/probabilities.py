"""Gradients of softmax and of the cross-entropies."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import factory, formulas
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.masks import is_dead
from gradtape.tape.operation import GradientFunction


def _balanced(g: Tensor, probabilities: Tensor, axis: int) -> Tensor:
    """Make each row sum to zero, as the gradient of logits must, in proportion to probability."""
    return g - probabilities * ops.sum(g, axis, keepdims=True)


def _through_log_softmax(g: Tensor, probabilities: Tensor, axis: int) -> Tensor:
    # In exact arithmetic once is enough. But for a dominant logit that amounts to `1 - p`, which
    # cancels in a confident row; the second time recovers it from the gradients of the others.
    return _balanced(_balanced(g, probabilities, axis), probabilities, axis)


def _through_softmax(g: Tensor, probabilities: Tensor, axis: int) -> Tensor:
    return _through_log_softmax(g * probabilities, probabilities, axis)


def _per_class(g: Tensor) -> Tensor:
    return ops.reshape(g, (*g.shape, 1))


def _sigmoid_logits(g: Tensor, logits: Tensor, labels: Tensor, out: Tensor) -> Tensor:
    # Not `sigmoid(logits) - labels`, which cancels for a confident yes.
    logits, labels = logits.astype(out.dtype), labels.astype(out.dtype)
    return g * ((1 - labels) * ops.nn.sigmoid(logits) - labels * ops.nn.sigmoid(-logits))


formulas("Softmax", lambda g, x, out, axis: _through_softmax(g, out, axis))
formulas("LogSoftmax", lambda g, x, out, axis: _through_log_softmax(g, ops.exp(out), axis))
formulas(
    "SoftmaxCrossEntropyWithLogits",
    lambda g, x, labels, out: _through_log_softmax(-_per_class(g) * labels, ops.nn.softmax(x), -1),
    lambda g, x, labels, out: -_per_class(g) * ops.nn.log_softmax(x),
)
formulas("SigmoidCrossEntropyWithLogits", _sigmoid_logits, lambda g, x, labels, out: -g * x)


@factory("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(operation: ForwardOperation) -> GradientFunction:
    logits, backprop = operation.inputs[0], operation.outputs[1]

    def gradient(of_loss: Tensor, of_backprop: Tensor) -> list[Tensor | None]:
        first_order = _per_class(of_loss) * backprop
        if is_dead(of_backprop):
            return [first_order, None]
        # `backprop` is the softmax less a constant. Only higher orders reach it.
        return [first_order + _through_softmax(of_backprop, ops.nn.softmax(logits), -1), None]

    return gradient
