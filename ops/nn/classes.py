"""From class indices to vectors, and from scores to the best classes."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.ranges import arange
from gradtape.ops.arrays.taking import at_lanes
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.define import INT64, common, define
from gradtape.ops.shapes import normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.record import record

__all__ = ["one_hot", "top_k"]


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def _top_indices(xp: Any, x: Array, k: int, axis: int) -> Array:
    x = xp.moveaxis(x, axis, -1)
    if xp is np:
        # Sorting the mirrored row and mirroring the result puts the first of equals first.
        order = x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1][..., :k]
    else:
        if x.dtype.kind not in "iu":  # XLA ranks -0 below 0, and a NaN by its sign
            x = xp.where(xp.isnan(x), xp.nan, xp.where(x == 0, 0, x))
        order = jax.lax.top_k(x, k)[1]
    return xp.moveaxis(order, -1, axis)


def _top_spec(x: Spec, k: int, axis: int) -> Spec:
    return spec_of((*x.shape[:axis], k, *x.shape[axis + 1 :]), INT64)


TOP_INDICES = define("TopKIndices", _top_indices, _top_spec, common("iuf"))


def top_k(x: TensorLike, k: int = 1, axis: int = -1) -> TopK:
    """Return the `k` largest values along `axis`, largest first, and their indices.

    Of equal values the first comes first, and NaN is the largest.
    """
    x = asarray(x)
    axis = normalize_axis("top_k", axis, x.ndim)
    if not (isinstance(k, int | np.integer) and 0 <= k <= x.shape[axis]):
        raise ValueError(
            f"top_k: k is {k!r}; use an integer from 0 to {x.shape[axis]}, the axis's length"
        )
    indices = record(TOP_INDICES(k=int(k), axis=axis), x)
    return TopK(at_lanes(x, indices, axis), indices)


def one_hot(indices: TensorLike, depth: int, dtype: DTypeLike = np.float32) -> Tensor:
    """Add a last axis of length `depth`, which is 1 at each index and 0 elsewhere."""
    if not (isinstance(depth, int | np.integer) and depth >= 0):
        raise ValueError(f"one_hot: depth is {depth!r}; give the number of classes")
    indices = operand(in_range("one_hot: index", indices, 0, int(depth)))
    return astype(indices[..., None] == arange(depth), dtype)
