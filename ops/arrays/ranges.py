"""Evenly spaced values, and grids of them."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.axes import broadcast_arrays, laid_along, moveaxis
from gradtape.ops.arrays.dtypes import result_type
from gradtape.ops.conversion import Device, as_dtype, asarray, astype, check_device
from gradtape.ops.define import INT64, define, float64_if_exact
from gradtape.ops.elementwise.powers import power
from gradtape.ops.elementwise.selection import where
from gradtape.ops.shapes import integer, is_one, lengths
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import spec_of
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

__all__ = ["arange", "linspace", "logspace", "meshgrid"]

RANGE = define(
    "Range",
    lambda xp, shape: xp.arange(math.prod(shape), dtype=INT64).reshape(shape),
    lambda shape: spec_of(shape, INT64),
)


def positions(count: int, axis: int = 0, ndim: int = 1) -> Tensor:
    """Return `arange(count)` along one of `ndim` axes, ready to broadcast."""
    return record(RANGE(shape=(1,) * axis + (count,) + (1,) * (ndim - axis - 1)))


def arange(
    start: TensorLike,
    /,
    stop: TensorLike | None = None,
    step: TensorLike = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Tensor:
    """Return the values from `start` (or 0) up to but excluding `stop`, `step` apart.

    The length depends on the arguments, so they cannot be tracked. Those of `linspace` can.
    """
    check_device("arange", device)
    if type(start) is int and stop is None and type(step) is int and step == 1:
        return asarray(positions(max(start, 0)), dtype)
    bounds: list[Any] = [
        x._read_untracked("arange, unlike linspace,")[()] if isinstance(x, Operand) else x
        for x in ((0, start, step) if stop is None else (start, stop, step))
    ]
    if bounds[2] == 0:
        raise ValueError("arange: step is 0; give a positive or a negative step")
    return asarray(np.arange(*bounds, dtype=None if dtype is None else as_dtype("arange", dtype)))


@overload
def linspace(
    start: TensorLike, stop: TensorLike, num: int = ..., endpoint: bool = ...,
    retstep: Literal[False] = ..., dtype: DTypeLike | None = ..., axis: int = ...,
    *, device: Device = ...,
) -> Tensor: ...  # fmt: skip
@overload
def linspace(
    start: TensorLike, stop: TensorLike, num: int = ..., endpoint: bool = ...,
    *, retstep: Literal[True], dtype: DTypeLike | None = ..., axis: int = ...,
    device: Device = ...,
) -> tuple[Tensor, Tensor]: ...  # fmt: skip
def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Device = None,
) -> Tensor | tuple[Tensor, Tensor]:
    """Return `num` evenly spaced values from `start` to `stop`; with `retstep`, their step too."""
    check_device("linspace", device)
    (num,) = lengths("linspace", integer("linspace", "num", num), "num")
    working = float64_if_exact(result_type(start, stop))
    first, last = astype(start, working), astype(stop, working)
    intervals = num - 1 if endpoint else num
    step = (last - first) / max(intervals, 1)
    position = positions(num, 0, 1 + step.ndim)
    values = position * step + first
    if endpoint and num > 1:  # which rounding would otherwise miss
        values = where(position == intervals, last, values)
    if dtype is not None:
        whole = as_dtype("linspace", dtype).kind in "iu"
        values = astype(values // 1 if whole else values, dtype)
    values = moveaxis(values, 0, axis)
    return (values, step if intervals > 0 else step * np.nan) if retstep else values


def logspace(
    start: TensorLike,
    stop: TensorLike,
    num: int = 50,
    endpoint: bool = True,
    base: TensorLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Tensor:
    """Return `base` to each power in `linspace(start, stop, num)`."""
    if not is_one(base):
        start, stop, base = broadcast_arrays(start, stop, base)
    return asarray(moveaxis(power(base, linspace(start, stop, num, endpoint)), 0, axis), dtype)


def meshgrid(
    *xi: TensorLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Tensor, ...]:
    """Return each vector spread over the grid of all of them. "xy" swaps the first two axes.

    Tensors are immutable, so `copy` makes no difference.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing is {indexing!r}; use 'xy' or 'ij'")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    grids = tuple(laid_along(x, axis, len(xi)) for x, axis in zip(xi, axes))
    return grids if sparse else broadcast_arrays(*grids)
