"""`x[key]`, as two ops: one for the slices, then one for the integers and index arrays.

Slice starts and integers are operands, not attrs, so `data[t : t + 35]` is the same program for
every `t`. Each op has an adjoint, which puts a gradient back where the elements came from.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jax
import numpy as np
import scipy.sparse

from gradtape.ops.arrays.keys import INDEX, Pattern, Window, parse
from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray
from gradtape.ops.define import INT64, define
from gradtape.ops.shapes import broadcast_shapes
from gradtape.tape import Tensor
from gradtape.tape.engine import Array, DType, Op, Shape, Spec, spec_of
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

_FEW_VALUES = 1024
_MANY_VALUES = 16_384
_ENTRIES = {":": slice(None), "n": None, ".": Ellipsis}


def span(count: int, step: int) -> int:
    """Return the length of the stretch of an axis over which a slice's elements are spread."""
    return max(0, (count - 1) * abs(step) + 1)


def slices(ndim: int, window: Window, starts: Sequence[Array]) -> tuple[slice, ...]:
    """Return a window as a key for NumPy."""
    key = [slice(None)] * ndim
    for (axis, count, step), low in zip(window, map(int, starts)):
        high = low + span(count, step)
        key[axis] = (
            slice(low, high, step) if step > 0 else slice(high - 1, low - 1 if low else None, step)
        )
    return tuple(key)


def block_at(x: Array, window: Window, starts: Sequence[Array]) -> Array:
    """On XLA, cut out the block that holds a window's elements and the gaps between them."""
    for (axis, count, step), start in zip(window, starts):
        length = span(count, step)
        x = jax.lax.dynamic_slice_in_dim(x, start, length, axis, allow_negative_indices=False)
    return x


def spread(values: Array, window: Window) -> Array:
    """On XLA, make a block of a window's elements, with zeros in the gaps."""
    gaps = [(0, 0, 0)] * values.ndim
    for axis, _, step in window:
        gaps[axis] = (0, 0, abs(step) - 1)
    values = jax.lax.rev(values, [axis for axis, _, step in window if step < 0])
    return jax.lax.pad(values, np.zeros((), values.dtype), gaps)


def with_block(x: Array, block: Array, window: Window, starts: Sequence[Array]) -> Array:
    """On XLA, replace the block that `block_at` cuts out."""
    corner = [np.int64(0)] * x.ndim
    for (axis, _, _), start in zip(window, starts):
        corner[axis] = start
    return jax.lax.dynamic_update_slice(x, block, corner, allow_negative_indices=False)


def _slice(xp: Any, x: Array, *starts: Array, window: Window) -> Array:
    if xp is np:
        return x[slices(x.ndim, window, starts)]
    block = block_at(x, window, starts)
    return block[slices(x.ndim, window, [0] * len(window))]


def _unslice(xp: Any, g: Array, *starts: Array, window: Window, shape: Shape) -> Array:
    result = xp.zeros(shape, g.dtype)
    if xp is not np:
        return with_block(result, spread(g, window), window, starts)
    result[slices(g.ndim, window, starts)] = g
    return result


def slice_spec(x: Spec, *starts: Spec, window: Window) -> Spec:
    counts = {axis: count for axis, count, _ in window}
    return spec_of(tuple(counts.get(axis, n) for axis, n in enumerate(x.shape)), x.dtype)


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


def _given_shape(g: Spec, *indices: Spec, shape: Shape, **attrs: Any) -> Spec:
    return spec_of(shape, g.dtype)


def index_dtypes(x: Spec, *indices: Spec, **attrs: Any) -> list[DType]:
    """Widen the indices: an int8 could not hold the length that is added to a negative one."""
    return [x.dtype] + [INT64] * len(indices)


SLICE = define("StridedSlice", _slice, slice_spec, index_dtypes)
UNSLICE = define("StridedSliceGrad", _unslice, _given_shape, index_dtypes, sparse=True)
GATHER = define("GatherNd", _gather, _gather_spec, index_dtypes)
SCATTER = define("ScatterNd", _scatter, _given_shape, index_dtypes, sparse=True)

_ROW = GATHER(pattern="i")
_ARRAYS = (np.ndarray, Tensor)


@lru_cache(maxsize=1024)
def _ops(window: Window, pattern: Pattern) -> tuple[Op, Op]:
    return SLICE(window=window), GATHER(pattern=pattern)


def getitem(x: Operand, key: Any) -> Tensor:
    """Return `x[key]`, for any key that NumPy takes."""
    before = x._spec.shape
    if before and (
        type(key) is int or (type(key) in _ARRAYS and key.dtype.kind in "iu" and key.ndim)
    ):
        return record(_ROW, x, in_range(INDEX, key, -before[0], before[0]))
    shape, window, starts, pattern, indices = parse(before, key)
    slice_op, gather_op = _ops(window, pattern)
    if shape != before:
        x = reshape(x, shape)
    if window:
        x = record(slice_op, x, *starts)
    if indices:
        return record(gather_op, x, *indices)
    return reshape(x, gathered_shape(x.shape, pattern)) if "n" in pattern else asarray(x)
