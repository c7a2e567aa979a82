"""The op for the integers and index arrays of a key, and its adjoint, which adds into zeros."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse

from gradtape.ops.arrays.keys import Pattern
from gradtape.ops.define import define, index_dtypes
from gradtape.ops.shapes import broadcast_shapes
from gradtape.tape.engine import Array, Shape, Spec, spec_of

_FEW_VALUES = 1024
_MANY_VALUES = 16_384
_ENTRIES = {":": slice(None), "n": None, ".": Ellipsis}


def fill_in(pattern: Pattern, indices: Sequence[Any]) -> tuple[Any, ...]:
    """Return the key that a pattern stands for."""
    if len(pattern) == len(indices):
        return tuple(indices)
    remaining = iter(indices)
    return tuple([next(remaining) if entry == "i" else _ENTRIES[entry] for entry in pattern])


def add_at(xp: Any, target: Array, values: Array, pattern: Pattern, indices: Any) -> Array:
    """Add values to the elements that a key names. On NumPy, this writes to a row-major target."""
    key = fill_in(pattern, indices)
    if xp is not np:
        return target.at[key].max(values) if target.dtype == bool else target.at[key].add(values)
    if not any(index.ndim for index in indices):  # only an array can name an element twice
        target[key] += values
    elif values.size > max(target.size // 8, _FEW_VALUES):
        # On vectors, `add.at` is several times faster, which pays for numbering the elements.
        positions = np.arange(target.size).reshape(target.shape)[key]
        spread_values = np.broadcast_to(values, positions.shape)
        np.add.at(target.reshape(-1), positions.ravel(), spread_values.ravel())
    else:
        np.add.at(target, key, values)
    return target


def add_to_copy(xp: Any, x: Array, values: Array, *indices: Array, pattern: Pattern) -> Array:
    """Return `x`, with values added to the elements that a key names."""
    if xp is np and _are_many_rows(values, indices, pattern, x.shape):
        return x - (0 - _sums_by_row(values, indices[0], x.shape))  # `+` would change a -0.0
    return add_at(xp, np.array(x, order="C") if xp is np else x, values, pattern, indices)


def _are_many_rows(values: Array, indices: Sequence[Array], pattern: Pattern, shape: Shape) -> bool:
    return (
        values.size > _MANY_VALUES
        and values.size > math.prod(shape) // 8
        and pattern == "i"
        and values.dtype.kind == "f"
        and values.shape == indices[0].shape + shape[1:]
    )


def _sums_by_row(values: Array, rows: Array, shape: Shape) -> Array:
    """Add up the values that go to each row. A sparse product is far quicker than `add.at`."""
    rows = np.where(rows < 0, rows + shape[0], rows).ravel()
    entries = np.ones(len(rows), values.dtype), rows, np.arange(len(rows) + 1)
    incidence = scipy.sparse.csc_array(entries, (shape[0], len(rows)))
    return (incidence @ values.reshape(len(rows), -1)).reshape(shape)


def _gather(xp: Any, x: Array, *indices: Array, pattern: Pattern) -> Array:
    if xp is np and pattern == "i" and indices[0].size > _FEW_VALUES and x.flags.c_contiguous:
        return x.take(indices[0], 0)  # twice as fast as indexing
    return x[fill_in(pattern, indices)]


def _scatter(xp: Any, g: Array, *indices: Array, pattern: Pattern, shape: Shape) -> Array:
    if xp is np and _are_many_rows(g, indices, pattern, shape):
        return _sums_by_row(g, indices[0], shape)
    return add_at(xp, xp.zeros(shape, g.dtype), g, pattern, indices)


@lru_cache(maxsize=1024)
def gathered_shape(shape: Shape, pattern: Pattern, *index_shapes: Shape) -> Shape:
    """Return the shape of what a pattern picks. NumPy finds it, on elements of no size."""
    try:
        broadcast_shapes(*index_shapes)
    except ValueError as error:
        raise IndexError(f"the indices' {error}") from None
    zeros = [np.broadcast_to(np.intp(0), index_shape) for index_shape in index_shapes]
    return tuple(np.empty(shape, np.dtype([]))[fill_in(pattern, zeros)].shape)


def indexed_part(indices: Sequence[Any], pattern: Pattern, shape: Shape) -> tuple[Shape, Shape]:
    """Return `shape` with length 1 on the axes that are not indexed, and the part picked of it."""
    entries = pattern.replace("n", "")
    by_axis = entries.replace(".", ":" * (len(shape) - len(entries) + 1)).ljust(len(shape), ":")
    indexed = tuple([length if entry == "i" else 1 for length, entry in zip(shape, by_axis)])
    return indexed, gathered_shape(indexed, pattern, *[index.shape for index in indices])


def _gather_spec(x: Spec, *indices: Spec, pattern: Pattern) -> Spec:
    return spec_of(gathered_shape(x.shape, pattern, *[i.shape for i in indices]), x.dtype)


def _scatter_spec(g: Spec, *indices: Spec, pattern: Pattern, shape: Shape) -> Spec:
    return spec_of(shape, g.dtype)


GATHER = define("GatherNd", _gather, _gather_spec, index_dtypes)
SCATTER = define("ScatterNd", _scatter, _scatter_spec, index_dtypes, sparse=True)
