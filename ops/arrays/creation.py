"""Tensors made from a shape."""

from __future__ import annotations

from functools import lru_cache

from numpy.typing import DTypeLike

from gradtape.ops.arrays.manipulation import broadcast_to
from gradtape.ops.conversion import as_dtype, asarray, operand
from gradtape.ops.shapes import ShapeLike, integers
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Op, Spec, constant, spec_of
from gradtape.tape.record import record

__all__ = ["zeros", "ones", "full", "zeros_like", "ones_like", "full_like"]


@lru_cache(maxsize=1024)
def _fill(value: int, spec: Spec) -> Op:
    return constant(value, spec)


def _filled(name: str, value: int, shape: ShapeLike, dtype: DTypeLike | None) -> Tensor:
    shape = integers(name, "shape", shape)
    if any(length < 0 for length in shape):
        raise ValueError(f"{name}: shape {shape} has a negative length; lengths start at 0")
    return record(_fill(value, spec_of(shape, as_dtype(name, float if dtype is None else dtype))))


def _filled_like(name: str, value: int, like: TensorLike, dtype: DTypeLike | None) -> Tensor:
    spec = operand(like)._spec
    return record(_fill(value, spec)) if dtype is None else _filled(name, value, spec.shape, dtype)


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return a tensor of zeros, float64 by default."""
    return _filled("zeros", 0, shape, dtype)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return a tensor of ones, float64 by default."""
    return _filled("ones", 1, shape, dtype)


def full(shape: ShapeLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return a tensor filled with `fill_value`, which may be tracked."""
    return broadcast_to(asarray(fill_value, dtype), shape)


def zeros_like(a: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return zeros of the shape and dtype of `a`."""
    return _filled_like("zeros_like", 0, a, dtype)


def ones_like(a: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return ones of the shape and dtype of `a`."""
    return _filled_like("ones_like", 1, a, dtype)


def full_like(a: TensorLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return `fill_value` in the shape and dtype of `a`."""
    a = operand(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype)
