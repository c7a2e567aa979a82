"""What takes small singular values for zero: ranks, pseudo-inverses and least squares."""

from __future__ import annotations

from types import EllipsisType
from typing import Any

import numpy as np

from gradtape.ops import surface as ops
from gradtape.ops.conversion import operand
from gradtape.ops.define import define
from gradtape.ops.linalg.matrices import (
    hermitian_from_lower,
    matrices,
    per_matrix,
    right_hand_side,
    square,
    working_dtype,
)
from gradtape.ops.linalg.spectral import SVD, svd
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.engine.trace import thread
from gradtape.tape.promotion import promote
from gradtape.tape.record import record, record_many
from gradtape.tape.tensor import Operand

__all__ = ["matrix_rank", "pinv", "lstsq"]


def _pseudo_invert(xp: Any, a: Array, u: Array, s: Array, vh: Array, dropped: Array) -> Array:
    return (vh.conj().mT * xp.where(dropped, 0, 1 / s)[..., None, :]) @ u.conj().mT


# The whole gradient goes to `a`, since through the factors it is NaN at repeated singular values.
PINV = define(
    "PseudoInverse",
    _pseudo_invert,
    lambda a, u, *_: per_matrix(u, a.shape[-1], a.shape[-2]),
    xla_only=True,
)


def _epsilon(a: Operand) -> float:
    return float(np.finfo(working_dtype(a.dtype)).eps)


def _negligible(a: Operand, s: Tensor, rtol: TensorLike | None) -> Tensor:
    """Say which singular values are at most `rtol` times the largest. None means rounding."""
    if rtol is None:
        rtol = max(a.shape[-2:]) * _epsilon(a)
    return s <= s[..., :1] * (rtol if isinstance(rtol, float) else ops.expand_dims(rtol, -1))


def _pinv_and_spectrum(a: Operand, rtol: TensorLike | None) -> tuple[Tensor, Tensor, Tensor]:
    u, s, vh = record_many(SVD(full_matrices=False), a)
    dropped = ops.broadcast_to(_negligible(a, s, rtol), s.shape)
    return record(PINV, a, u, s, vh, dropped), s, dropped


def matrix_rank(
    A: TensorLike,
    tol: TensorLike | None = None,
    hermitian: bool = False,
    *,
    rtol: TensorLike | None = None,
) -> Tensor:
    """Count each matrix's singular values above `tol`, or above `rtol` times the largest.

    By default, `rtol` is the dtype's epsilon times the longer side.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: both tol and rtol are given; give one of them")
    A = operand(A)
    if A.ndim < 2:
        return ops.astype(ops.any(A), np.int64)
    s = svd(A, compute_uv=False, hermitian=hermitian)
    return ops.sum(~_negligible(A, s, rtol) if tol is None else s > ops.expand_dims(tol, -1), -1)


def pinv(
    a: TensorLike,
    rcond: TensorLike | None = None,
    hermitian: bool = False,
    *,
    rtol: TensorLike | EllipsisType | None = ...,
) -> Tensor:
    """Return the pseudo-inverse of each matrix.

    Singular values up to `rcond`, or `rtol`, times the largest count as zero. `rtol=None` means the
    dtype's epsilon times the longer side. That is the default in single precision; in double it is
    1e-15. The gradient is that of the function with this cutoff, so the rank stays what it is.
    """
    a = hermitian_from_lower(square("pinv", a)) if hermitian else matrices("pinv", a)
    if isinstance(rtol, EllipsisType):
        double = np.finfo(working_dtype(a.dtype)).bits == 64
        rtol = 1e-15 if rcond is None and double else rcond
    elif rcond is not None:
        raise ValueError("pinv: both rcond and rtol are given; give one of them")
    return _pinv_and_spectrum(a, rtol)[0]


def lstsq(
    a: TensorLike, b: TensorLike, rcond: float | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the shortest `x` that minimises `norm(b - a @ x)`, with residuals, rank and spectrum.

    Singular values up to `rcond` times the largest count as zero. As in NumPy, the sums of squared
    residuals are empty unless `a` is tall and of full rank. Where the rank cannot be read, as for a
    stack of matrices or inside `gt.function`, being tall is enough.
    """
    a = matrices("lstsq", a)
    b = right_hand_side("lstsq", a, b)
    rows, columns = a.shape[-2:]
    dtype = working_dtype(promote(a._spec, b._spec))
    # In the wider precision of the two; but a real matrix need not be factorised as a complex one.
    a = ops.astype(a, dtype if a._spec.kind == "c" else np.finfo(dtype).dtype)
    if rcond is not None and rcond < 0:
        rcond = _epsilon(a)
    inverse, s, dropped = _pinv_and_spectrum(a, rcond)
    targets = ops.expand_dims(b, -1) if b.ndim == 1 else b
    x, rank = inverse @ targets, ops.sum(~dropped, -1, np.int32)
    residuals = ops.zeros(0, s.dtype)
    if rows > columns and (rank.ndim or thread.trace.tracing or rank.item() == columns):
        errors = targets - a @ x
        residuals = ops.sum(ops.real(errors * ops.conj(errors)), -2)
    return ops.squeeze(x, -1) if b.ndim == 1 else x, residuals, rank, s
