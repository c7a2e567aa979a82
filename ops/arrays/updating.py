"""`x.at[key].set(values)` and `.add(values)`: indexing in reverse.

The slices of the key are cut out, the integers and index arrays are applied to that part, and the
part is put back. Once compiled, all of that happens in place if nothing else needs `x`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.ops.arrays import slicing
from gradtape.ops.arrays.gathering import add_at, add_to_copy, fill_in, gathered_shape, indexed_part
from gradtape.ops.arrays.keys import Pattern, Window, is_mask, parse
from gradtape.ops.arrays.manipulation import broadcast_to, reshape
from gradtape.ops.arrays.slicing import SLICE
from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.define import BOOL, INT64, define, index_dtypes
from gradtape.ops.elementwise.selection import where
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType, Shape, Spec, spec_of
from gradtape.tape.engine.spec import broadcasts_to
from gradtape.tape.promotion import RANK
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand


def _set_slice(xp: Any, x: Array, values: Array, *starts: Array, window: Window) -> Array:
    if xp is np:
        result = np.array(x)
        result[slicing.slices(x.ndim, window, starts)] = values
        return result
    shape = slicing.slice_spec(spec_of(x.shape, x.dtype), window=window).shape
    block = slicing.spread(xp.broadcast_to(values, shape), window)
    if block.shape != shape:  # it has gaps, which keep their elements
        written = slicing.spread(xp.ones(shape, bool), window)
        block = xp.where(written, block, slicing.block_at(x, window, starts))
    return slicing.with_block(x, block, window, starts)


def _overwritten(xp: Any, x: Array, values: Array, key: tuple[Any, ...]) -> Array:
    if xp is not np:
        return x.at[key].set(values)
    result = np.array(x, order="C")
    result[key] = values
    return result


def may_repeat(indices: Sequence[Any]) -> bool:
    """Say whether indices of these shapes can name an element twice."""
    return any(index.size > 1 for index in indices)


def _set_at(xp: Any, x: Array, values: Array, *indices: Array, pattern: Pattern) -> Array:
    key = fill_in(pattern, indices)
    if values.size > 1 and may_repeat(indices):
        wins = _last_writes(xp, *indices, pattern=pattern, shape=x.shape)
        if xp is not np or not wins.all():
            # Neither library promises an order among writes. So clear the elements and add only
            # the winners: no step depends on order. Adding 0.0 would lose the sign of a -0.0.
            nothing = np.array(-0.0).astype(x.dtype)
            cleared = _overwritten(xp, x, nothing, key)
            return add_at(xp, cleared, xp.where(wins, values, nothing), pattern, indices)
    return _overwritten(xp, x, values, key)


def _last_writes(xp: Any, *indices: Array, pattern: Pattern, shape: Shape) -> Array:
    """Say which of the writes that a key stands for are not overwritten by a later one."""
    indexed, writes = indexed_part(indices, pattern, shape)
    order, key = xp.arange(math.prod(writes)).reshape(writes), fill_in(pattern, indices)
    latest = xp.zeros(indexed, order.dtype)
    if xp is np:
        np.maximum.at(latest, key, order)
    else:
        latest = latest.at[key].max(order)
    return latest[key] == order


def _last_writes_spec(*indices: Spec, pattern: Pattern, shape: Shape) -> Spec:
    return spec_of(indexed_part(indices, pattern, shape)[1], BOOL)


def _unchanged(x: Spec, *others: Spec, **attrs: Any) -> Spec:
    return x


def _dtypes(x: Spec, values: Spec, *indices: Spec, **attrs: Any) -> list[DType]:
    return [x.dtype, *index_dtypes(x, *indices)]


SET_SLICE = define("TensorStridedSliceUpdate", _set_slice, _unchanged, _dtypes)
SET_AT = define("TensorScatterUpdate", _set_at, _unchanged, _dtypes)
ADD_AT = define("TensorScatterAdd", add_to_copy, _unchanged, _dtypes)
LAST_WRITES = define(
    "LastWrites", _last_writes, _last_writes_spec, lambda *indices, **attrs: [INT64] * len(indices)
)


def updated(x: Operand, key: Any, values: TensorLike, method: str) -> Tensor:
    """Return `x.at[key].set(values)` or `x.at[key].add(values)`, as `method` says."""
    new = _converted(method, values, x)
    if is_mask(key) and key.shape == x.shape[: key.ndim] and not new.ndim:
        # This way needs no value, so it causes no flush and works inside transforms.
        mask = reshape(key, key.shape + (1,) * (x.ndim - key.ndim))
        return where(mask, new if method == "set" else x + new, x)

    shape, window, starts, pattern, indices = parse(x.shape, key)
    whole = x if shape == x.shape else reshape(x, shape)
    part = record(SLICE(window=window), whole, *starts) if window else whole
    picked = gathered_shape(part.shape, pattern, *[getattr(i, "shape", ()) for i in indices])
    new = _fitted(method, new, picked)
    if not indices:
        new = reshape(broadcast_to(new, picked), part.shape)
        part = new if method == "set" else part + new
    else:
        op = SET_AT if method == "set" else ADD_AT
        part = record(op(pattern=pattern), part, new, *indices)
    result = record(SET_SLICE(window=window), whole, part, *starts) if window else part
    return asarray(result) if shape == x.shape else reshape(result, x.shape)


def _converted(method: str, values: TensorLike, x: Operand) -> Tensor:
    given = operand(values)
    if given.size and RANK[given._spec.kind] > RANK[x._spec.kind]:
        raise TypeError(
            f"at[].{method}: a {x.dtype} tensor cannot take {given.dtype} values; convert one of "
            "them with .astype()"
        )
    return asarray(values, x.dtype) if type(values) is int else astype(given, x.dtype)


def _fitted(method: str, new: Tensor, picked: Shape) -> Tensor:
    """Check that values broadcast to the elements that were picked, and drop spare axes."""
    spare = new.ndim - len(picked)
    if not broadcasts_to(new.shape, (1,) * spare + picked):
        raise ValueError(
            f"at[].{method}: values of shape {new.shape} do not broadcast to the key's shape, "
            f"{picked}; reshape them"
        )
    return reshape(new, new.shape[spare:]) if spare > 0 else new
