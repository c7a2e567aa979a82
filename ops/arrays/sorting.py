"""Sorting, and searching what is sorted. Every sort is stable, and puts NaN last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import jax
import numpy as np

from gradtape.ops.arrays.axes import flat_unless_axis
from gradtape.ops.arrays.rearranging import flip
from gradtape.ops.arrays.taking import at_lanes, take
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import operand
from gradtape.ops.define import ANY, INT64, define
from gradtape.ops.shapes import ShapeLike, integers
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, backend, spec_of
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = ["sort", "argsort", "lexsort", "partition", "argpartition", "searchsorted"]

_ALGORITHMS = (None, "quicksort", "mergesort", "heapsort", "stable")
_WORD = 32
_LOW_WORD = (1 << _WORD) - 1


def _sort_words(xp: Any, x: Array) -> list[Array]:
    """Return one or two signed 32-bit words that order as `x` does, the minor one first."""
    wide, kind = x.dtype.itemsize == 8, KINDS[x.dtype]
    limits = np.iinfo(np.int64 if wide else np.int32)
    if kind == "f":
        bits = jax.lax.bitcast_convert_type(x if wide else x.astype(np.float32), limits.dtype)
        magnitude = bits & limits.max
        key = xp.where(xp.isnan(x), limits.max, xp.where(bits < 0, -magnitude, magnitude))
    else:
        key = x.astype(limits.dtype) ^ (limits.min if kind == "u" else 0)
    key = key.astype(INT64)
    return [(key & _LOW_WORD) - (1 << _WORD - 1), key >> _WORD] if wide else [key]


def stable_order(xp: Any, x: Array, axis: int) -> Array:
    """The kernel of `argsort`."""
    packs = xp is not np and backend.on_cpu() and backend.is_full_width()
    if not packs or KINDS[x.dtype] == "c" or x.shape[axis] > _LOW_WORD:
        return xp.argsort(x, axis, stable=True)
    # On the CPU, XLA sorts a lone array of integers six times faster than anything that needs a
    # comparator. So each word is packed with its position, which also breaks ties.
    positions = jax.lax.broadcasted_iota(INT64, x.shape, axis)

    def order_of(word: Array) -> Array:
        return jax.lax.sort(word << _WORD | positions, axis, is_stable=False) & _LOW_WORD

    minor, *others = _sort_words(xp, x)
    order = order_of(minor)
    for word in others:
        order = _permuted(xp, order, order_of(_permuted(xp, word, order, axis)), axis)
    return order


def _permuted(xp: Any, x: Array, order: Array, axis: int) -> Array:
    return xp.take_along_axis(x, order, axis, mode="promise_in_bounds")


def _sort(xp: Any, x: Array, axis: int) -> Array:
    if xp is np or not backend.on_cpu():
        return xp.sort(x, axis)
    return _permuted(xp, x, stable_order(xp, x, axis), axis)


def _search_spec(a: Spec, v: Spec, side: str) -> Spec:
    if a.ndim != 1:
        raise ValueError(f"cannot search shape {a.shape}; give a sorted vector")
    if side not in ("left", "right"):
        raise ValueError(f"side is {side!r}; use 'left' or 'right'")
    return spec_of(v.shape, INT64)


# `sort` could be composed of `argsort`, but NumPy sorts values ten times faster than positions.
SORT = define("Sort", _sort, lambda x, axis: x)
ARG_SORT = define("ArgSort", stable_order, lambda x, axis: spec_of(x.shape, INT64))
SEARCH_SORTED = define("SearchSorted", "searchsorted", _search_spec, ANY)


def _lanes(op_name: str, a: TensorLike, axis: int | None, kind: str | None) -> tuple[Tensor, int]:
    if kind not in _ALGORITHMS:
        raise ValueError(f"{op_name}: kind is {kind!r}; leave it out, since every sort is stable")
    return flat_unless_axis(op_name, a, axis)


def sort(
    a: TensorLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Tensor:
    """Sort along an axis, or in flat order. Ties keep their order, whatever `stable` says."""
    a, axis = _lanes("Sort", a, axis, kind)
    if descending:
        return flip(sort(flip(a, axis), axis), axis)
    return record(SORT(axis=axis), a)


def argsort(
    a: TensorLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Tensor:
    """Return the indices that `sort` takes its elements from."""
    a, axis = _lanes("ArgSort", a, axis, kind)
    if descending:
        return a.shape[axis] - 1 - flip(argsort(flip(a, axis), axis), axis)
    return record(ARG_SORT(axis=axis), a)


def lexsort(keys: TensorLike | Sequence[TensorLike], axis: int = -1) -> Tensor:
    """Return the indices that sort by the last key, breaking ties by the one before, and so on."""
    columns = [flat_unless_axis("lexsort", key, axis) for key in cast(Sequence[TensorLike], keys)]
    shapes = {key.shape for key, _ in columns}
    if len(shapes) != 1:
        raise ValueError(f"lexsort: the keys have shapes {shapes}; give some, all of one shape")
    order = argsort(*columns[0])
    for key, axis in columns[1:]:
        order = at_lanes(order, argsort(at_lanes(key, order, axis), axis), axis)
    return order


def _to_partition(
    op_name: str, a: TensorLike, kth: ShapeLike, axis: int | None
) -> tuple[Tensor, int]:
    a, axis = flat_unless_axis(op_name, a, axis)
    for k in integers(op_name, "kth", kth) if a.size else ():
        in_range(f"{op_name}: kth", k, -a.shape[axis], a.shape[axis])
    return a, axis


def partition(a: TensorLike, kth: ShapeLike, axis: int | None = -1) -> Tensor:
    """Put element `kth` in its sorted place, with none larger before it and none smaller after.

    NumPy leaves the order on either side open. Here both sides are sorted.
    """
    return sort(*_to_partition("partition", a, kth, axis))


def argpartition(a: TensorLike, kth: ShapeLike, axis: int | None = -1) -> Tensor:
    """Return the indices that `partition` takes its elements from."""
    return argsort(*_to_partition("argpartition", a, kth, axis))


def searchsorted(
    a: TensorLike, v: TensorLike, side: str = "left", sorter: TensorLike | None = None
) -> Tensor:
    """Return where each of `v` would go in the sorted vector `a`, or in `a[sorter]`."""
    a = a if sorter is None else take(a, sorter, 0)
    return record(SEARCH_SORTED(side=side), a, operand(v))
