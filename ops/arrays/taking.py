"""Picking elements by index or by condition, composed of indexing and `where`."""

from __future__ import annotations

from collections.abc import Sequence

from gradtape.ops.arrays.axes import broadcast_arrays, flat_unless_axis, ravel
from gradtape.ops.arrays.dtypes import in_common_dtype
from gradtape.ops.arrays.gathering import GATHER, SCATTER
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import stack
from gradtape.ops.arrays.ranges import positions
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.elementwise.selection import maximum, minimum, where
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Shape
from gradtape.tape.record import record

__all__ = ["take", "take_along_axis", "choose", "compress", "extract", "select"]


def _brought_in(op_name: str, indices: TensorLike, length: int, mode: str) -> Tensor:
    """Apply NumPy's `mode`, which says what becomes of an index that is out of range."""
    indices = asarray(indices)
    if indices.dtype == bool or not indices.size:  # NumPy makes floats of an empty list
        indices = astype(indices, int)
    if indices._spec.inexact:
        raise TypeError(
            f"{op_name}: the indices are {indices.dtype}; convert them with .astype(int)"
        )
    if mode == "raise":
        return indices
    if mode == "wrap":
        return astype(indices, int) % max(length, 1)
    if mode == "clip":
        return maximum(minimum(astype(indices, int), length - 1), 0)
    raise ValueError(f"{op_name}: mode is {mode!r}; use 'raise', 'wrap' or 'clip'")


def take(
    a: TensorLike, indices: TensorLike, axis: int | None = None, *, mode: str = "raise"
) -> Tensor:
    """Pick elements along an axis, or in flat order. The indices' axes replace that axis."""
    a, axis = flat_unless_axis("take", a, axis)
    return a[on_axis(axis, _brought_in("take", indices, a.shape[axis], mode))]


def take_along_axis(arr: TensorLike, indices: TensorLike, axis: int | None = -1) -> Tensor:
    """Pick from each lane along `axis` by its own indices, such as those of `argsort`."""
    arr, axis = flat_unless_axis("take_along_axis", arr, axis)
    indices, length = operand(indices), arr.shape[axis]
    if indices.ndim != arr.ndim:
        raise ValueError(
            f"take_along_axis: indices of shape {indices.shape} do not fit shape {arr.shape}; "
            "give both the same number of axes"
        )
    return at_lanes(arr, in_range("take_along_axis: index", indices, -length, length), axis)


def _lane_key(shape: Shape, indices: TensorLike, axis: int) -> list[TensorLike]:
    return [indices if i == axis else positions(n, i, len(shape)) for i, n in enumerate(shape)]


def at_lanes(x: Tensor, indices: TensorLike, axis: int) -> Tensor:
    """`take_along_axis`, for indices that are known to be in range."""
    return record(GATHER(pattern="i" * x.ndim), x, *_lane_key(x.shape, indices, axis))


def to_lanes(x: Tensor, order: TensorLike, axis: int) -> Tensor:
    """Undo `at_lanes`, for indices that reorder each lane."""
    return record(SCATTER(pattern="i" * x.ndim, shape=x.shape), x, *_lane_key(x.shape, order, axis))


def choose(a: TensorLike, choices: Sequence[TensorLike], *, mode: str = "raise") -> Tensor:
    """Take each element from the choice that `a` numbers there."""
    numbers = in_range(
        "choose: index", _brought_in("choose", a, len(choices), mode), 0, len(choices)
    )
    numbers, *options = broadcast_arrays(numbers, *in_common_dtype(choices))
    return at_lanes(stack(options), numbers[None], 0)[0]


def compress(condition: TensorLike, a: TensorLike, axis: int | None = None) -> Tensor:
    """Keep the slices along an axis at which a vector of conditions holds."""
    condition = operand(condition)
    if condition.ndim != 1:
        raise ValueError(f"compress: the condition has shape {condition.shape}; give a vector")
    return take(a, condition._read().nonzero()[0], axis)


def extract(condition: TensorLike, arr: TensorLike) -> Tensor:
    """Return the elements at which `condition` holds, both being taken in flat order."""
    return compress(ravel(condition), arr)


def select(
    condlist: Sequence[TensorLike], choicelist: Sequence[TensorLike], default: TensorLike = 0
) -> Tensor:
    """Take each element from the first choice whose condition holds there, or from `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            f"select: got {len(condlist)} conditions and {len(choicelist)} choices; give one "
            "choice for each condition, and at least one"
        )
    *choices, result = in_common_dtype([*choicelist, default])
    for condition, choice in reversed(list(zip(condlist, choices))):
        result = where(condition, choice, result)
    return result
