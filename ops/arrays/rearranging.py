"""Reversing, rolling and repeating elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gradtape.ops.arrays.axes import flat_unless_axis, ravel, swapaxes, with_ndim
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import broadcast_to, reshape
from gradtape.ops.conversion import asarray, operand
from gradtape.ops.define import define, index_dtypes
from gradtape.ops.shapes import (
    Axes,
    ShapeLike,
    integer,
    integers,
    is_one,
    lengths,
    normalize_axes,
    normalize_axis,
)
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType, Shape, Spec
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["flip", "fliplr", "flipud", "rot90", "roll", "repeat", "tile"]


def _roll(xp: Any, x: Array, shift: Array, axis: int) -> Array:
    length = x.shape[axis]
    cut = -shift % max(length, 1)
    if xp is np:
        parts = x[on_axis(axis, slice(cut, None))], x[on_axis(axis, slice(cut))]
        return np.concatenate(parts, axis)
    twice = xp.concatenate([x, x], axis)
    return jax.lax.dynamic_slice_in_dim(twice, cut, length, axis, allow_negative_indices=False)


def _roll_dtypes(x: Spec, shift: Spec, axis: int) -> list[DType]:
    if shift.kind not in "iu" or shift.shape:
        raise TypeError(f"a shift is {shift}; give one integer for each axis")
    return index_dtypes(x, shift)


REVERSE = define("ReverseV2", "flip", lambda x, axis: x)
ROLL = define("Roll", _roll, lambda x, shift, axis: x, _roll_dtypes)


def flip(m: TensorLike, axis: Axes = None) -> Tensor:
    """Reverse the order of the elements along these axes, or along all."""
    m = operand(m)
    return record(REVERSE(axis=normalize_axes("flip", axis, m.ndim)), m)


def fliplr(m: TensorLike) -> Tensor:
    """Reverse the order of the columns: axis 1."""
    return flip(m, 1)


def flipud(m: TensorLike) -> Tensor:
    """Reverse the order of the rows: axis 0."""
    return flip(m, 0)


def rot90(m: TensorLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """Make `k` quarter turns, from the first of two axes towards the second."""
    m, k = operand(m), integer("rot90", "k", k)
    plane = normalize_axes("rot90", axes, m.ndim)
    if len(plane) != 2:
        raise ValueError(f"rot90: axes {axes} are not a plane; give two axes")
    reversed_axes = [plane[:0], plane[1:], plane, plane[:1]][k % 4]
    flipped = flip(m, reversed_axes)
    return swapaxes(flipped, *plane) if k % 2 else flipped


def roll(a: TensorLike, shift: TensorLike, axis: Axes = None) -> Tensor:
    """Shift elements along these axes, or in flat order. What leaves one end enters the other."""
    a = asarray(a)
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a.shape)
    axes = integers("Roll", "axis", axis)
    given: Any = shift
    shifts = [given] if is_one(given) else list(given)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"Roll: {len(shifts)} shifts do not fit axes {axis}; give one for each")
    for i in range(len(axes) if len(shifts) == 1 else len(shifts)):
        along = normalize_axis("Roll", axes[i % len(axes)], a.ndim)
        a = record(ROLL(axis=along), a, shifts[i % len(shifts)])
    return a


def _repeated(a: Tensor, whole: Shape, each: Shape) -> Tensor:
    """Along every axis, repeat the `whole` so many times, and `each` element so many times."""
    spread: list[int] = []
    filled: list[int] = []
    for outer, length, inner in zip(whole, a.shape, each):
        spread += [1] * (outer != 1) + [length] + [1] * (inner != 1)
        filled += [outer] * (outer != 1) + [length] + [inner] * (inner != 1)
    shape = [outer * length * inner for outer, length, inner in zip(whole, a.shape, each)]
    return reshape(broadcast_to(reshape(a, spread), filled), shape)


def repeat(a: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    """Repeat each element along an axis, or in flat order: all equally often, or each its own."""
    a, axis = flat_unless_axis("repeat", a, axis)
    values = repeats._read() if isinstance(repeats, Operand) else repeats
    counts = lengths("repeat", values, "repeats")
    if len(counts) == 1:
        each = tuple(counts[0] if i == axis else 1 for i in range(a.ndim))
        return _repeated(a, (1,) * a.ndim, each)
    if len(counts) != a.shape[axis]:
        raise ValueError(
            f"repeat: {len(counts)} counts do not fit an axis of length {a.shape[axis]}; give one "
            "count, or one for each element"
        )
    return a[on_axis(axis, np.repeat(np.arange(len(counts)), np.array(counts, int)))]


def tile(A: TensorLike, reps: ShapeLike) -> Tensor:
    """Repeat a whole tensor so many times along each of the last axes."""
    counts = lengths("tile", reps, "reps")
    a = with_ndim(A, len(counts))
    return _repeated(a, (1,) * (a.ndim - len(counts)) + counts, (1,) * a.ndim)
