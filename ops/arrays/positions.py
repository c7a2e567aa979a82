"""Building and converting indices, and editing a tensor at given positions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.axes import broadcast_arrays, flat_unless_axis, moveaxis, with_ndim
from gradtape.ops.arrays.creation import zeros
from gradtape.ops.arrays.manipulation import broadcast_to, concatenate, stack
from gradtape.ops.arrays.ranges import along, arange
from gradtape.ops.arrays.sets import flatnonzero
from gradtape.ops.arrays.taking import take
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.define import float64_if_exact
from gradtape.ops.shapes import ShapeLike, lengths
from gradtape.tape import Tensor, TensorLike

__all__ = ["indices", "ix_", "unravel_index", "delete", "insert", "bincount"]


def indices(dimensions: Sequence[int], dtype: DTypeLike = int) -> Tensor:
    """Return the index along each axis of every element of a grid, stacked on a first axis."""
    grids = ix_(*[arange(n, dtype=dtype) for n in lengths("indices", dimensions)])
    return stack(broadcast_arrays(*grids)) if grids else zeros(0, dtype)


def ix_(*args: TensorLike) -> tuple[Tensor, ...]:
    """Return the key that picks every combination of these vectors of indices or of bools."""
    key = []
    for axis, vector in enumerate(map(asarray, args)):
        if vector.ndim != 1:
            raise ValueError(f"ix_: argument {axis} has shape {vector.shape}; give vectors")
        if vector.dtype == bool or not vector.size:
            vector = flatnonzero(vector)
        key.append(along(vector, axis, len(args)))
    return tuple(key)


def unravel_index(indices: TensorLike, shape: ShapeLike) -> tuple[Tensor, ...]:
    """Turn flat positions, such as that of `argmax`, into an index for each axis of `shape`."""
    shape = lengths("unravel_index", shape)
    flat = astype(in_range("unravel_index: index", indices, 0, math.prod(shape)), int)
    return tuple(flat // math.prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))


def delete(arr: TensorLike, obj: Any, axis: int | None = None) -> Tensor:
    """Leave out the slices along an axis that `obj` names: by index, by slice or by mask."""
    arr, axis = flat_unless_axis("delete", arr, axis)
    return take(arr, np.delete(np.arange(arr.shape[axis]), obj), axis)


def insert(arr: TensorLike, obj: Any, values: TensorLike, axis: int | None = None) -> Tensor:
    """Insert `values`, in the dtype of `arr`, before the slices along an axis that `obj` names."""
    arr, axis = flat_unless_axis("insert", arr, axis)
    length, new = arr.shape[axis], with_ndim(astype(values, arr.dtype), arr.ndim)
    places = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(obj)
    if not places.ndim:  # the values then list whole slices
        new = moveaxis(new, 0, axis)
    count = new.shape[axis] if places.size == 1 else places.size
    new = broadcast_to(new, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    sources = np.insert(np.arange(length), obj, length + np.arange(count))
    return take(concatenate([arr, new], axis), sources, axis)


def bincount(x: TensorLike, /, weights: TensorLike | None = None, minlength: int = 0) -> Tensor:
    """Count how often each integer from 0 up occurs in a vector, or add up its weights."""
    x = operand(x)
    if x.ndim != 1 or (weights is not None and operand(weights).shape != x.shape):
        raise ValueError(f"bincount: x has shape {x.shape}; give a vector, and a weight for each")
    x = astype(x, int) if x.dtype == bool or not x.size else x
    bins = max(
        *lengths("bincount", minlength, "minlength"),
        int(x._read().max(initial=0)) + 1 if x.size else 0,
    )
    terms = asarray(1 if weights is None else weights)
    dtype = terms.dtype if weights is None else float64_if_exact(terms.dtype)
    return zeros(bins, dtype).at[in_range("bincount: value", x, 0, bins)].add(terms)
