"""Scaled dot-product attention, composed of products and a softmax."""

from __future__ import annotations

import math

from gradtape.ops.arrays.diagonals import tri
from gradtape.ops.arrays.manipulation import reshape, transpose
from gradtape.ops.conversion import operand
from gradtape.ops.nn.masking import dropout, keep
from gradtape.ops.nn.precision import rounded, widened
from gradtape.ops.nn.probabilities import softmax
from gradtape.ops.products.matmul import matmul
from gradtape.ops.reductions import basic as reductions
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Shape
from gradtape.tape.engine.spec import broadcasts_to
from gradtape.tape.tensor import Operand

__all__ = ["attention"]

_HEADS_FIRST = (0, 2, 1, 3)


def _require_fit(q: Shape, k: Shape, v: Shape) -> None:
    if not (
        len(q) == len(k) == len(v) == 4
        and (q[0], q[3]) == (k[0], k[3])
        and k[:3] == v[:3]
        and k[2] > 0
        and q[2] % k[2] == 0
    ):
        raise ValueError(
            f"attention: q, k and v have shapes {q}, {k} and {v}; give each the axes (batch, "
            "length, heads, depth), with one batch size, one depth for q and k, and for k and v "
            "one length and a number of heads that divides q's"
        )


def _mask(mask: TensorLike, scores: Shape) -> Operand:
    mask = operand(mask)
    if mask._spec.kind not in "bf":
        raise TypeError(
            f"attention: the mask is {mask.dtype}; use .astype(bool) to choose keys, or floats to "
            "add to the scores"
        )
    if not broadcasts_to(mask.shape, scores):
        raise ValueError(
            f"attention: a mask of shape {mask.shape} does not broadcast to (batch, heads, "
            f"queries, keys) = {scores}; for one of (batch, keys), pass mask[:, None, None]"
        )
    return mask


def attention(
    q: TensorLike,
    k: TensorLike,
    v: TensorLike,
    mask: TensorLike | None = None,
    causal: bool = False,
    scale: TensorLike | None = None,
    dropout_rate: float = 0.0,
) -> Tensor:
    """Return `softmax(q @ k.T * scale) @ v` for each head. Axes are (batch, length, heads, depth).

    `mask` broadcasts to (batch, heads, queries, keys). A bool mask is True where a query may see a
    key, and a float mask is added to the scores. With `causal`, query `i` sees keys 0 to `i`. A
    query that sees no key gives zeros. `scale` is `depth ** -0.5` by default. `k` and `v` may have
    fewer heads than `q`: each then serves several consecutive ones.
    """
    q, k, v = operand(q), operand(k), operand(v)
    _require_fit(q.shape, k.shape, v.shape)
    (batch, queries, heads, depth), (_, keys, groups, width) = q.shape, v.shape
    full = (batch, heads, queries, keys)
    mask = None if mask is None else _mask(mask, full)
    q, k, v = (transpose(x, _HEADS_FIRST) for x in (q, k, v))
    if mask is not None and mask.dtype == bool:
        # Padding may hold anything, and a weight of 0 would not cancel a NaN.
        allowed = reshape(mask, (1,) * (4 - mask.ndim) + mask.shape)
        seen = reductions.any(allowed, (1, 2), keepdims=True).mT
        k, v = keep(k, seen), keep(v, seen)

    # The heads that share keys are laid end to end, as more queries.
    rows = (batch, groups, heads // groups * queries)
    q = q * (max(depth, 1) ** -0.5 if scale is None else scale)
    scores, dtype = widened("attention", matmul(reshape(q, (*rows, depth)), k, transpose_b=True))
    scores = reshape(scores, full)
    if mask is not None:
        bias = mask.dtype != bool
        scores = scores + mask.astype(scores.dtype) if bias else keep(scores, mask, -math.inf)
    if causal:
        scores = keep(scores, tri(queries, keys, dtype=bool), -math.inf)
    weights = rounded(dropout(softmax(scores), dropout_rate), dtype)
    mixed = matmul(reshape(weights, (*rows, keys)), v)
    return transpose(reshape(mixed, (batch, heads, queries, width)), _HEADS_FIRST)
