"""The matrix exponential, and its derivatives of every order, as one op.

`MatrixExponential(a, e1, ..., ek)` is the k-th derivative of `expm` at `a` along those directions.
The kernel computes with *jets*. A jet lists a matrix and its mixed derivatives: entry `i` is
differentiated along the directions whose bits are set in `i`. With no directions it is one matrix.
"""

from __future__ import annotations

import math
from typing import Any

import jax

from gradtape.ops.linalg.matrices import matrix_op, square
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["expm"]

Jet = list[Array]

_BLOCK = 4  # how many terms of the series each product adds


def _product(x: Jet, y: Jet) -> Jet:
    """Multiply by the product rule: each direction differentiates one factor or the other."""
    return [sum(x[j] @ y[i ^ j] for j in range(i + 1) if i & j == j) for i in range(len(x))]


def _series(xp: Any, x: Jet, terms: int) -> Jet:
    """Sum the Taylor series in few products: by Horner's rule in the `_BLOCK`-th power of `x`."""
    eye = xp.eye(x[0].shape[-1], dtype=x[0].dtype)
    powers = [[eye] + [0] * (len(x) - 1), x]
    while len(powers) <= _BLOCK:
        powers.append(_product(powers[-1], x))
    total: Jet = []
    for start in reversed(range(0, terms, _BLOCK)):
        total = _product(total, powers[_BLOCK]) if total else [0] * len(x)
        for k in reversed(range(_BLOCK)):
            total = [t + p * (1 / math.factorial(start + k)) for t, p in zip(total, powers[k])]
    return total


def _halvings(xp: Any, a: Array) -> Array:
    """Return how often each matrix must be halved for its powers to grow no faster than 1."""
    # The norm of `a` would do, but high powers can be far smaller, and each halving costs accuracy.
    sums = [abs(a).sum(-2, keepdims=True)]
    for _ in range(3):
        sums.append(sums[-1] @ abs(a))
    first, _, third, fourth = (x.max(-1, keepdims=True, initial=0) for x in sums)
    growth = xp.fmin(first, xp.maximum(third ** (1 / 3), fourth ** (1 / 4)))
    # Any more, and the scale would be subnormal, which XLA takes for zero.
    return xp.clip(xp.frexp(growth)[1], 0, -xp.finfo(a.dtype).minexp)


def _exponential(xp: Any, a: Array, *directions: Array) -> Array:
    jet = [a] + [xp.zeros_like(a)] * (2 ** len(directions) - 1)
    for bit, direction in enumerate(directions):
        jet[1 << bit] = direction
    halvings, precision = _halvings(xp, a), xp.finfo(a.dtype)
    scale = xp.ldexp(xp.ones((), precision.dtype), -halvings)
    # 1 / 20! is below double precision and 1 / 12! below single. Each derivative uses up a term.
    terms = (19 if precision.bits == 64 else 11) + len(directions)

    def square_once(step: Array, x: Jet) -> Jet:
        return [xp.where(step < halvings, new, old) for new, old in zip(_product(x, x), x)]

    small = _series(xp, [x * scale for x in jet], terms)
    return jax.lax.fori_loop(0, halvings.max(initial=0), square_once, small)[-1]


EXPM = matrix_op("MatrixExponential", _exponential, lambda a, *directions: a)


def expm(A: TensorLike) -> Tensor:
    """Return the exponential of each matrix."""
    return record(EXPM, square("expm", A))
