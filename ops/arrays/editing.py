"""Deleting and inserting slices. NumPy edits the positions, and `take` follows them."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops.arrays.axes import flat_unless_axis, moveaxis, with_ndim
from gradtape.ops.arrays.manipulation import broadcast_to, concatenate
from gradtape.ops.arrays.taking import take
from gradtape.ops.conversion import astype
from gradtape.tape import Tensor, TensorLike

__all__ = ["delete", "insert"]


def delete(arr: TensorLike, obj: Any, axis: int | None = None) -> Tensor:
    """Leave out the slices along an axis that `obj` names: by index, by slice or by mask."""
    arr, axis = flat_unless_axis("delete", arr, axis)
    return take(arr, np.delete(np.arange(arr.shape[axis]), obj), axis)


def insert(arr: TensorLike, obj: Any, values: TensorLike, axis: int | None = None) -> Tensor:
    """Insert `values`, in the dtype of `arr`, before the slices along an axis that `obj` names."""
    arr, axis = flat_unless_axis("insert", arr, axis)
    length, new = arr.shape[axis], with_ndim(astype(values, arr.dtype), arr.ndim)
    places = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(obj)
    if places.dtype == bool and places.ndim == 1:
        obj = places = np.flatnonzero(places)
    if not places.ndim:  # the values then list whole slices
        new = moveaxis(new, 0, axis)
    count = new.shape[axis] if places.size == 1 else places.size
    new = broadcast_to(new, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    sources = np.insert(np.arange(length), obj, length + np.arange(count))
    return take(concatenate([arr, new], axis), sources, axis)
