"""Polynomials, for the kernels that sum a series."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradtape.tape.engine import Array


def polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """Evaluate a polynomial, given from the constant term up, in the dtype of `x`."""
    total: Array = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def sin_pi(x: Array, terms: int = 11) -> Array:
    """Return `sin(pi * x)` for `abs(x) <= 0.5`. Eleven terms are enough for float64."""
    powers = range(1, 2 * terms, 2)
    taylor = [(-1) ** (p // 2) * math.pi**p / math.factorial(p) for p in powers]
    return x * polynomial(taylor, x * x)
