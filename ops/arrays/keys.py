"""Parsing the key of `x[key]` or `x.at[key]` into what the indexing ops take."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import lru_cache
from types import EllipsisType, NoneType
from typing import Any, NamedTuple

import numpy as np

from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import operand
from gradtape.ops.define import INT64
from gradtape.tape.engine import Shape
from gradtape.tape.tensor import Operand

Window = tuple[tuple[int, int, int], ...]
"""For each sliced axis: the axis, the count of elements, and the step. The matching operand is
the lowest index that is taken."""

Pattern = str
"""An index, with a character for each entry: `i` for the next operand, `:`, `n` for None, and
`.` for an Ellipsis."""

INDEX = "GatherNd: index"


class Key(NamedTuple):
    """A key in three stages, any of which may have nothing to do."""

    shape: Shape
    """First reshape to this. It has an extra axis for each True or False in the key."""
    window: Window
    starts: tuple[int, ...]
    """Then slice."""
    pattern: Pattern
    indices: tuple[Any, ...]
    """Then apply the integers and the index arrays, which have been checked, and add axes."""


def on_axis(axis: int, entry: Any) -> tuple[Any, ...]:
    """Return the key that indexes one axis, counted from the front, and leaves the others."""
    return (*[slice(None)] * axis, entry)


_PLAIN_ENTRIES = {int, NoneType, EllipsisType}
_PLAIN_BOUNDS = {int, NoneType}


def parse(shape: Shape, key: Any) -> Key:
    """Parse any key that NumPy takes. One of only Python's integers and slices is memoised."""
    entries = key if isinstance(key, tuple) else (key,)
    hashable = []
    for entry in entries:
        if type(entry) is slice:
            entry = entry.start, entry.stop, entry.step
            plain = _PLAIN_BOUNDS.issuperset(map(type, entry))
        else:
            plain = type(entry) in _PLAIN_ENTRIES
        if not plain:
            return _parse(shape, map(_entry, entries))
        hashable.append(entry)
    return _parse_plain(shape, *hashable)


@lru_cache(maxsize=4096)
def _parse_plain(shape: Shape, *entries: Any) -> Key:
    return _parse(shape, [slice(*entry) if type(entry) is tuple else entry for entry in entries])


def _parse(shape: Shape, given: Iterable[Any]) -> Key:
    entries = list(given)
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
    for position, entry in enumerate(entries):
        if entry is None:
            pattern += "n"
        elif entry is Ellipsis:
            pattern += "."
            axis += len(shape) - taken
        elif isinstance(entry, slice):
            pattern += ":"
            if entry != slice(None):
                kept = _range(entry, shape[axis])
                window.append((axis, len(kept), kept.step if len(kept) > 1 else 1))
                starts.append(min(kept[0], kept[-1]) if kept else 0)
        elif is_mask(entry):
            return _with_mask(shape, entries, position, axis)
        else:
            pattern += "i"
            indices.append(in_range(INDEX, entry, -shape[axis], shape[axis]))
        axis += _axes_taken(entry)
    return Key(shape, tuple(window), tuple(starts), pattern, tuple(indices))


def _entry(entry: Any) -> Any:
    """Return one entry of a key as None, Ellipsis, a slice, an int or a tensor."""
    if entry is None or entry is Ellipsis or isinstance(entry, slice):
        return entry
    if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
        return int(entry)
    tensor = None if isinstance(entry, str) else operand(entry)
    if tensor is not None and not tensor.size and isinstance(entry, list | tuple | range):
        return operand(np.zeros(tensor.shape, INT64))  # NumPy makes floats of an empty list
    if tensor is None or tensor._spec.inexact:
        raise IndexError(
            f"GatherNd: cannot index with {repr(entry) if tensor is None else tensor._spec}; use "
            "integers, slices, None, ..., or arrays of integers or bools"
        )
    return tensor


def is_mask(entry: Any) -> bool:
    return isinstance(entry, Operand | np.ndarray) and entry.dtype == bool


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if is_mask(entry) else 1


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


def _with_mask(shape: Shape, entries: list[Any], position: int, axis: int) -> Key:
    """Replace a mask with the indices of its true elements. That needs its value now."""
    mask = entries[position]._read()
    if mask.shape != shape[axis : axis + mask.ndim]:
        raise IndexError(
            f"GatherNd: a mask of shape {mask.shape} does not match shape {shape} from axis "
            f"{axis} on; give the mask the lengths of the axes that it selects from"
        )
    if not mask.ndim:  # it adds an axis, of length 1 or 0
        shape, mask = (*shape[:axis], 1, *shape[axis:]), mask[None]
    indices = map(operand, np.nonzero(mask))
    return _parse(shape, [*entries[:position], *indices, *entries[position + 1 :]])
