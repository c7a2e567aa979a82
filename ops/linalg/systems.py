"""Linear systems and inverses. A singular matrix gives infinities or NaN, where NumPy raises."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.ops import surface as ops
from gradtape.ops.conversion import operand
from gradtape.ops.linalg.elimination import factorise, same_stack, substitute
from gradtape.ops.linalg.matrices import choice, matrix_op, right_hand_side, square
from gradtape.ops.shapes import broadcast_shapes, normalize_axes
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Op, Spec, spec_of
from gradtape.tape.record import record

__all__ = ["solve", "solve_triangular", "inv", "tensorsolve", "tensorinv"]


def _solution_spec(a: Spec, b: Spec, **attrs: Any) -> Spec:
    return spec_of((*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]), a.dtype)


def _inverse_order(xp: Any, order: Array) -> Array:
    # Sorting would do, but XLA's sort is slow.
    return xp.put_along_axis(
        order, order, xp.indices(order.shape, order.dtype)[-2], -2, inplace=False
    )


def _solve(xp: Any, a: Array, b: Array, adjoint: bool) -> Array:
    # The adjoint system uses the factors of `a` too, so a compiled step factorises only once.
    lu, order, _ = factorise(xp, a)
    b, order = same_stack(xp, b, order[..., None])
    if adjoint:
        b = substitute(xp, lu, b, lower=False, adjoint=True, unit_diagonal=False)
        b = substitute(xp, lu, b, lower=True, adjoint=True, unit_diagonal=True)
        return xp.take_along_axis(b, _inverse_order(xp, order), axis=-2)
    b = xp.take_along_axis(b, order, axis=-2)
    b = substitute(xp, lu, b, lower=True, adjoint=False, unit_diagonal=True)
    return substitute(xp, lu, b, lower=False, adjoint=False, unit_diagonal=False)


def invert(xp: Any, a: Array) -> Array:
    """Compute `inv`."""
    return _solve(xp, a, xp.eye(a.shape[-1], dtype=a.dtype), adjoint=False)


SOLVE = matrix_op("MatrixSolve", _solve, _solution_spec)
TRIANGULAR_SOLVE = matrix_op("MatrixTriangularSolve", substitute, _solution_spec)
INVERSE = matrix_op("MatrixInverse", invert, lambda a: a)


def _record_system(name: str, op: Op, a: TensorLike, b: TensorLike) -> Tensor:
    a = square(name, a)
    b = right_hand_side(name, a, b)
    if b.ndim == 1:
        return ops.squeeze(record(op, a, ops.expand_dims(b, -1)), -1)
    return record(op, a, b)


def solve(a: TensorLike, b: TensorLike) -> Tensor:
    """Return the `x` for which `a @ x == b`. `b` is a vector only if it has exactly one axis."""
    return _record_system("solve", SOLVE(adjoint=False), a, b)


def solve_triangular(
    a: TensorLike,
    b: TensorLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check_finite: bool = False,
) -> Tensor:
    """Solve `a @ x == b`, reading only the upper triangle of `a`, or the lower.

    With `trans` 1 or "T" the system is that of the transpose of `a`, and with 2 or "C" that of its
    conjugate transpose. With `unit_diagonal`, the diagonal is taken to be ones.
    """
    choice("solve_triangular", "trans", trans, 0, 1, 2, "N", "T", "C")
    choice("solve_triangular", "check_finite", check_finite, False)
    op = TRIANGULAR_SOLVE(
        lower=bool(lower), adjoint=trans not in (0, "N"), unit_diagonal=bool(unit_diagonal)
    )
    return _record_system("solve_triangular", op, ops.conj(a) if trans in (1, "T") else a, b)


def inv(a: TensorLike) -> Tensor:
    """Return the inverse of each matrix."""
    return record(INVERSE, square("inv", a))


def tensorsolve(a: TensorLike, b: TensorLike, axes: Sequence[int] | None = None) -> Tensor:
    """Return the `x` for which `tensordot(a, x, x.ndim) == b`, with `axes` of `a` moved last."""
    a, b = operand(a), operand(b)
    if axes is not None:
        last = normalize_axes("tensorsolve", axes, a.ndim)
        a = ops.transpose(a, [*(axis for axis in range(a.ndim) if axis not in last), *last])
    x = solve(_as_square("tensorsolve", a, b.ndim), ops.reshape(b, -1))
    return ops.reshape(x, a.shape[b.ndim :])


def tensorinv(a: TensorLike, ind: int = 2) -> Tensor:
    """Return the inverse of `a`, seen as a matrix whose rows are its first `ind` axes."""
    a = operand(a)
    if ind <= 0:
        raise ValueError(f"tensorinv: ind is {ind}; give a positive number of axes")
    return ops.reshape(inv(_as_square("tensorinv", a, ind)), a.shape[ind:] + a.shape[:ind])


def _as_square(name: str, a: TensorLike, row_axes: int) -> Tensor:
    shape = operand(a).shape
    rows, columns = math.prod(shape[:row_axes]), math.prod(shape[row_axes:])
    if rows != columns:
        raise np.linalg.LinAlgError(
            f"{name}: the first {row_axes} axes of shape {shape} hold {rows} elements and the rest "
            f"{columns}; make the two equal"
        )
    return ops.reshape(a, (rows, columns))
