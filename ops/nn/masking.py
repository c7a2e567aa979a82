"""Dropping elements: by a given mask, or at random."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops.bounds import require_within
from gradtape.ops.conversion import asarray, operand
from gradtape.ops.define import BOOL, define
from gradtape.ops.random.discrete import bernoulli
from gradtape.ops.shapes import ShapeLike, broadcast_shapes, integers
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, spec_of
from gradtape.tape.engine.spec import broadcasts_to
from gradtape.tape.record import record

__all__ = ["dropout"]


def _keep(xp: Any, x: Array, condition: Array, fill: float) -> Array:
    return xp.where(condition, x, np.array(fill, x.dtype))


KEEP = define(
    "Keep",
    _keep,
    lambda x, condition, fill: spec_of(broadcast_shapes(x.shape, condition.shape), x.dtype),
    lambda x, condition, fill: [x.dtype, BOOL],
)


def keep(x: TensorLike, condition: TensorLike, fill: float = 0.0) -> Tensor:
    """Like `where(condition, x, fill)`, but start no mask for every later matmul to follow."""
    return record(KEEP(fill=fill), x, condition)


def dropout(
    x: TensorLike, rate: float = 0.5, training: bool = True, noise_shape: ShapeLike | None = None
) -> Tensor:
    """Zero each element with probability `rate`, and scale the rest up to keep the mean.

    Along an axis on which `noise_shape` has length 1, elements are dropped together.
    """
    x, rate = operand(x), float(rate)
    require_within("dropout", "rate", rate, 0, 1)
    if not training or rate == 0:
        return asarray(x)
    shape = x.shape if noise_shape is None else integers("dropout", "noise_shape", noise_shape)
    if not broadcasts_to(shape, x.shape):
        raise ValueError(
            f"dropout: noise_shape {shape} does not broadcast to {x.shape}; make each length 1 "
            "or that of x"
        )
    return keep(x * (1 / (1 - rate) if rate < 1 else 0.0), bernoulli(shape, 1 - rate))
