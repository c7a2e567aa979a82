"""Gradients of the Cholesky and QR factorisations."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import factory, formulas
from gradtape.gradients.linalg.matrices import as_matrix, largest, nan_where, onto_lower, resolved
from gradtape.ops.linalg import slogdet, solve, solve_triangular
from gradtape.ops.linalg.matrices import adjoint, hermitian_from_lower, on_diagonal
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.masks import is_dead
from gradtape.tape.operation import GradientFunction


def _cholesky(g: Tensor, a: Tensor, factor: Tensor) -> Tensor:
    middle = hermitian_from_lower(adjoint(factor) @ g) / 2
    half = solve_triangular(factor, middle, "C", lower=True)
    return onto_lower(solve_triangular(factor, adjoint(half), "C", lower=True))


def _tall_qr(of_q: Tensor, of_r: Tensor, q: Tensor, r: Tensor) -> Tensor:
    """Return the gradient of a matrix whose `r` is square."""
    middle = hermitian_from_lower(r @ adjoint(of_r) - adjoint(of_q) @ q)
    divisor = ops.where(on_diagonal(r), resolved(r, largest(r, -2)), r)
    return adjoint(solve_triangular(divisor, adjoint(of_q + q @ middle)))


def _completion(g: Tensor, q: Tensor) -> Tensor:
    """Move the gradient of the columns that complete `q` to `q`.

    Many completions are orthonormal, but that of Householder's reflections is a function of `q`.
    With `w = q - eye` cut into a square `top` and a `bottom`, it is a constant plus
    `w @ adjoint(bottom @ inv(top))`.
    """
    w = q - on_diagonal(q)
    top, bottom = ops.split(w, [q.shape[-1]], -2)
    # The determinant's size is at least 1, or else 0: a reflection was skipped, and `q` jumps here.
    top = nan_where(as_matrix(slogdet(top).logabsdet < -1), top)
    ratio = solve(top.mT, bottom.mT).mT
    of_bottom = adjoint(solve(top, adjoint(w) @ g))
    return g @ ratio + ops.concatenate([adjoint(ratio) @ -of_bottom, of_bottom], -2)


@factory("Qr")
def _qr(operation: ForwardOperation) -> GradientFunction:
    (a,) = operation.inputs
    rows, columns = a.shape[-2:]

    def gradient(of_q: Tensor, of_r: Tensor) -> list[Tensor]:
        q, r = operation.outputs
        if rows < columns:
            # The leading square decides `q`, and the rest of `r` is `adjoint(q)` times that of `a`.
            of_square, of_rest = ops.split(of_r, [rows], -1)
            of_q = of_q + a[..., rows:] @ adjoint(of_rest)
            return [ops.concatenate([_tall_qr(of_q, of_square, q, r[..., :rows]), q @ of_rest], -1)]
        if q.shape[-1] > columns:
            q, r, of_r = q[..., :columns], r[..., :columns, :], of_r[..., :columns, :]
            of_first, of_rest = ops.split(of_q, [columns], -1)
            of_q = of_first if is_dead(of_q) else of_first + _completion(of_rest, q)
        return [_tall_qr(of_q, of_r, q, r)]

    return gradient


formulas("Cholesky", _cholesky)
