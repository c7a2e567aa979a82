"""Checking that parameters are in range, and indices and labels, which XLA would silently clamp."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradtape.ops.conversion import operand
from gradtape.ops.define import define
from gradtape.tape import TensorLike
from gradtape.tape.engine import Array, sharded, spec_of
from gradtape.tape.engine.trace import Trace
from gradtape.tape.record import record_many
from gradtape.tape.tensor import Operand

_FEW = 64  # up to this many, Python's `min` and `max` are quicker than NumPy's


def _verify(extremes: Any, *, what: str, low: int, high: int) -> None:
    for value in map(int, extremes):
        if not low <= value < high:
            remedy = f"use values from {low} to {high - 1}" if high else "the axis is empty"
            raise IndexError(f"{what} {value} is out of range for length {high}; {remedy}")


def _extremes(xp: Any, indices: Array) -> tuple[Any, Any]:
    if xp is np and indices.size <= _FEW:
        few = indices.ravel().tolist()
        return min(few), max(few)
    return xp.minimum.reduce(indices, None), xp.maximum.reduce(indices, None)


def _with_extremes(xp: Any, indices: Array, **attrs: Any) -> tuple[Array, Array]:
    return indices, xp.asarray(_extremes(xp, indices), indices.dtype)


CHECK_RANGE = define(
    "CheckRange",
    _with_extremes,
    lambda indices, **attrs: (indices, spec_of((2,), indices.dtype)),
    verify=_verify,
)


def in_range(what: str, indices: TensorLike, low: int, high: int) -> Operand | int:
    """Return `indices`, once all are known to be from `low` to `high - 1`.

    Indices that are known are checked now. Pending ones are checked when they are computed, and
    whatever uses the result then fails with them. `what` starts the message: "Gather: index".
    """
    if type(indices) is int:
        if not low <= indices < high:
            _verify([indices], what=what, low=low, high=high)
        return indices
    indices = operand(indices)
    if indices._spec.kind not in "iu":
        raise TypeError(f"{what} values are {indices.dtype}; convert them with .astype(int)")
    if not indices.size:
        return indices
    source = indices._tensor()._source
    if type(source) is Trace or sharded.is_split(source):
        return record_many(CHECK_RANGE(what=what, low=low, high=high), indices)[0]
    _verify(_extremes(np, indices._read()), what=what, low=low, high=high)
    return indices


def require_within(
    name: str, what: str, value: TensorLike, low: float, high: float = math.inf
) -> None:
    """Refuse a parameter from the host that is out of range. A tensor is not read."""
    if isinstance(value, int | float):
        fits = low <= value <= high
    elif isinstance(value, np.ndarray | np.generic):
        fits = bool(np.all(np.clip(value, low, high) == value))
    else:
        return
    if not fits:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name}: {what} is {value}; use values {allowed}")
