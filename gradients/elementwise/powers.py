"""Gradients of powers and roots."""

from __future__ import annotations

from gradtape.gradients.define import holomorphic
from gradtape.ops.elementwise.powers import power_term
from gradtape.tape import Tensor
from gradtape.tape.masks import dead


def _power_base(
    g: Tensor, x: Tensor, y: Tensor, out: Tensor, exponent: int | None = None
) -> Tensor:
    if exponent is None:
        return g * power_term(y, x, y.astype(out.dtype) - 1)
    if exponent == 0:
        return dead(x)
    return g if exponent == 1 else g * (exponent * (x if exponent == 2 else x ** (exponent - 1)))


def _term_base(g: Tensor, c: Tensor, x: Tensor, y: Tensor, out: Tensor, logs: int) -> Tensor:
    c, y = c.astype(out.dtype), y.astype(out.dtype)
    slope = power_term(c * y, x, y - 1, logs)
    return g * (slope + power_term(c * logs, x, y - 1, logs - 1) if logs else slope)


holomorphic("Pow", _power_base, lambda g, x, y, out: g * power_term(1, x, y, logs=1))
holomorphic(
    "PowTerm",
    lambda g, c, x, y, out, logs: g * power_term(1, x, y, logs),
    _term_base,
    lambda g, c, x, y, out, logs: g * power_term(c, x, y, logs + 1),
)
holomorphic("Square", lambda g, x, out: g * (2 * x))
holomorphic("OneMinusSquare", lambda g, x, out: g * (-2 * x))
holomorphic("Sqrt", lambda g, x, out: g / (2 * out))
holomorphic("Cbrt", lambda g, x, out: g / (3 * out**2))
