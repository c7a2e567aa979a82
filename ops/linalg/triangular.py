"""Factorisations with a triangular factor: Cholesky and QR."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

import jax

from gradtape.ops.linalg.matrices import choice, matrices, matrix_op, per_matrix, square
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Spec
from gradtape.tape.record import record, record_many

__all__ = ["cholesky", "qr"]


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


def _qr(xp: Any, a: Array, full_matrices: bool) -> Array:
    return jax.lax.linalg.qr(a, full_matrices=full_matrices)


def _qr_specs(a: Spec, full_matrices: bool) -> tuple[Spec, Spec]:
    rows, columns = a.shape[-2:]
    inner = rows if full_matrices else min(rows, columns)
    return per_matrix(a, rows, inner), per_matrix(a, inner, columns)


CHOLESKY = matrix_op(
    "Cholesky", lambda xp, a: jax.lax.linalg.cholesky(a, symmetrize_input=False), lambda a: a
)
QR = matrix_op("Qr", _qr, _qr_specs)


def cholesky(a: TensorLike, /, *, upper: bool = False) -> Tensor:
    """Return the lower triangular `L` with `L @ L.conj().mT == a`, or with `upper`, its adjoint.

    Only that same triangle of `a` is read, so the gradient is zero in the other one. A matrix that
    is not positive definite gives NaN.
    """
    a = square("cholesky", a)
    return record(CHOLESKY, a.mT).mT if upper else record(CHOLESKY, a)


@overload
def qr(a: TensorLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(a: TensorLike, mode: Literal["r"]) -> Tensor: ...
def qr(a: TensorLike, mode: str = "reduced") -> QRResult | Tensor:
    """Return `Q`, with orthonormal columns, and the upper triangular `R` for which `Q @ R == a`.

    Mode "complete" makes `Q` square, and mode "r" returns `R` alone. The gradient is NaN if the
    first `min(rows, columns)` columns of `a` are linearly dependent.
    """
    choice("qr", "mode", mode, "reduced", "complete", "r")
    q, r = record_many(QR(full_matrices=mode == "complete"), matrices("qr", a))
    return r if mode == "r" else QRResult(q, r)
