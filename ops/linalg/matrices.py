"""What the linear algebra ops share: their dtypes, their checks, and a few small helpers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gradtape.ops import surface as ops
from gradtape.ops.conversion import operand
from gradtape.ops.define import common, define, float64_if_exact, real_dtype
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import DType, Op, Spec, spec_of
from gradtape.tape.tensor import Operand


def working_dtype(dtype: DType) -> DType:
    """Return the dtype that a matrix is factorised in. LAPACK has no half precision."""
    dtype = float64_if_exact(dtype)
    return np.dtype(np.float32) if dtype.itemsize == 2 else dtype


def matrix_op(name: str, compute: Callable[..., Any], infer: Callable[..., Any]) -> Op:
    """Create an op on stacks of matrices. It runs on XLA, which gives NaN where NumPy raises."""
    return define(name, compute, infer, common(then=working_dtype), xla_only=True)


def per_matrix(a: Spec, *shape: int, real: bool = False) -> Spec:
    """Return the spec of a result that has this shape for each matrix in `a`."""
    return spec_of((*a.shape[:-2], *shape), real_dtype(a.dtype) if real else a.dtype)


def matrices(name: str, a: TensorLike) -> Operand:
    """Return `a`, once it is known to be a matrix or a stack of them."""
    a = operand(a)
    if a.ndim < 2:
        raise np.linalg.LinAlgError(
            f"{name}: shape {a.shape} is not a matrix or a stack of them; give two axes or more"
        )
    return a


def square(name: str, a: TensorLike) -> Operand:
    """Return `a`, once it is known to be a square matrix or a stack of them."""
    a = matrices(name, a)
    if a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(
            f"{name}: shape {a.shape} is not square; give the last two axes one length"
        )
    return a


def right_hand_side(name: str, a: Operand, b: TensorLike) -> Operand:
    """Return `b`, once it is known to be a vector, or matrices, with as many rows as `a` has."""
    b, rows = operand(b), a.shape[-2]
    if not b.ndim or b.shape[0 if b.ndim == 1 else -2] != rows:
        raise np.linalg.LinAlgError(
            f"{name}: b has shape {b.shape}, which does not fit a of shape {a.shape}; give one "
            f"vector of length {rows}, or matrices with that many rows (for a stack of vectors, "
            "b[..., None])"
        )
    return b


def choice(name: str, what: str, value: Any, *options: Any) -> None:
    """Refuse a value that is not among the options."""
    if value not in options:
        raise ValueError(f"{name}: {what} is {value!r}; use one of {', '.join(map(repr, options))}")


def adjoint(a: Operand) -> Tensor:
    """Return the conjugate transpose."""
    return ops.conj(a.mT)


def on_diagonal(a: Operand) -> Tensor:
    """Return a bool matrix that marks the diagonal of the matrices in `a`."""
    return ops.eye(a.shape[-2], a.shape[-1], dtype=bool)


def hermitian_from_lower(a: Operand) -> Tensor:
    """Return the Hermitian matrix that the lower triangle of `a` stands for."""
    mirrored = ops.where(ops.tri(a.shape[-1], dtype=bool), a, adjoint(a))
    return ops.where(on_diagonal(a), ops.real(a), mirrored)
