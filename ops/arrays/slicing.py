"""The op for the slices of a key, and its adjoint, which puts a gradient back among zeros.

Starts are operands, not attrs, so `data[t : t + 35]` is the same program for every `t`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gradtape.ops.arrays.keys import Window
from gradtape.ops.define import define, index_dtypes
from gradtape.tape.engine import Array, Shape, Spec, spec_of


def _span(count: int, step: int) -> int:
    """Return the length of the stretch of an axis over which a slice's elements are spread."""
    return max(0, (count - 1) * abs(step) + 1)


def slices(ndim: int, window: Window, starts: Sequence[Array]) -> tuple[slice, ...]:
    """Return a window as a key for NumPy."""
    key = [slice(None)] * ndim
    for (axis, count, step), low in zip(window, map(int, starts)):
        high = low + _span(count, step)
        key[axis] = (
            slice(low, high, step) if step > 0 else slice(high - 1, low - 1 if low else None, step)
        )
    return tuple(key)


def block_at(x: Array, window: Window, starts: Sequence[Array]) -> Array:
    """On XLA, cut out the block that holds a window's elements and the gaps between them."""
    for (axis, count, step), start in zip(window, starts):
        length = _span(count, step)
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


def _unslice_spec(g: Spec, *starts: Spec, window: Window, shape: Shape) -> Spec:
    return spec_of(shape, g.dtype)


SLICE = define("StridedSlice", _slice, slice_spec, index_dtypes)
UNSLICE = define("StridedSliceGrad", _unslice, _unslice_spec, index_dtypes, sparse=True)
