"""The logarithm of the gamma function, and its derivatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from gradtape.ops.define import REAL_QUOTIENT
from gradtape.ops.elementwise.operands import promoted
from gradtape.ops.elementwise.selection import where
from gradtape.ops.elementwise.series import polynomial
from gradtape.ops.special.define import library, special
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["gammaln", "digamma", "psi", "polygamma"]

BERNOULLI = {
    2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6,
    16: -3617 / 510,
}  # fmt: skip
SHIFT = 10
"""From here on, the asymptotic series that those numbers give are exact in float64."""
_HIGHEST_ORDER = 100


def asymptotic_series(n: int) -> list[float]:
    """Return the terms in u**2, u**4, ... of `abs(polygamma(n, 1 / u)) / (n! * u**n)`."""
    return [b * math.comb(n + k - 1, n) / k for k, b in BERNOULLI.items()]


def _positive_polygamma(x: Array, n: int) -> Array:
    """Sum `n! / (x + k)**(n + 1)` over all k: the first terms one by one, the rest as a series."""
    shift = SHIFT + n // 2
    root = math.factorial(n) ** (1 / (n + 1))  # taken inside each power, so that none overflows
    first = sum((root / (x + k)) ** (n + 1) for k in range(shift))
    u = 1 / (x + shift)
    rest = (root * u) ** n * root * (polynomial([1 / n, *asymptotic_series(n)], u * u) + u / 2)
    return (-1) ** (n + 1) * (first + rest)


def polygamma_kernel(xp: Any, x: Array, n: int) -> Array:
    # XLA's own is wrong for negative x. The reflection formula covers those: it needs the n-th
    # derivative of the cotangent, which is a polynomial in the cotangent.
    dtype, x = x.dtype, x.astype(float) if n > 20 else x  # its coefficients outgrow float32
    derivative = Polynomial([0, math.pi])
    for _ in range(n):
        derivative = derivative.deriv() * Polynomial([-math.pi, 0, -math.pi])
    coefficients = [float(c) for c in derivative.coef]
    poles = polynomial(coefficients, 1 / xp.tan(math.pi * (x - xp.rint(x))))
    value = _positive_polygamma(xp.where(x < 0, 1 - x, xp.abs(x)), n)
    return xp.where(x < 0, (-1) ** n * value - poles, value).astype(dtype)


def _gammaln(xp: Any, x: Array) -> Array:
    value = library(xp).gammaln(x)
    if xp is np:
        return value
    # XLA misses both zeros by a rounding error, and differs from SciPy at -inf.
    return xp.where((x == 1) | (x == 2), 0, xp.where(xp.isinf(x), x, value))


def _digamma(xp: Any, x: Array) -> Array:
    value = library(xp).digamma(x)
    return value if xp is np else xp.where(x == 0, -1 / x, value)  # XLA gives NaN at that pole


LGAMMA = special("Lgamma", _gammaln)
DIGAMMA = special("Digamma", _digamma)
POLYGAMMA = special("Polygamma", polygamma_kernel, size=10)


def gammaln(x: TensorLike, /) -> Tensor:
    """Return the logarithm of the magnitude of the gamma function."""
    return record(LGAMMA, x)


def digamma(z: TensorLike, /) -> Tensor:
    """Return the derivative of `gammaln`."""
    return record(DIGAMMA, z)


def polygamma(n: ArrayLike, x: TensorLike) -> Tensor:
    """Return the `n`-th derivative of `digamma`. Each order in `n` is compiled in."""
    orders = np.asarray(n)
    if orders.dtype.kind not in "iu" or np.any((orders < 0) | (orders > _HIGHEST_ORDER)):
        raise ValueError(
            f"{POLYGAMMA.name}: n is {orders}; give integers from 0 to {_HIGHEST_ORDER}"
        )
    x = promoted(POLYGAMMA.name, REAL_QUOTIENT, x)
    if not orders.ndim:
        return record(POLYGAMMA(n=orders.item()), x) if orders else digamma(x)
    result = where(np.zeros(orders.shape, bool), x, 0)
    for order in np.unique(orders):
        result = where(orders == order, polygamma(order, x), result)
    return result


psi = digamma
