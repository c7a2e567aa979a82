"""How reductions and scans are put to XLA on the CPU, where its own lowering is slow."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gradtape.ops.shapes import reduced_shape
from gradtape.tape.engine import Array, backend
from gradtape.tape.engine.spec import KINDS

_PARTS = 8
LONG_AXIS = 128
_FEWEST_ELEMENTS = 1 << 12  # below this, anything is quick
FEWEST_TO_FOLD = 1 << 17  # below this, XLA would run a fold, and all fused into it, on one core
_FEWEST_TO_BATCH = 1 << 15
_ROWS_AT_A_TIME = 8
_COMBINERS = {"sum": "add", "max": "maximum", "min": "minimum", "prod": "multiply"}


def _at_least_single(x: Array) -> Array:
    """Widen half precision, which stops counting at 256 or 2,048."""
    return x.astype(np.float32) if KINDS[x.dtype] == "f" and x.dtype.itemsize == 2 else x


def reduced(
    xp: Any, method: str, x: Array, axis: tuple[int, ...], keepdims: bool, fold: int | None = None
) -> Array:
    """Return `x.sum(axis)`, or the result of another such method.

    Left to XLA, a million float32s take 0.3 ms to sum along a last axis, 0.5 ms for their maximum,
    and 1.2 ms to sum over two axes at once. Arranged like this, each takes 0.1 to 0.2 ms. One
    that includes a long last axis is always folded; any other, if it is given an axis to `fold`.
    """
    if xp is np:
        return getattr(np, _COMBINERS[method]).reduce(x, axis, None, None, keepdims)
    if x.size < _FEWEST_ELEMENTS or not backend.on_cpu():
        return getattr(x, method)(axis, keepdims=keepdims)
    shape = reduced_shape(x.shape, axis, keepdims)
    wide, combine = _at_least_single(x), getattr(jnp, _COMBINERS[method])
    # A product is left in order: reordering its factors could make it overflow.
    long = x.ndim - 1 in axis and x.shape[-1] >= LONG_AXIS and x.size >= FEWEST_TO_FOLD
    if long and method != "prod":
        fold = next(i for i in axis if x.shape[i] >= LONG_AXIS)
    pieces = [wide] if fold is None else _folded(wide, fold, combine)
    results = [_over_merged_axes(piece, method, axis).reshape(shape) for piece in pieces]
    return functools.reduce(combine, results).astype(x.dtype)


def _folded(x: Array, axis: int, combine: Any) -> list[Array]:
    """Shorten an axis by combining its parts elementwise. Return that, and what is left over.

    XLA vectorises this step, and fuses into it whatever computes `x`, which it would otherwise
    write out in full.
    """
    length = x.shape[axis] // _PARTS
    *parts, remainder = jnp.split(x, [length * (i + 1) for i in range(_PARTS)], axis)
    return [functools.reduce(combine, parts)] + [remainder] * bool(remainder.size)


def _over_merged_axes(x: Array, method: str, axis: tuple[int, ...]) -> Array:
    """Reduce. Neighbouring axes that are all reduced, or all kept, become one."""
    runs = [list(run) for _, run in itertools.groupby(range(x.ndim), axis.__contains__)]
    merged = tuple(i for i, run in enumerate(runs) if run[0] in axis)
    if len(merged) == len(axis):
        return getattr(x, method)(axis)
    # Without the barrier, XLA would fold the reshape back into the reduction.
    x = x.reshape([math.prod(x.shape[i] for i in run) for run in runs])
    return getattr(jax.lax.optimization_barrier(x), method)(merged)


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
    if 0 < axis == x.ndim - 1 and x.shape[-1] >= LONG_AXIS and x.size >= _FEWEST_TO_BATCH:
        # A few rows are transposed within the cache, twice as fast as all of them at once.
        rows = [array.reshape(-1, x.shape[-1]) for array in widened]
        return jax.lax.map(down_the_first_axis, rows, batch_size=_ROWS_AT_A_TIME).reshape(x.shape)
    result = down_the_first_axis([jnp.moveaxis(array, axis, 0) for array in widened])
    return jnp.moveaxis(result, 0, axis)
