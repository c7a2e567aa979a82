"""Resizing images, one axis at a time.

Along an axis, resizing is a sparse matrix, and so is its transpose. Either is applied by gathering
a few elements for each result, since XLA scatters slowly on the CPU.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gradtape.ops.conversion import asarray
from gradtape.ops.define import define
from gradtape.ops.nn.fusion import unfused
from gradtape.ops.nn.precision import rounded, widened
from gradtape.ops.nn.windows import Sizes, per_axis, require_layout
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.record import record

__all__ = ["resize"]

_MAX_UNROLLED = 8


def _entries(method: str, old: int, new: int) -> tuple[Array, Array, Array]:
    """Return the rows, columns and values of the nonzero entries of the (new, old) matrix."""
    rows = np.arange(new)
    if method == "nearest":
        return rows, (2 * rows + 1) * old // (2 * new), np.ones(new)
    centres = (((2 * rows + 1) * old - new) / (2 * new)).clip(0, old - 1)
    left = centres.astype(int)
    weights = np.concatenate([1 - (centres - left), centres - left])
    used = weights > 0
    return np.tile(rows, 2)[used], np.concatenate([left, left + 1])[used], weights[used]


@functools.lru_cache(maxsize=256)
def _table(method: str, old: int, new: int, transposed: bool) -> tuple[Array, Array]:
    """Return indices and weights of shape (terms, length of the result), padded with zeros."""
    rows, columns, values = _entries(method, old, new)
    rows, columns = (columns, rows) if transposed else (rows, columns)
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    terms = np.arange(len(rows)) - np.searchsorted(rows, rows)
    shape = (terms.max() + 1, old if transposed else new)
    indices, weights = np.zeros(shape, np.int32), np.zeros(shape)
    indices[terms, rows], weights[terms, rows] = columns[order], values[order]
    return indices, weights


@unfused
def _resample(xp: Any, x: Array, axis: int, **matrix: Any) -> Array:
    indices, weights = _table(**matrix)
    weights = weights.astype(x.dtype).reshape(*weights.shape, *[1] * (x.ndim - axis - 1))

    def term(index: Array, weight: Array) -> Array:
        product = xp.take(x, index, axis, mode="clip") * weight
        return product if weight.all() else xp.where(weight != 0, product, xp.zeros((), x.dtype))

    if len(indices) > _MAX_UNROLLED:
        return term(indices, weights).sum(axis).astype(x.dtype)
    return functools.reduce(xp.add, map(term, indices, weights))


def _resampled(x: Spec, axis: int, method: str, old: int, new: int, transposed: bool) -> Spec:
    return spec_of((*x.shape[:axis], old if transposed else new, *x.shape[axis + 1 :]), x.dtype)


RESAMPLE = define("Resample", _resample, _resampled, size=4)


def resize(x: TensorLike, size: Sizes, method: str = "bilinear") -> Tensor:
    """Resize `x`, which is (batch, height, width, channels), by "bilinear" or "nearest".

    Pixels are squares with their samples at the centre, and shrinking does not blur first. That is
    `tf.image.resize`, and PyTorch's "bilinear" and "nearest-exact".
    """
    if method not in ("bilinear", "nearest"):
        raise ValueError(f"resize: method is {method!r}; use 'bilinear' or 'nearest'")
    x = asarray(x)
    require_layout("resize", x.shape, 2)
    if 0 in x.shape[1:3]:
        raise ValueError(f"resize: shape {x.shape} has no pixels to sample; give it at least one")
    dtype = x.dtype
    if method == "bilinear":
        x, dtype = widened("resize", x if x._spec.inexact else x.astype(np.float32))
    for axis, new in reversed(list(enumerate(per_axis("resize", "size", size, 2), 1))):
        op = RESAMPLE(axis=axis, method=method, old=x.shape[axis], new=new, transposed=False)
        x = result = record(op, x)
    return rounded(result, dtype)
