"""Building and converting indices."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numpy.typing import DTypeLike

from gradtape.ops.arrays.axes import laid_along
from gradtape.ops.arrays.creation import zeros
from gradtape.ops.arrays.manipulation import broadcast_to, stack
from gradtape.ops.arrays.ranges import positions
from gradtape.ops.arrays.sets import flatnonzero
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray, astype
from gradtape.ops.shapes import ShapeLike, lengths
from gradtape.tape import Tensor, TensorLike

__all__ = ["indices", "ix_", "unravel_index"]


def indices(dimensions: Sequence[int], dtype: DTypeLike = int) -> Tensor:
    """Return the index along each axis of every element of a grid, stacked on a first axis."""
    shape = lengths("indices", dimensions)
    steps = [astype(positions(n, axis, len(shape)), dtype) for axis, n in enumerate(shape)]
    return stack([broadcast_to(x, shape) for x in steps]) if shape else zeros(0, dtype)


def ix_(*args: TensorLike) -> tuple[Tensor, ...]:
    """Return the key that picks every combination of these vectors of indices or of bools."""
    key = []
    for axis, vector in enumerate(map(asarray, args)):
        if vector.ndim != 1:
            raise ValueError(f"ix_: argument {axis} has shape {vector.shape}; give vectors")
        if vector.dtype == bool or not vector.size:
            vector = flatnonzero(vector)
        key.append(laid_along(vector, axis, len(args)))
    return tuple(key)


def unravel_index(indices: TensorLike, shape: ShapeLike) -> tuple[Tensor, ...]:
    """Turn flat positions, such as that of `argmax`, into an index for each axis of `shape`."""
    shape = lengths("unravel_index", shape)
    flat = astype(in_range("unravel_index: index", indices, 0, math.prod(shape)), int)
    return tuple(flat // math.prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))
