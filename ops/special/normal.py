"""The error function and the standard normal distribution."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradtape.ops.elementwise.series import polynomial
from gradtape.ops.special.define import library, special
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["erf", "erfc", "erfinv", "ndtr", "log_ndtr"]

_SQRT_HALF = math.sqrt(0.5)
_ERFCX_SERIES = [(-1) ** k * math.gamma(k + 0.5) / math.pi for k in range(16)]
"""The asymptotic series of `z * erfcx(z)` in `1 / z**2`. From 8 on, it is exact in float64."""


def _erfinv(xp: Any, y: Array) -> Array:
    x = library(xp).erfinv(y)
    if xp is np:
        return x
    # XLA rounds 1 - y * y, which loses half of the digits near 1. A Newton step restores them.
    miss = library(xp).erfc(xp.abs(x)) - (1 - xp.abs(y))
    step = xp.sign(y) * miss * (math.sqrt(math.pi) / 2) * xp.exp(x * x)
    return xp.where((xp.abs(y) > 0.9) & xp.isfinite(x), x + step, x)


def _erfcx(xp: Any, z: Array) -> Array:
    """Return `erfc(z) * exp(z**2)`, which does not underflow."""
    if xp is np:
        return library(xp).erfcx(z)
    # JAX's own turns to the asymptotic series too late, and gives 0 near 26.6 (9.3 in float32).
    far = polynomial(_ERFCX_SERIES, 1 / (z * z)) / z
    return xp.where(z < 8, library(xp).erfc(z) * xp.exp(z * z), far)


def _ndtr(xp: Any, x: Array) -> Array:
    return 0.5 * library(xp).erfc(x * -_SQRT_HALF)


def _log_ndtr(xp: Any, x: Array) -> Array:
    left = xp.log(0.5 * _erfcx(xp, x * -_SQRT_HALF)) - 0.5 * x * x
    return xp.where(x < 0, left, xp.log1p(-_ndtr(xp, -x)))


def _log_ndtr_slope(xp: Any, x: Array) -> Array:
    return math.sqrt(2 / math.pi) / _erfcx(xp, x * -_SQRT_HALF)


ERF = special("Erf", "erf")
ERFC = special("Erfc", "erfc")
ERFINV = special("Erfinv", _erfinv)
NDTR = special("Ndtr", _ndtr)
LOG_NDTR = special("LogNdtr", _log_ndtr)
LOG_NDTR_SLOPE = special("LogNdtrSlope", _log_ndtr_slope)


def erf(x: TensorLike, /) -> Tensor:
    """Return the error function of each element."""
    return record(ERF, x)


def erfc(x: TensorLike, /) -> Tensor:
    """Return `1 - erf(x)`, accurately for large `x`."""
    return record(ERFC, x)


def erfinv(y: TensorLike, /) -> Tensor:
    """Return the inverse of `erf`."""
    return record(ERFINV, y)


def ndtr(x: TensorLike, /) -> Tensor:
    """Return the probability that a standard normal variable is below `x`."""
    return record(NDTR, x)


def log_ndtr(x: TensorLike, /) -> Tensor:
    """Return `log(ndtr(x))`, accurately in both tails."""
    return record(LOG_NDTR, x)


def log_ndtr_slope(x: Tensor) -> Tensor:
    """Return the derivative of `log_ndtr`: the normal density divided by `ndtr`."""
    return record(LOG_NDTR_SLOPE, x)
