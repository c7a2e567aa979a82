"""Eigenvalues, singular values, and their vectors.

A complex vector is defined only up to a phase. The primitives leave it arbitrary, and their
gradients assume that nothing depends on it. The public functions make that true: they turn each
vector until its largest component is real, with ordinary ops whose gradients account for the turn.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

import jax
import numpy as np

from gradtape.ops import surface as ops
from gradtape.ops.linalg.matrices import (
    adjoint,
    choice,
    hermitian_from_lower,
    matrices,
    matrix_op,
    per_matrix,
    square,
)
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec, spec_of
from gradtape.tape.record import record, record_many

__all__ = ["eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals"]


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def _eig_specs(a: Spec) -> tuple[Spec, Spec]:
    dtype = np.result_type(a.dtype, np.complex64)
    return spec_of(a.shape[:-1], dtype), spec_of(a.shape, dtype)


def _svd_specs(a: Spec, full_matrices: bool) -> tuple[Spec, Spec, Spec]:
    rows, columns = a.shape[-2:]
    count = min(rows, columns)
    left, right = (rows, columns) if full_matrices else (count, count)
    return per_matrix(a, rows, left), _svdvals_spec(a), per_matrix(a, right, columns)


def _svdvals_spec(a: Spec) -> Spec:
    return per_matrix(a, min(a.shape[-2:]), real=True)


def _eigh(xp: Any, a: Array) -> Array:
    return xp.linalg.eigh(a, UPLO="L", symmetrize_input=False)


EIGH = matrix_op("SelfAdjointEigV2", _eigh, lambda a: (_svdvals_spec(a), a))
EIG = matrix_op(
    "Eig", lambda xp, a: jax.lax.linalg.eig(a, compute_left_eigenvectors=False), _eig_specs
)
SVD = matrix_op("Svd", lambda xp, a, full_matrices: xp.linalg.svd(a, full_matrices), _svd_specs)
SVDVALS = matrix_op("SingularValues", lambda xp, a: xp.linalg.svdvals(a), _svdvals_spec)


def _phases(vectors: Tensor) -> Tensor:
    """Return the phase of each column's largest component, as a row."""
    if not vectors.size:
        return ops.ones((1, vectors.shape[-1]), vectors.dtype)
    rows = ops.expand_dims(ops.arange(vectors.shape[-2]), -1)
    largest = ops.argmax(ops.abs(vectors), -2, keepdims=True)
    return ops.sign(ops.sum(ops.where(rows == largest, vectors, 0), -2, keepdims=True))


def _record_eigh(name: str, a: TensorLike, triangle: str) -> list[Tensor]:
    choice(name, "UPLO", triangle, "L", "U", "l", "u")
    a = square(name, a)
    return record_many(EIGH, a if triangle in "Ll" else adjoint(a))


def eigh(a: TensorLike, UPLO: str = "L") -> EigResult:
    """Return the ascending eigenvalues of each Hermitian matrix, and its eigenvectors as columns.

    Only the lower triangle is read, or with `UPLO="U"` the upper, so the gradient is zero in the
    other one. A complex eigenvector's largest component is real and positive. Using an eigenvector
    of a repeated eigenvalue makes the gradient NaN.
    """
    w, v = _record_eigh("eigh", a, UPLO)
    return EigResult(w, v * ops.conj(_phases(v)) if v._spec.kind == "c" else v)


def eigvalsh(a: TensorLike, UPLO: str = "L") -> Tensor:
    """Return the ascending eigenvalues of each Hermitian matrix, reading one triangle of it."""
    return _record_eigh("eigvalsh", a, UPLO)[0]


def eig(a: TensorLike) -> EigResult:
    """Return the eigenvalues of each matrix, and its unit eigenvectors as columns.

    Both are always complex, since a dtype cannot depend on values. The gradient is NaN if the
    matrix is defective, or if an eigenvector of a repeated eigenvalue is used.
    """
    w, v = record_many(EIG, square("eig", a))
    # LAPACK has made the largest components real already. The factor is 1, but its gradient counts.
    phases = _phases(v)
    return EigResult(w, v * (ops.conj(phases) * ops.stop_gradient(phases)))


def eigvals(a: TensorLike) -> Tensor:
    """Return the eigenvalues of each matrix, in no particular order. They are always complex."""
    return record_many(EIG, square("eigvals", a))[0]


@overload
def svd(
    a: TensorLike,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    a: TensorLike,
    full_matrices: bool = True,
    *,
    compute_uv: Literal[False],
    hermitian: bool = False,
) -> Tensor: ...
@overload
def svd(
    a: TensorLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor: ...
def svd(
    a: TensorLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor:
    """Return `U`, the descending singular values `S`, and `Vh`, with `(U * S) @ Vh == a`.

    `full_matrices` extends `U` and `Vh` to squares. Using a vector that is not unique makes the
    gradient NaN: one of a repeated singular value, or one of several that extend a square. The
    largest component of a complex column of `U` is real and positive. With `hermitian`, only the
    lower triangle is read.
    """
    a = hermitian_from_lower(square("svd", a)) if hermitian else matrices("svd", a)
    if not compute_uv:
        return svdvals(a)
    u, s, vh = record_many(SVD(full_matrices=bool(full_matrices)), a)
    if u._spec.kind != "c":
        return SVDResult(u, s, vh)
    # A pair of vectors turns together. A row of `vh` that has no partner turns by itself.
    count, left = s.shape[-1], _phases(u)
    right = left[..., :count]
    if vh.shape[-2] > count:
        right = ops.concatenate([right, _phases(adjoint(vh[..., count:, :]))], -1)
    return SVDResult(u * ops.conj(left), s, vh * right.mT)


def svdvals(x: TensorLike, /) -> Tensor:
    """Return the descending singular values of each matrix."""
    return record(SVDVALS, matrices("svdvals", x))
