"""Gradients of eigenvalues, singular values and their vectors.

A vector turns towards each other vector at a rate of one over the gap between their values. Where
a gap is zero the result is NaN, unless neither vector was used: their gradients are dead, and the
division keeps them so. Zeroing such terms instead would be finite and wrong.
"""

from __future__ import annotations

import math

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import factory, formulas
from gradtape.gradients.linalg.matrices import (
    column,
    largest,
    nan_where,
    onto_lower,
    resolution,
    resolved,
    row,
)
from gradtape.ops.linalg.matrices import adjoint, on_diagonal
from gradtape.ops.linalg.spectral import SVD
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.masks import is_dead
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record_many


def _gaps(values: Tensor, scale: Tensor) -> Tensor:
    """Return `values[j] - values[i]` at (i, j), and NaN where the two cannot be told apart."""
    return resolved(row(values) - column(values), scale)


def _off_diagonal(g: Tensor) -> Tensor:
    return masks.select(~on_diagonal(g), g)


@factory("SelfAdjointEigV2")
def _eigh(operation: ForwardOperation) -> GradientFunction:
    w, v = operation.outputs

    def gradient(of_w: Tensor, of_v: Tensor) -> list[Tensor]:
        half = v * row(of_w)
        if not is_dead(of_v):
            half = half + v @ (_off_diagonal(adjoint(v) @ of_v) / _gaps(w, largest(row(w), -1)))
        return [onto_lower(half @ adjoint(v))]

    return gradient


@factory("Eig")
def _eig(operation: ForwardOperation) -> GradientFunction:
    (a,), (w, v) = operation.inputs, operation.outputs

    def gradient(of_w: Tensor, of_v: Tensor) -> list[Tensor]:
        left = adjoint(ops.linalg.inv(v))
        # Rounding moves an eigenvalue in proportion to the length of its left eigenvector.
        sensitivity = ops.linalg.vector_norm(left, axis=-2, keepdims=True)
        scale = ops.maximum(largest(a, (-2, -1)), largest(row(w), -1))
        gaps = _gaps(w, scale * ops.maximum(sensitivity, sensitivity.mT))
        # Eigenvalues that cannot be told apart, with vectors that nearly coincide: no basis exists.
        defective = ops.isnan(gaps) & ~on_diagonal(v) & (sensitivity > resolution(w) ** -0.25)
        left = nan_where(ops.any(defective, (-2, -1), keepdims=True), left)
        half = left * row(of_w)
        if not is_dead(of_v):
            # The vectors keep unit length, so the part of `of_v` that lies along each does nothing.
            across = of_v - v * ops.real(ops.sum(ops.conj(v) * of_v, -2, keepdims=True))
            half = half + left @ (_off_diagonal(adjoint(v) @ across) / ops.conj(gaps))
        return [half @ adjoint(v)]

    return gradient


def _within_span(of_u: Tensor, of_v: Tensor, u: Tensor, s: Tensor, v: Tensor) -> Tensor:
    """Return what comes of the vectors turning among themselves, in their own basis."""
    left, right = (x - adjoint(x) for x in (adjoint(u) @ of_u, adjoint(v) @ of_v))
    scale = largest(row(s), -1)
    together = _off_diagonal(left + right) / _gaps(s, scale)
    # On the diagonal, a complex pair can turn its phases apart. A real pair cannot.
    apart = left - right if u._spec.kind == "c" else _off_diagonal(left - right)
    return (together + apart / resolved(row(s) + column(s), scale)) / 2


def _out_of_span(g: Tensor, full: Tensor, s: Tensor) -> Tensor:
    """Return what comes of the longer vectors leaving their span, less a factor of the shorter."""
    count = s.shape[-1]
    s = resolved(row(s), largest(row(s), -1))
    u, of_u = full[..., :count], g[..., :count] / s
    result = of_u - u @ (adjoint(u) @ of_u)
    if full.shape[-1] > count:
        # One more vector is fixed by being orthogonal to the others. Several are any basis at all.
        of_rest = g[..., count:] * (1 if full.shape[-1] == count + 1 else math.nan)
        result = result - full[..., count:] @ (adjoint(of_rest) @ u / s)
    return result


@factory("Svd")
def _svd(operation: ForwardOperation) -> GradientFunction:
    full_u, s, full_vh = operation.outputs
    count = s.shape[-1]

    def gradient(of_u: Tensor, of_s: Tensor, of_vh: Tensor) -> list[Tensor]:
        u, vh = full_u[..., :count], full_vh[..., :count, :]
        half = u * row(of_s)
        if is_dead(of_u) and is_dead(of_vh):
            return [half @ vh]
        of_v = adjoint(of_vh)
        half = half + u @ _within_span(of_u[..., :count], of_v[..., :count], u, s, adjoint(vh))
        if u.shape[-2] > count and not is_dead(of_u):
            half = half + _out_of_span(of_u, full_u, s)
        if vh.shape[-1] > count and not is_dead(of_vh):
            return [half @ vh + u @ adjoint(_out_of_span(of_v, adjoint(full_vh), s))]
        return [half @ vh]

    return gradient


def _singular_values(g: Tensor, a: Tensor, out: Tensor) -> Tensor:
    u, _, vh = record_many(SVD(full_matrices=False), a)
    return (u * row(g)) @ vh


formulas("SingularValues", _singular_values)
