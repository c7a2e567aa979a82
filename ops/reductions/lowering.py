"""How reductions and scans are put to XLA on the CPU, where its own lowering is slow."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gradtape.tape.engine import Array, backend
from gradtape.tape.engine.spec import KINDS

_PARTS = 8
_LONG_AXIS = 128
_FEWEST_ELEMENTS = 1 << 15  # below this, the longer program does not repay its compilation
_FEWEST_TO_FOLD = 1 << 17  # below this, XLA would run a fold, and all fused into it, on one core
_ROWS_AT_A_TIME = 8
_COMBINERS = {"sum": "add", "max": "maximum", "min": "minimum"}


def _at_least_single(x: Array) -> Array:
    """Widen half precision, which stops counting at 256 or 2,048."""
    return x.astype(np.float32) if KINDS[x.dtype] == "f" and x.dtype.itemsize == 2 else x


def reduced(xp: Any, method: str, x: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    """Return `x.sum(axis)`, or the result of another such method.

    Left to XLA, a million float32s take 0.3 ms to sum along a last axis, 0.5 ms for their maximum,
    and 1.2 ms to sum over two axes at once. Arranged like this, each takes 0.1 to 0.2 ms.
    """
    if xp is np or x.size < _FEWEST_ELEMENTS or not backend.on_cpu():
        return getattr(x, method)(axis, keepdims=keepdims)
    shape = [1 if i in axis else n for i, n in enumerate(x.shape) if keepdims or i not in axis]
    dtype = x.dtype
    x = _at_least_single(x)
    # Neighbouring axes that are all reduced, or all kept, become one.
    runs = [
        (is_reduced, np.prod([x.shape[i] for i in run]))
        for is_reduced, run in itertools.groupby(range(x.ndim), axis.__contains__)
    ]
    x = x.reshape([length for _, length in runs])
    # A product is left in order: reordering its factors could make it overflow.
    if (
        runs[-1][0]
        and x.shape[-1] >= _LONG_AXIS
        and x.size >= _FEWEST_TO_FOLD
        and method in _COMBINERS
    ):
        x = _folded(xp, x, getattr(xp, _COMBINERS[method]))
    merged_axis = tuple(i for i, (is_reduced, _) in enumerate(runs) if is_reduced)
    return getattr(x, method)(merged_axis).astype(dtype).reshape(shape)


def _folded(xp: Any, x: Array, combine: Any) -> Array:
    """Shorten the last axis by combining its parts elementwise, which XLA vectorises."""
    length = x.shape[-1] // _PARTS
    *parts, remainder = xp.split(x, [length * (i + 1) for i in range(_PARTS)], axis=-1)
    return xp.concatenate([functools.reduce(combine, parts), remainder], axis=-1)


def in_order(
    step: Callable[..., Array], start: float, *arrays: Array, axis: int, reverse: bool = False
) -> Array:
    """Carry a value along an axis: each result is `step(previous result, *elements)`.

    This loop is up to 20 times as fast as XLA's `cumsum`, and it adds in the order that NumPy does.
    """

    def down_the_first_axis(columns: list[Array]) -> Array:
        first = jnp.full(columns[0].shape[1:], start, columns[0].dtype)
        unroll = 4 if x.ndim == 1 else 1  # on lone numbers, the loop itself is half the cost
        return jax.lax.scan(
            lambda y, row: (step(y, *row),) * 2, first, columns, reverse=reverse, unroll=unroll
        )[1]

    x, *_ = widened = [_at_least_single(array) for array in arrays]
    if 0 < axis == x.ndim - 1 and x.shape[-1] >= _LONG_AXIS and x.size >= _FEWEST_ELEMENTS:
        # A few rows are transposed within the cache, twice as fast as all of them at once.
        rows = [array.reshape(-1, x.shape[-1]) for array in widened]
        return jax.lax.map(down_the_first_axis, rows, batch_size=_ROWS_AT_A_TIME).reshape(x.shape)
    result = down_the_first_axis([jnp.moveaxis(array, axis, 0) for array in widened])
    return jnp.moveaxis(result, 0, axis)
