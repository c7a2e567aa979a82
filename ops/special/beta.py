"""The logarithm of the beta function, and its derivatives.

Each is the difference of a function at `x` and at `x + step`, which cancels if the step is small.
So the two asymptotic series are subtracted term by term.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from gradtape.ops.elementwise.series import polynomial
from gradtape.ops.special.define import library, special
from gradtape.ops.special.gamma import BERNOULLI, SHIFT, asymptotic_series, polygamma_kernel
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["betaln"]


def _stirling_remainder(x: Array) -> Array:
    return polynomial([b / (k * (k - 1)) for k, b in BERNOULLI.items()], 1 / (x * x)) / x


def _betaln(xp: Any, a: Array, b: Array) -> Array:
    # JAX's own has only 7 right digits in float64.
    gammaln = library(xp).gammaln
    step, x = xp.minimum(a, b), xp.maximum(a, b)
    end = x + step
    rise = xp.where(x == math.inf, step, (x - 0.5) * xp.log1p(step / x)) + step * (xp.log(end) - 1)
    rise += _stirling_remainder(end) - _stirling_remainder(x)
    return gammaln(step) - xp.where(xp.minimum(x, end) >= SHIFT, rise, gammaln(end) - gammaln(x))


def _drop(coefficients: Sequence[float], x: Array, step: Array) -> Array:
    """Return `p(1 / x) - p(1 / (x + step))`, given the coefficients of p from the first up."""
    u, v = 1 / x, 1 / (x + step)
    value = slope = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):  # Horner's rule for (p(u) - p(v)) / (u - v)
        value = value * u + coefficient
        slope = slope * v + value
    return step * v * u * slope


def _polygamma_rise(xp: Any, x: Array, step: Array, n: int) -> Array:
    shift = SHIFT + n // 2
    first = sum(_drop([0] * n + [1], x + k, step) for k in range(shift))
    leading = _drop([0] * (n - 1) + [1 / n], x + shift, step) if n else xp.log1p(step / (x + shift))
    series = [0.0] * n + [0.5, *(c for term in asymptotic_series(n) for c in (term, 0))]
    rise = (-1) ** n * float(math.factorial(n)) * (first + leading + _drop(series, x + shift, step))
    plainly = polygamma_kernel(xp, x + step, n) - polygamma_kernel(xp, x, n)
    return xp.where((x > 0) & (step > -x / 2), rise, plainly)


LBETA = special("Lbeta", _betaln)
POLYGAMMA_RISE = special("PolygammaRise", _polygamma_rise)


def betaln(a: TensorLike, b: TensorLike, /) -> Tensor:
    """Return `gammaln(a) + gammaln(b) - gammaln(a + b)`, accurately if one is far larger."""
    return record(LBETA, a, b)


def polygamma_rise(n: int, x: Tensor, step: Tensor) -> Tensor:
    """Return `polygamma(n, x + step) - polygamma(n, x)`."""
    return record(POLYGAMMA_RISE(n=n), x, step)
