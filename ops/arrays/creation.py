"""Tensors of one value, made from a shape."""

from __future__ import annotations

from functools import lru_cache

from numpy.typing import DTypeLike

from gradtape.ops.arrays.manipulation import broadcast_to
from gradtape.ops.conversion import Device, as_dtype, asarray, check_device, operand
from gradtape.ops.shapes import ShapeLike, lengths
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Op, Spec, constant, spec_of
from gradtape.tape.record import record

__all__ = ["zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like"]


@lru_cache(maxsize=1024)
def _fill(value: int, spec: Spec) -> Op:
    return constant(value, spec)


def _filled(
    name: str, value: int, shape: ShapeLike, dtype: DTypeLike | None, device: Device
) -> Tensor:
    check_device(name, device)
    dtype = as_dtype(name, float if dtype is None else dtype)
    return record(_fill(value, spec_of(lengths(name, shape), dtype)))


def _like(
    a: TensorLike, dtype: DTypeLike | None, shape: ShapeLike | None
) -> tuple[ShapeLike, DTypeLike]:
    a = operand(a)
    return a.shape if shape is None else shape, a.dtype if dtype is None else dtype


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Tensor:
    """Return a tensor of zeros, float64 by default."""
    return _filled("zeros", 0, shape, dtype, device)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Tensor:
    """Return a tensor of ones, float64 by default."""
    return _filled("ones", 1, shape, dtype, device)


def full(
    shape: ShapeLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Tensor:
    """Return a tensor filled with `fill_value`, which may be tracked."""
    check_device("full", device)
    return broadcast_to(asarray(fill_value, dtype), shape)


def zeros_like(
    a: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Tensor:
    """Return zeros of the shape and dtype of `a`."""
    return _filled("zeros_like", 0, *_like(a, dtype, shape), device)


def ones_like(
    a: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Tensor:
    """Return ones of the shape and dtype of `a`."""
    if type(a) is Tensor and dtype is shape is device is None:  # every backward pass starts so
        return record(_fill(1, a._spec))
    return _filled("ones_like", 1, *_like(a, dtype, shape), device)


def full_like(
    a: TensorLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: Device = None,
) -> Tensor:
    """Return `fill_value` in the shape and dtype of `a`."""
    shape, dtype = _like(a, dtype, shape)
    return full(shape, fill_value, dtype, device=device)


# Nobody can write to a tensor, so there is nothing to gain from leaving one uninitialised.
empty = zeros
empty_like = zeros_like
