"""Gradients of norms."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import formulas, holomorphic
from gradtape.gradients.reductions.basic import Axis, kept
from gradtape.ops.reductions.norms import DIV_BY_NORM
from gradtape.tape import Tensor
from gradtape.tape.record import record


def _norm(g: Tensor, x: Tensor, out: Tensor, axis: Axis, keepdims: bool, p: float = 2) -> Tensor:
    slope = record(DIV_BY_NORM, x, kept(out, x, axis))
    if p != 2:
        # Below 1, a zero element is a cusp. Like `abs`, it gets 0.
        size = ops.abs(slope) if p > 1 else ops.where(x == 0, 1, ops.abs(slope))
        slope = ops.sign(x) * size ** (p - 1)
    return kept(g, x, axis) * slope


formulas("EuclideanNorm", _norm)
formulas("PNorm", _norm)
holomorphic(
    "DivByNorm", lambda g, x, norm, out: g / norm, lambda g, x, norm, out: -(g / norm) * out
)
