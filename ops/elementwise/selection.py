"""Elementwise choices between operands."""

from __future__ import annotations

from gradtape.ops.define import ANY, BOOL, REAL, elementwise
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.record import record

__all__ = ["where", "maximum", "minimum"]

SELECT = elementwise("SelectV2", "where", lambda condition, x, y: [BOOL, *ANY(x, y)])
MAXIMUM = elementwise("Maximum", "maximum", REAL)
MINIMUM = elementwise("Minimum", "minimum", REAL)


def where(condition: TensorLike, x: TensorLike, y: TensorLike, /) -> Tensor:
    """Take `x` where `condition` holds and `y` elsewhere.

    What is not taken contributes exactly nothing to any gradient, even if it is NaN or infinite.
    """
    return record(SELECT, condition, x, y)


def maximum(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the larger of each pair, or NaN if either is. A tie shares the gradient equally."""
    return record(MAXIMUM, x1, x2)


def minimum(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the smaller of each pair, or NaN if either is. A tie shares the gradient equally."""
    return record(MINIMUM, x1, x2)
