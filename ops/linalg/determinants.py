"""Determinants, and the two ops that are their first and second derivatives.

The textbook derivative, `det(a) * inv(a).T`, is 0 * inf at a singular matrix. But a determinant is
a polynomial, and in the basis of the singular vectors its derivatives need no division.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import jax

from gradtape.ops.linalg.elimination import factorise
from gradtape.ops.linalg.matrices import matrix_op, per_matrix, square
from gradtape.ops.linalg.systems import invert
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record, record_many

__all__ = ["det", "slogdet"]


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def _factors(xp: Any, a: Array) -> Array:
    """Return numbers whose product is the determinant: the pivots, with the permutation's sign."""
    lu, _, odd = factorise(xp, a)
    pivots = xp.linalg.diagonal(lu)
    return xp.where(odd[..., None] & (xp.arange(a.shape[-1]) == 0), -pivots, pivots)


def _slogdet(xp: Any, a: Array) -> tuple[Array, Array]:
    factors = _factors(xp, a)
    return xp.sign(factors).prod(-1), xp.log(abs(factors)).sum(-1)


def _in_range(xp: Any, x: Array) -> Array:
    return xp.isfinite(x) & (x != 0)


def _det(xp: Any, a: Array) -> Array:
    # The product is the more accurate, unless it overflows or underflows on the way.
    product, (sign, logarithm) = _factors(xp, a).prod(-1), _slogdet(xp, a)
    return xp.where(_in_range(xp, product), product, sign * xp.exp(logarithm))


def _sums_of_the_others(xp: Any, x: Array) -> Array:
    """Sum the last axis without each element in turn. Subtracting would fail on -inf."""
    padded = xp.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 1)])
    return xp.cumsum(padded, -1)[..., :-2] + xp.cumsum(padded[..., ::-1], -1)[..., ::-1][..., 2:]


def _from_singular_basis(xp: Any, u: Array, x: Array, vh: Array) -> Array:
    """Turn a derivative of the determinant at `diag(s)` into the one at `u @ diag(s) @ vh`."""
    return _slogdet(xp, u @ vh)[0][..., None, None] * (u.conj() @ x @ vh.conj())


def _cofactors(xp: Any, a: Array) -> Array:
    if a.shape[-1] == 2:
        return a[..., ::-1, ::-1] * xp.array([[1, -1], [-1, 1]], a.dtype)
    if a.shape[-1] == 3:
        return xp.cross(xp.roll(a, -1, -2), xp.roll(a, -2, -2))
    # With both from the same pivots, a tiny one cancels: this is accurate however ill-conditioned.
    determinant = _det(xp, a)[..., None, None]
    quick = determinant * invert(xp, a).mT
    usable = (_in_range(xp, determinant) & xp.isfinite(quick)).all((-2, -1), keepdims=True)

    def careful() -> Array:
        u, s, vh = xp.linalg.svd(a)
        products = xp.exp(_sums_of_the_others(xp, xp.log(s)))
        diagonal = xp.where(xp.eye(a.shape[-1], dtype=bool), products[..., None], 0)
        return xp.where(usable, quick, _from_singular_basis(xp, u, diagonal, vh))

    return jax.lax.cond(usable.all(), lambda: quick, careful)


def _cofactors_along(xp: Any, a: Array, direction: Array) -> Array:
    u, s, vh = xp.linalg.svd(a)
    f = u.conj().mT @ direction @ vh.conj().mT
    eye = xp.eye(a.shape[-1], dtype=bool)
    # At (i, j), the product of all the singular values but those two.
    logs = _sums_of_the_others(xp, xp.where(eye, 0, xp.log(s)[..., None, :]))
    products = xp.where(eye, 0, xp.exp(logs))
    change = xp.where(eye, products @ xp.linalg.diagonal(f)[..., None], -products * f.mT)
    return _from_singular_basis(xp, u, change, vh)


DET = matrix_op("MatrixDeterminant", _det, per_matrix)
SLOGDET = matrix_op(
    "LogMatrixDeterminant", _slogdet, lambda a: (per_matrix(a), per_matrix(a, real=True))
)
COFACTORS = matrix_op("Cofactors", _cofactors, lambda a: a)
COFACTORS_ALONG = matrix_op("CofactorsDerivative", _cofactors_along, lambda a, direction: a)


def det(a: TensorLike) -> Tensor:
    """Return the determinant of each matrix. Two derivatives are right at singular ones too."""
    return record(DET, square("det", a))


def slogdet(a: TensorLike) -> SlogdetResult:
    """Return the sign of each determinant and the log of its size, which does not overflow."""
    return SlogdetResult(*record_many(SLOGDET, square("slogdet", a)))
