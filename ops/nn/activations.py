"""Elementwise activations."""

from __future__ import annotations

from typing import Any

from gradtape.ops.define import REAL_INEXACT, common, elementwise
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["relu", "sigmoid"]


def _sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


RELU = elementwise("Relu", lambda xp, x: xp.maximum(x, 0), common("iuf"))
RELU_GRAD = elementwise("ReluGrad", lambda xp, g, y: xp.where(y <= 0, 0, g), common("f"))
SIGMOID = elementwise("Sigmoid", _sigmoid, REAL_INEXACT)


def relu(x: TensorLike) -> Tensor:
    """Return `maximum(x, 0)`, with a gradient of 0 at 0."""
    return record(RELU, x)


def relu_grad(g: Tensor, y: Tensor) -> Tensor:
    """Return `g` where `y`, the result of a `relu`, is positive, and 0 elsewhere."""
    return record(RELU_GRAD, g, y)


def sigmoid(x: TensorLike) -> Tensor:
    """Return `1 / (1 + exp(-x))`."""
    return record(SIGMOID, x)
