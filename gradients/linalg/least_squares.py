"""The gradient of the pseudo-inverse."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.gradients.linalg.matrices import column, largest, resolved, row
from gradtape.ops.linalg.matrices import adjoint
from gradtape.tape import Tensor


def _at_constant_rank(g: Tensor, a: Tensor, inverse: Tensor) -> Tensor:
    """Return the gradient if what was dropped is exactly zero. It needs no singular vectors."""
    if a.shape[-2] < a.shape[-1]:  # so that every square below has the shorter side
        return _at_constant_rank(g.mT, a.mT, inverse.mT).mT
    back = adjoint(inverse)
    # The scale of `a`, which keeps the square of its inverse from leaving the range.
    size = ops.stop_gradient(largest(a, (-2, -1)))
    size = ops.where(size == 0, 1, size)
    # What comes of the column space turning, and of the row space.
    turn = inverse @ adjoint(g)
    columns = ((adjoint(g) - a @ turn) / size) @ ((inverse * size) @ back)
    rows = turn - turn @ (inverse @ a)
    return columns + back @ (rows - g @ back)


def _of_dropped_values(g: Tensor, u: Tensor, s: Tensor, vh: Tensor, dropped: Tensor) -> Tensor:
    """Return the rest: the nearer a dropped value is to a kept one, the more their vectors mix."""
    f = masks.select(row(dropped) != column(dropped), vh @ g @ u)
    high, low = ops.maximum(row(s), column(s)), ops.minimum(row(s), column(s))
    mixed = (f + adjoint(f) * (low / high)) * (low / high)
    return u @ (mixed / resolved(high - low, high) / (high + low)) @ vh


def _pinv(
    g: Tensor, a: Tensor, u: Tensor, s: Tensor, vh: Tensor, dropped: Tensor, out: Tensor
) -> Tensor:
    return _at_constant_rank(g, a, out) + _of_dropped_values(g, u, s, vh, dropped)


formulas("PseudoInverse", _pinv)
