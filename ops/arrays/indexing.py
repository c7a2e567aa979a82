"""`x[key]`, as two ops: one for the slices, then one for the integers and index arrays."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from gradtape.ops.arrays.gathering import GATHER, gathered_shape
from gradtape.ops.arrays.keys import INDEX, Pattern, Window, parse
from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.arrays.slicing import SLICE
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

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
