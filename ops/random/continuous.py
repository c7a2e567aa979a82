"""Draws of real numbers. Each scales a standard draw, so gradients reach its parameters."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.bounds import require_within
from gradtape.ops.conversion import as_dtype, astype
from gradtape.ops.define import FLOAT64, define
from gradtape.ops.elementwise.arithmetic import add, multiply, subtract
from gradtape.ops.random import bits
from gradtape.ops.random.arguments import draw_shape, shape_of
from gradtape.ops.random.state import next_key
from gradtape.ops.shapes import ShapeLike
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, DType, Op, Shape, spec_of
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.record import record

__all__ = ["uniform", "normal", "truncated_normal", "exponential", "gumbel"]


def _working(dtype: DType) -> DType:
    """Return the dtype to compute in: half precision is too coarse for the tails."""
    return dtype if dtype == FLOAT64 else np.dtype(np.float32)


def _uniform(xp: Any, key: Array, shape: Shape, dtype: DType) -> Array:
    return bits.fraction(bits.words(xp, key, shape), _working(dtype), jnp.finfo(dtype).nmant + 1)


def _exponential(xp: Any, key: Array, shape: Shape, dtype: DType) -> Array:
    return -xp.log(bits.open_fraction(bits.words(xp, key, shape), _working(dtype)))


def standard_gumbel(xp: Any, key: Array, shape: Shape, dtype: DType) -> Array:
    return -xp.log(_exponential(xp, key, shape, dtype))


def _normal(xp: Any, key: Array, shape: Shape, dtype: DType) -> Array:
    """Apply the Box-Muller transform: a random radius, at a random angle."""
    turns = bits.open_fraction(bits.words(xp, key, shape, block=1), _working(dtype))
    return xp.sqrt(2 * _exponential(xp, key, shape, dtype)) * _sine(xp, math.pi * (turns - 0.5))


def _sine(xp: Any, angle: Array) -> Array:
    """Within a right angle of 0, a short series is exact in float32, and ten times XLA's speed."""
    if xp is np or angle.dtype == FLOAT64:
        return xp.sin(angle)
    factor = 1.0
    for n in range(12, 0, -2):
        factor = 1 - factor * (angle * angle * (1 / (n * (n + 1))))
    return angle * factor


def _truncated(
    xp: Any, key: Array, lower: Array, upper: Array, shape: Shape, dtype: DType
) -> Array:
    """Invert the distribution function, on the side of 0 where it is small and so is accurate."""
    side = xp.where(lower + upper > 0, -1.0, 1.0)
    start, end = jax.scipy.special.ndtr(side * lower), jax.scipy.special.ndtr(side * upper)
    level = start + (end - start) * bits.open_fraction(bits.words(xp, key, shape), FLOAT64)
    return xp.clip(side * jax.scipy.special.ndtri(level), lower, upper)


def _standard(name: str, compute: Callable[..., Array], **options: Any) -> Op:
    return define(name, compute, lambda *_, shape, dtype: spec_of(shape, dtype), **options)


UNIFORM = _standard("RandomUniform", _uniform)
EXPONENTIAL = _standard("RandomExponential", _exponential)
GUMBEL = _standard("RandomGumbel", standard_gumbel)
NORMAL = _standard("RandomStandardNormal", _normal)
TRUNCATED_NORMAL = _standard("TruncatedNormal", _truncated, xla_only=True)

_FARTHEST_TAIL = 37  # standard deviations; float64 cannot hold the probability of going further


def _configure(name: str, op: Op, shape: ShapeLike, dtype: DTypeLike, **parameters: Any) -> Op:
    dtype = as_dtype(name, dtype)
    if KINDS[dtype] != "f":
        raise TypeError(f"{name}: dtype is {dtype}; use a float dtype")
    shapes = {what: shape_of(value) for what, value in parameters.items()}
    return op(shape=draw_shape(name, shape, **shapes), dtype=dtype)


def _scaled(standard: Tensor, shift: TensorLike, scale: TensorLike) -> Tensor:
    result = add(multiply(standard, scale), shift)
    return result if result.dtype == standard.dtype else astype(result, standard.dtype)


def uniform(
    shape: ShapeLike, low: TensorLike = 0, high: TensorLike = 1, dtype: DTypeLike = np.float32
) -> Tensor:
    """Draw evenly from [low, high). Rounding can give `high`, as in NumPy, but not for [0, 1)."""
    op = _configure("uniform", UNIFORM, shape, dtype, low=low, high=high)
    width: TensorLike
    if isinstance(low, int | float) and isinstance(high, int | float):
        width = float(high - low)
    else:
        width = subtract(high, low)
    require_within("uniform", "high - low", width, 0)
    return _scaled(record(op, next_key()), low, width)


def normal(
    shape: ShapeLike, mean: TensorLike = 0, std: TensorLike = 1, dtype: DTypeLike = np.float32
) -> Tensor:
    """Draw from a normal distribution."""
    op = _configure("normal", NORMAL, shape, dtype, mean=mean, std=std)
    require_within("normal", "std", std, 0)
    return _scaled(record(op, next_key()), mean, std)


def truncated_normal(
    shape: ShapeLike,
    mean: TensorLike = 0,
    std: TensorLike = 1,
    lower: float = -2,
    upper: float = 2,
    dtype: DTypeLike = np.float32,
) -> Tensor:
    """Draw from the part of a normal distribution from `lower` to `upper` deviations off its mean.

    `mean` and `std` are those of the distribution before it is cut.
    """
    op = _configure("truncated_normal", TRUNCATED_NORMAL, shape, dtype, mean=mean, std=std)
    require_within("truncated_normal", "std", std, 0)
    lower, upper = float(lower), float(upper)
    if not (lower < upper and lower < _FARTHEST_TAIL and upper > -_FARTHEST_TAIL):
        raise ValueError(
            f"truncated_normal: there is nothing to draw from {lower} to {upper}; use lower < "
            f"upper, and come within {_FARTHEST_TAIL} standard deviations of the mean"
        )
    return _scaled(record(op, next_key(), lower, upper), mean, std)


def exponential(shape: ShapeLike, scale: TensorLike = 1, dtype: DTypeLike = np.float32) -> Tensor:
    """Draw from the exponential distribution whose mean is `scale`."""
    op = _configure("exponential", EXPONENTIAL, shape, dtype, scale=scale)
    require_within("exponential", "scale", scale, 0)
    return _scaled(record(op, next_key()), 0, scale)


def gumbel(
    shape: ShapeLike, loc: TensorLike = 0, scale: TensorLike = 1, dtype: DTypeLike = np.float32
) -> Tensor:
    """Draw from the Gumbel distribution whose mode is `loc`."""
    op = _configure("gumbel", GUMBEL, shape, dtype, loc=loc, scale=scale)
    require_within("gumbel", "scale", scale, 0)
    return _scaled(record(op, next_key()), loc, scale)
