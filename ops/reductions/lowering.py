"""How reductions are put to XLA on the CPU, where its own handling of the last axes is slow.

A million float32s take 0.3 ms to sum along a last axis, 0.5 ms for their maximum, and 1.2 ms to
sum over two axes at once. Arranged as they are here, each takes about 0.1 ms.
"""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np

from gradtape.tape.engine import Array, backend
from gradtape.tape.engine.spec import KINDS

_PARTS = 8
_SHORTEST_FOLDED = 128
_FEWEST_ELEMENTS = 1 << 15  # below this, the longer program does not repay its compilation
_COMBINERS = {"sum": "add", "max": "maximum", "min": "minimum"}


def reduced(xp: Any, method: str, x: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    """Return `x.sum(axis)`, or the result of another such method. `axis` is sorted."""
    if xp is np or x.size < _FEWEST_ELEMENTS or not backend.on_cpu():
        return getattr(x, method)(axis, keepdims=keepdims)
    shape = [1 if i in axis else n for i, n in enumerate(x.shape) if keepdims or i not in axis]
    dtype = x.dtype
    if KINDS[dtype] == "f" and dtype.itemsize == 2:
        x = x.astype(np.float32)
    # Neighbouring axes that are all reduced, or all kept, become one.
    runs = [
        (is_reduced, np.prod([x.shape[i] for i in run]))
        for is_reduced, run in itertools.groupby(range(x.ndim), axis.__contains__)
    ]
    x = x.reshape([length for _, length in runs])
    # A product is left in order: reordering its factors could make it overflow.
    if runs[-1][0] and x.shape[-1] >= _SHORTEST_FOLDED and method in _COMBINERS:
        x = _folded(xp, x, getattr(xp, _COMBINERS[method]))
    merged_axis = tuple(i for i, (is_reduced, _) in enumerate(runs) if is_reduced)
    return getattr(x, method)(merged_axis).astype(dtype).reshape(shape)


def _folded(xp: Any, x: Array, combine: Any) -> Array:
    """Shorten the last axis by combining its parts elementwise, which XLA vectorises."""
    length = x.shape[-1] // _PARTS
    *parts, remainder = xp.split(x, [length * (i + 1) for i in range(_PARTS)], axis=-1)
    return xp.concatenate([functools.reduce(combine, parts), remainder], axis=-1)
