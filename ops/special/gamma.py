"""The logarithm of the gamma function, and its derivatives."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from gradtape.ops.define import REAL_QUOTIENT
from gradtape.ops.elementwise.operands import promoted
from gradtape.ops.elementwise.selection import where
from gradtape.ops.elementwise.series import polynomial, sin_pi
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


def _positive_polygamma(xp: Any, x: Array, n: int) -> Array:
    """Sum `n! / (x + k)**(n + 1)` over all k: the first terms one by one, the rest as a series."""
    shift = SHIFT + n // 2
    root = math.factorial(n) ** (1 / (n + 1))  # taken inside each power, so that none overflows
    first = sum((root / (x + k)) ** (n + 1) for k in range(shift))
    u = 1 / (x + shift)
    leading = 1 / n if n else -xp.log(x + shift)
    rest = (root * u) ** n * root * (polynomial([leading, *asymptotic_series(n)], u * u) + u / 2)
    return (-1) ** (n + 1) * (first + rest)


@functools.lru_cache(maxsize=_HIGHEST_ORDER)
def _cotangent_derivative(n: int) -> list[float]:
    """Return the n-th derivative of `pi * cot(pi * x)`, as a polynomial in that cotangent."""
    derivative = Polynomial([0, math.pi])
    for _ in range(n):
        derivative = derivative.deriv() * Polynomial([-math.pi, 0, -math.pi])
    return [float(coefficient) for coefficient in derivative.coef]


def polygamma_kernel(xp: Any, x: Array, n: int) -> Array:
    """Compute `polygamma`. XLA's own is slow, and for negative `x` it is wrong."""
    if xp is np and n == 0:
        return library(xp).digamma(x)
    dtype, x = x.dtype, x.astype(float) if n > 20 else x  # the coefficients outgrow float32
    # The reflection formula takes a negative x to 1 - x.
    negative = xp.signbit(x)
    value = _positive_polygamma(xp, xp.where(negative, 1 - x, x), n)
    if xp is np and not negative.any():  # which is usual, and saves half of the calls
        return value.astype(dtype)
    offset = xp.where(x == 0, x, x - xp.rint(x))
    cotangent = sin_pi(0.5 - xp.abs(offset)) / sin_pi(offset)
    poles = polynomial(_cotangent_derivative(n), cotangent)
    if n % 2 == 0:  # the two sides of a pole then differ in sign
        poles = xp.where((offset == 0) & (x != 0), math.nan, poles)
    return xp.where(negative, (-1) ** n * value - poles, value).astype(dtype)


def _gammaln(xp: Any, x: Array) -> Array:
    value = library(xp).gammaln(x)
    if xp is np:
        return value
    # XLA misses both zeros by a rounding error, and differs from SciPy at -inf.
    return xp.where((x == 1) | (x == 2), 0, xp.where(xp.isinf(x), x, value))


LGAMMA = special("Lgamma", _gammaln)
DIGAMMA = special("Digamma", lambda xp, x: polygamma_kernel(xp, x, 0))
POLYGAMMA = special("Polygamma", polygamma_kernel)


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
