"""Clipping gradients by their joint norm."""

from __future__ import annotations

from typing import Any

import jax

from gradtape import ops
from gradtape.ops.conversion import operand
from gradtape.ops.linalg.norms import vector_norm
from gradtape.ops.random.arguments import require_within
from gradtape.optim.state import working_dtype
from gradtape.tape import Tensor, TensorLike


def global_norm(gradients: Any) -> Tensor:
    """Return the Euclidean norm of all the elements of a nest, in at least single precision."""
    leaves = map(operand, jax.tree.leaves(gradients))
    norms = [vector_norm(g.astype(working_dtype(g))) for g in leaves]
    return vector_norm(ops.stack(norms) if norms else 0.0)


def clip_by_global_norm(gradients: Any, max_norm: TensorLike) -> tuple[Any, Tensor]:
    """Scale a nest down to a `global_norm` of at most `max_norm`. Return it, and the norm before.

    >>> clipped, norm = gt.optim.clip_by_global_norm([3.0, None, -4.0], 1.0)
    >>> print(f"{clipped[0]:.3f} {clipped[1]} {clipped[2]:.3f} {norm:.3f}")
    0.600 None -0.800 5.000
    """
    require_within("clip_by_global_norm", "max_norm", max_norm, 0)
    gradients = jax.tree.map(operand, gradients)
    norm = global_norm(gradients)
    factor = ops.minimum(max_norm / (norm + 1e-6), 1.0)  # PyTorch's formula
    return jax.tree.map(lambda g: (g * factor).astype(g.dtype), gradients), norm
