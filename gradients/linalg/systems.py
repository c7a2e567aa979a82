"""Gradients of linear systems. That of the right-hand side solves the adjoint system."""

from __future__ import annotations

from collections.abc import Callable

from gradtape import ops
from gradtape.gradients.define import factory, holomorphic
from gradtape.gradients.linalg.matrices import mixes, triangle
from gradtape.ops.linalg.systems import SOLVE, TRIANGULAR_SOLVE
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.engine import Op
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record


def _system(op: Op, part_that_is_read: Callable[..., Tensor]) -> None:
    @factory(op.name)
    def _(operation: ForwardOperation) -> GradientFunction:
        (a, _), (x,) = operation.inputs, operation.outputs
        attrs = dict(operation.attrs)
        adjoint = attrs.pop("adjoint")

        def gradient(g: Tensor) -> list[Tensor]:
            of_b = record(op(**attrs, adjoint=not adjoint), a, g)
            left, right = (x, -of_b) if adjoint else (-of_b, x)
            of_a = ops.matmul(left, ops.conj(right), transpose_b=True)
            return [part_that_is_read(of_a, **attrs), of_b]

        return gradient

    mixes(op.name, axis=-2)


_system(SOLVE, lambda g: g)
_system(TRIANGULAR_SOLVE, triangle)
holomorphic("MatrixInverse", lambda g, a, out: out.mT @ -g @ out.mT)
