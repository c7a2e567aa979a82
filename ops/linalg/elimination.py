"""The two kernels under every solver and determinant: LU factorisation, and substitution.

On the CPU, XLA calls LAPACK once for each matrix of a stack. For tiny matrices the calls cost
several times the arithmetic, so there we eliminate in all the matrices at once, with the stack as
the last axis so that it fills the vector registers.
"""

from __future__ import annotations

import math
from typing import Any

import jax

from gradtape.ops.shapes import broadcast_shapes
from gradtape.tape.engine import Array, backend

_TINY_SIDE = 4  # where 4,096 systems take 0.7 ms against 1.6; at 6, LAPACK wins
_MANY = 64


def _many_and_tiny(a: Array) -> bool:
    return 0 < a.shape[-1] <= _TINY_SIDE and math.prod(a.shape[:-2]) >= _MANY and backend.on_cpu()


def _stack_last(xp: Any, a: Array) -> Array:
    return xp.moveaxis(a.reshape(math.prod(a.shape[:-2]), *a.shape[-2:]), 0, -1)


def _stack_first(xp: Any, x: Array, shape: tuple[int, ...]) -> Array:
    return xp.moveaxis(x, -1, 0).reshape(shape)


def same_stack(xp: Any, *stacks: Array) -> list[Array]:
    """Broadcast all but the last two axes."""
    shape = broadcast_shapes(*[x.shape[:-2] for x in stacks])
    return [xp.broadcast_to(x, shape + x.shape[-2:]) for x in stacks]


def factorise(xp: Any, a: Array) -> tuple[Array, Array, Array]:
    """Return L and U in one matrix, the order of its rows, and whether that permutation is odd."""
    side = a.shape[-1]
    if not _many_and_tiny(a):
        lu, swaps, order = jax.lax.linalg.lu(a)
        return lu, order, (swaps != xp.arange(side)).sum(-1) % 2 == 1
    x, columns = _stack_last(xp, a), xp.arange(side + 1)[:, None]
    # Each row carries its number along, as one more column.
    rows = [xp.concatenate([row, xp.full_like(row[:1], i)]) for i, row in enumerate(x)]
    odd = xp.zeros(x.shape[-1], bool)
    for k in range(side - 1):
        for i in range(k + 1, side):
            larger = abs(rows[i][k]) > abs(rows[k][k])
            rows[k], rows[i] = (xp.where(larger, rows[p], rows[q]) for p, q in ((i, k), (k, i)))
            odd ^= larger
        for i in range(k + 1, side):
            factor = rows[i][k] / xp.where(rows[k][k] == 0, 1, rows[k][k])
            reduced = xp.where(
                (columns > k) & (columns < side), rows[i] - factor * rows[k], rows[i]
            )
            rows[i] = xp.where(columns == k, factor, reduced)
    x = _stack_first(xp, xp.stack(rows), (*a.shape[:-1], side + 1))
    return x[..., :side], x[..., side].real.astype(xp.int32), odd.reshape(a.shape[:-2])


def substitute(
    xp: Any, a: Array, b: Array, lower: bool, adjoint: bool, unit_diagonal: bool
) -> Array:
    """Solve the system of one triangle of `a`, or that of the triangle's adjoint."""
    a, b = same_stack(xp, a, b)
    if not _many_and_tiny(a):
        return jax.lax.linalg.triangular_solve(
            a,
            b,
            left_side=True,
            lower=lower,
            transpose_a=adjoint,
            conjugate_a=adjoint,
            unit_diagonal=unit_diagonal,
        )
    side, forwards = a.shape[-1], lower != adjoint
    triangle, rows = _stack_last(xp, a.conj().mT if adjoint else a), xp.arange(side)[:, None, None]

    def step(count: Array, x: Array) -> Array:
        k = count if forwards else side - 1 - count
        known = x[k] if unit_diagonal else x[k] / triangle[k, k]
        x = xp.where(rows > k if forwards else rows < k, x - triangle[:, k, None] * known, x)
        return xp.where(rows == k, known, x)

    return _stack_first(xp, jax.lax.fori_loop(0, side, step, _stack_last(xp, b)), b.shape)
