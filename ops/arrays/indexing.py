"""`x[key]`, as two ops: one for the slices, then one for the integers and index arrays.

Slice starts and integers are operands, not attrs, so `data[t : t + 35]` is the same program for
every `t`. Each op has an adjoint, which puts a gradient back where the elements came from.
"""

from __future__ import annotations

import operator
from typing import Any

import jax
import numpy as np

from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray, operand
from gradtape.ops.define import INT64, define
from gradtape.ops.shapes import broadcast_shapes
from gradtape.tape import Tensor
from gradtape.tape.engine import Array, DType, Shape, Spec, spec_of
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__: list[str] = []

Window = tuple[tuple[int, int, int], ...]
"""For each sliced axis: the axis, the count of elements, and the step. The matching operand is
the lowest index that is taken."""

Pattern = str
"""An index, with a character for each entry: `i` for the next operand, `:`, `n` for None, and
`.` for an Ellipsis."""

_ENTRIES = {":": slice(None), "n": None, ".": Ellipsis}


def _spans(window: Window) -> list[int]:
    return [max(0, (count - 1) * abs(step) + 1) for _, count, step in window]


def _key(ndim: int, window: Window, slices: list[slice]) -> tuple[slice, ...]:
    by_axis = {axis: piece for (axis, _, _), piece in zip(window, slices)}
    return tuple([by_axis.get(axis, slice(None)) for axis in range(ndim)])


def _steps(ndim: int, window: Window) -> tuple[slice, ...]:
    return _key(ndim, window, [slice(None, None, step) for _, _, step in window])


def _block(ndim: int, window: Window, starts: tuple[Array, ...]) -> tuple[slice, ...]:
    return _key(ndim, window, [slice(a, a + span) for a, span in zip(starts, _spans(window))])


def _slice(xp: Any, x: Array, *starts: Array, window: Window) -> Array:
    if xp is np:
        return x[_block(x.ndim, window, starts)][_steps(x.ndim, window)]
    for (axis, _, _), start, span in zip(window, starts, _spans(window)):
        x = jax.lax.dynamic_slice_in_dim(x, start, span, axis, allow_negative_indices=False)
    return x[_steps(x.ndim, window)]


def _unslice(xp: Any, g: Array, *starts: Array, window: Window, shape: Shape) -> Array:
    result = xp.zeros(shape, g.dtype)
    if xp is np:
        result[_block(g.ndim, window, starts)][_steps(g.ndim, window)] = g
        return result
    gaps, corner = [(0, 0, 0)] * g.ndim, [np.int64(0)] * g.ndim
    for (axis, _, step), start in zip(window, starts):
        gaps[axis], corner[axis] = (0, 0, abs(step) - 1), start
    g = jax.lax.rev(g, [axis for axis, _, step in window if step < 0])
    block = jax.lax.pad(g, xp.zeros((), g.dtype), gaps)
    return jax.lax.dynamic_update_slice(result, block, corner, allow_negative_indices=False)


def _slice_spec(x: Spec, *starts: Spec, window: Window) -> Spec:
    counts = {axis: count for axis, count, _ in window}
    return spec_of(tuple(counts.get(axis, n) for axis, n in enumerate(x.shape)), x.dtype)


def _fill_in(pattern: Pattern, indices: Any) -> tuple[Any, ...]:
    if len(pattern) == len(indices):
        return tuple(indices)
    remaining = iter(indices)
    return tuple([next(remaining) if entry == "i" else _ENTRIES[entry] for entry in pattern])


def _gather(xp: Any, x: Array, *indices: Array, pattern: Pattern) -> Array:
    return x[_fill_in(pattern, indices)]


def _scatter(xp: Any, g: Array, *indices: Array, pattern: Pattern, shape: Shape) -> Array:
    result, key = xp.zeros(shape, g.dtype), _fill_in(pattern, indices)
    if xp is not np:
        return result.at[key].max(g) if g.dtype == bool else result.at[key].add(g)
    if np.ndarray in map(type, indices):  # an array can name an element twice
        np.add.at(result, key, g)
    else:
        result[key] = g
    return result


def _gather_spec(x: Spec, *indices: Spec, pattern: Pattern) -> Spec:
    broadcast_shapes(*[index.shape for index in indices])
    # NumPy works the shape out, on elements that take no memory.
    zeros = [np.broadcast_to(np.intp(0), index.shape) for index in indices]
    return spec_of(np.empty(x.shape, np.dtype([]))[_fill_in(pattern, zeros)].shape, x.dtype)


