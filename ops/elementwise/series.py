"""Polynomials, for the kernels that sum a series."""

from __future__ import annotations

from collections.abc import Sequence

from gradtape.tape.engine import Array


def polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """Evaluate a polynomial, given from the constant term up, in the dtype of `x`."""
    total: Array = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total
