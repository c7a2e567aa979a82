"""Softmax and the cross-entropies. A logit of -inf masks its class."""

from __future__ import annotations

from typing import Any

from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import operand
from gradtape.ops.define import INT64, REAL_INEXACT, define
from gradtape.ops.reductions.basic import summed
from gradtape.ops.reductions.lowering import reduced
from gradtape.ops.shapes import normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.record import record, record_many
from gradtape.tape.tensor import Operand

__all__ = [
    "softmax",
    "log_softmax",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
    "sigmoid_cross_entropy",
]


def _shifted(xp: Any, x: Array, axis: int) -> Array:
    """Subtract the largest logit, so that `exp` cannot overflow. A row of -inf stays as it is."""
    if not x.size:
        return x
    top = reduced(xp, "max", x, (axis % x.ndim,), True)
    top = xp.where(top == -xp.inf, 0, top)
    # If `x` is a product, XLA may fuse it into the subtraction, which then misses 0.
    return xp.where(x == top, 0, x - top)


def _total(xp: Any, x: Array, axis: int) -> Array:
    return summed(xp, x, (axis % x.ndim,), True)


def _softmax(xp: Any, x: Array, axis: int) -> Array:
    weights = xp.exp(_shifted(xp, x, axis))
    # The largest weight is 1, so only a fully masked row can have a smaller total.
    return weights / xp.maximum(_total(xp, weights, axis), 1)


def _log_softmax(xp: Any, x: Array, axis: int) -> Array:
    x = _shifted(xp, x, axis)
    weights = xp.exp(x)
    total = xp.maximum(_total(xp, weights, axis), 1)
    # In a confident row the largest weight, 1, would swallow the others, so they are summed alone.
    others = _total(xp, xp.where(weights > 0.5, 0, weights), axis)
    return x - xp.where(total < 1.25, xp.log1p(others), xp.log(total))


def _weighed(xp: Any, weight: Array, loss: Array) -> Array:
    """Multiply, with a weight of zero cancelling an infinite loss."""
    return weight * xp.where((weight == 0) & (loss == xp.inf), 0, loss)


def _cross_entropy(xp: Any, logits: Array, labels: Array) -> Array:
    return _total(xp, _weighed(xp, labels, -_log_softmax(xp, logits, -1)), -1)[..., 0]


def _sigmoid_cross_entropy(xp: Any, logits: Array, labels: Array) -> Array:
    wrong_side = xp.where(logits < 0, labels, 1 - labels)
    return _weighed(xp, wrong_side, xp.abs(logits)) + xp.log1p(xp.exp(-xp.abs(logits)))


def _matching(logits: Spec, labels: Spec) -> Spec:
    # Broadcasting a column of logits against a vector of labels would give a wrong loss quietly.
    if labels.shape != logits.shape:
        raise ValueError(
            f"logits of shape {logits.shape} need labels of the same shape, not {labels.shape}; "
            "reshape them, or for class indices use sparse_softmax_cross_entropy"
        )
    return logits


def _sparse_cross_entropy(xp: Any, logits: Array, labels: Array) -> tuple[Array, Array]:
    x = _shifted(xp, logits, -1)
    is_label = labels[..., None] == xp.arange(x.shape[-1])
    weights = xp.exp(x)
    own = xp.take_along_axis(x, labels[..., None], -1)
    # The other classes are summed on their own: for a confident row, `softmax - 1` would cancel.
    others = _total(xp, xp.where(is_label, 0, weights), -1)
    total = xp.maximum(others + xp.exp(own), 1)
    loss = xp.where(own == 0, xp.log1p(others), xp.log(total) - own)
    return loss[..., 0], xp.where(is_label, -others, weights) / total


def _sparse_cross_entropy_specs(logits: Spec, labels: Spec) -> tuple[Spec, Spec]:
    if labels.shape != logits.shape[:-1]:
        raise ValueError(
            f"logits of shape {logits.shape} need labels of shape {logits.shape[:-1]}, not "
            f"{labels.shape}; give one class index per row"
        )
    return spec_of(labels.shape, logits.dtype), logits


SOFTMAX = define("Softmax", _softmax, lambda x, axis: x, REAL_INEXACT)
LOG_SOFTMAX = define("LogSoftmax", _log_softmax, lambda x, axis: x, REAL_INEXACT)
CROSS_ENTROPY = define(
    "SoftmaxCrossEntropyWithLogits",
    _cross_entropy,
    lambda logits, labels: spec_of(_matching(logits, labels).shape[:-1], logits.dtype),
    REAL_INEXACT,
)
SIGMOID_CROSS_ENTROPY = define(
    "SigmoidCrossEntropyWithLogits", _sigmoid_cross_entropy, _matching, REAL_INEXACT
)
SPARSE_CROSS_ENTROPY = define(
    "SparseSoftmaxCrossEntropyWithLogits",
    _sparse_cross_entropy,
    _sparse_cross_entropy_specs,
    lambda logits, labels: [*REAL_INEXACT(logits), INT64],
)
"""Its outputs are the loss and its gradient, which TensorFlow calls `backprop`."""


def softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """Return `exp(x)`, normalised along `axis`. A row of only -inf gives zeros."""
    x = operand(x)
    return record(SOFTMAX(axis=normalize_axis("Softmax", axis, x.ndim)), x)


def log_softmax(x: TensorLike, axis: int = -1) -> Tensor:
    """Return `log(softmax(x))`, without overflow or underflow."""
    x = operand(x)
    return record(LOG_SOFTMAX(axis=normalize_axis("LogSoftmax", axis, x.ndim)), x)


def _with_classes(name: str, logits: TensorLike) -> Operand:
    logits = operand(logits)
    if not logits.ndim:
        raise ValueError(f"{name}: the logits have shape (); give them a last axis of classes")
    return logits


def softmax_cross_entropy(logits: TensorLike, labels: TensorLike) -> Tensor:
    """Return one loss per row: `-sum(labels * log_softmax(logits))`, for labels that are weights.

    A label of zero adds nothing to the loss, even on a logit of -inf.
    """
    return record(CROSS_ENTROPY, _with_classes(CROSS_ENTROPY.name, logits), labels)


def sigmoid_cross_entropy(logits: TensorLike, labels: TensorLike) -> Tensor:
    """Return one loss per element, for labels that are the probability of a yes."""
    return record(SIGMOID_CROSS_ENTROPY, logits, labels)


def sparse_softmax_cross_entropy(logits: TensorLike, labels: TensorLike) -> Tensor:
    """Return one loss per row: `-log_softmax(logits)` at that row's label, a class index."""
    name = SPARSE_CROSS_ENTROPY.name
    logits = _with_classes(name, logits)
    labels = in_range(f"{name}: label", labels, 0, logits.shape[-1])
    return record_many(SPARSE_CROSS_ENTROPY, logits, labels)[0]