def _given_shape(g: Spec, *indices: Spec, shape: Shape, **attrs: Any) -> Spec:
    return spec_of(shape, g.dtype)


def index_dtypes(x: Spec, *indices: Spec, **attrs: Any) -> list[DType]:
    """Widen the indices: an int8 could not hold the length that is added to a negative one."""
    return [x.dtype] + [INT64] * len(indices)


SLICE = define("StridedSlice", _slice, _slice_spec, index_dtypes)
UNSLICE = define("StridedSliceGrad", _unslice, _given_shape, index_dtypes)
GATHER = define("GatherNd", _gather, _gather_spec, index_dtypes)
SCATTER = define("ScatterNd", _scatter, _given_shape, index_dtypes)

_ROW = GATHER(pattern="i")
_INDEX = "GatherNd: index"


def on_axis(axis: int, entry: Any) -> tuple[Any, ...]:
    """Return the key that indexes one axis, counted from the front, and leaves the others."""
    return (*[slice(None)] * axis, entry)


def getitem(x: Operand, key: Any) -> Tensor:
    """Return `x[key]`, for any key that NumPy takes."""
    shape = x.shape
    if type(key) is int and shape:
        return record(_ROW, x, in_range(_INDEX, key, -shape[0], shape[0]))
    entries = [_entry(entry) for entry in (key if isinstance(key, tuple) else (key,))]
    taken = sum(map(_axes_taken, entries))
    if taken > len(shape) or sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError(
            f"GatherNd: the key indexes {taken} axes of a tensor of shape {shape}; give at most "
            "one index per axis, and one Ellipsis"
        )
    axis, pattern = 0, ""
    window: list[tuple[int, int, int]] = []
    starts: list[int] = []
    indices: list[Any] = []
    for entry in entries:
        if entry is None:
            pattern += "n"
        elif entry is Ellipsis:
            pattern += "."
            axis += len(shape) - taken
        elif isinstance(entry, slice):
            pattern += ":"
            if entry != slice(None):
                kept = _range(entry, shape[axis])
                window.append((axis, len(kept), kept.step))
                starts.append(min(kept[0], kept[-1]) if kept else 0)
        elif type(entry) is int or entry.dtype != bool:
            pattern += "i"
            indices.append(in_range(_INDEX, entry, -shape[axis], shape[axis]))
        else:
            return _with_mask(x, entries, len(pattern), axis)
        axis += _axes_taken(entry)

    if window:
        x = record(SLICE(window=tuple(window)), x, *starts)
    if indices:
        return record(GATHER(pattern=pattern), x, *indices)
    return (
        reshape(x, _gather_spec(x._spec, pattern=pattern).shape) if "n" in pattern else asarray(x)
    )


def _entry(entry: Any) -> Any:
    """Return one entry of a key as None, Ellipsis, a slice, an int or a tensor."""
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
        return int(entry)
    if isinstance(entry, list | tuple) and not entry:
        entry = np.zeros(0, INT64)
    tensor = None if isinstance(entry, str) else operand(entry)
    if tensor is None or tensor._spec.inexact:
        raise IndexError(
            f"GatherNd: cannot index with {repr(entry) if tensor is None else tensor._spec}; use "
            "integers, slices, None, ..., or arrays of integers or bools"
        )
    return tensor


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if isinstance(entry, Operand) and entry.dtype == bool else 1


def _range(piece: slice, length: int) -> range:
    try:
        bounds = [
            None if b is None else operator.index(b) for b in (piece.start, piece.stop, piece.step)
        ]
        return range(length)[slice(*bounds)]
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"StridedSlice: cannot slice with {piece}; use integers, and a step other than 0"
        ) from None


def _with_mask(x: Operand, entries: list[Any], position: int, axis: int) -> Tensor:
    """Replace a mask with the indices of its true elements. That needs its value now."""
    mask = entries[position]._read()
    if mask.shape != x.shape[axis : axis + mask.ndim]:
        raise IndexError(
            f"GatherNd: a mask of shape {mask.shape} does not match shape {x.shape} from axis "
            f"{axis} on; give the mask the lengths of the axes that it selects from"
        )
    if not mask.ndim:  # it adds an axis, of length 1 or 0
        x, mask = reshape(x, (*x.shape[:axis], 1, *x.shape[axis:])), mask[None]
    return getitem(x, (*entries[:position], *np.nonzero(mask), *entries[position + 1 :]))
