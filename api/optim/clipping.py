"""Clipping gradients by their joint norm."""

from __future__ import annotations

import math
from typing import Any

import jax

from gradtape import ops
from gradtape.ops.bounds import require_within
from gradtape.ops.conversion import operand
from gradtape.optim.state import working_dtype
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.tensor import Operand


def global_norm(gradients: Any) -> Tensor:
    """Return the Euclidean norm of all the elements of a nest, in at least single precision."""
    # Not `vector_norm`, whose guard against overflow makes it 8 times as slow.
    sums = [_sum_of_squares(operand(g)) for g in jax.tree.leaves(gradients)]
    return ops.sqrt(ops.add_n(sums) if sums else 0.0)


def _sum_of_squares(g: Operand) -> Tensor:
    g = ops.abs(g) if g._spec.kind == "c" else g.astype(working_dtype(g))
    return ops.sum(g * g)


def clip_by_global_norm(gradients: Any, max_norm: TensorLike) -> tuple[Any, Tensor]:
    """Scale a nest down to a `global_norm` of at most `max_norm`. Return it, and the norm before.

    >>> clipped, norm = gt.optim.clip_by_global_norm([3.0, None, -4.0], 1.0)
    >>> print(f"{clipped[0]:.3f} {clipped[1]} {clipped[2]:.3f} {norm:.3f}")
    0.600 None -0.800 5.000

    If the squares overflow, from a norm of 1.8e19 in float32, the norm is inf and the nest is NaN.
    """
    require_within("clip_by_global_norm", "max_norm", max_norm, 0)
    gradients = jax.tree.map(operand, gradients)
    norm = global_norm(gradients)
    factor = ops.minimum(max_norm / (norm + 1e-6), 1.0)  # PyTorch's formula
    factor = ops.where(norm == math.inf, math.nan, factor)  # zeros would look like an answer
    return jax.tree.map(lambda g: (g * factor).astype(g.dtype), gradients), norm
