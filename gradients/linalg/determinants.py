"""Gradients of determinants."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import factory, holomorphic
from gradtape.gradients.linalg.matrices import as_matrix, mixes, nan_where, resolution
from gradtape.ops.linalg.determinants import COFACTORS, COFACTORS_ALONG
from gradtape.ops.linalg.matrices import adjoint
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.masks import is_dead
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record


@factory("LogMatrixDeterminant")
def _slogdet(operation: ForwardOperation) -> GradientFunction:
    (a,), (sign, _) = operation.inputs, operation.outputs

    def gradient(of_sign: Tensor, g: Tensor) -> list[Tensor]:
        if sign._spec.kind == "c" and not is_dead(of_sign):
            # The sign's angle is the imaginary part of the same logarithm.
            g = g + 1j * ops.imag(of_sign * ops.conj(sign))
        return [as_matrix(g) * adjoint(ops.linalg.inv(a))]

    return gradient


def _third_derivative(g: Tensor, a: Tensor, direction: Tensor, out: Tensor) -> Tensor:
    """Differentiate `det(a) * (trace(x) * trace(y) - trace(x @ y))`, with `x` and `y` as below."""
    inverse = ops.linalg.inv(a)
    # The terms cancel, at a cost of the squared condition number. Too near a singular matrix, NaN.
    hopeless = ops.linalg.cond(a, 1) > resolution(inverse) ** -0.5
    inverse = nan_where(as_matrix(hopeless), inverse)
    x, y = inverse @ direction, inverse @ g
    trace_x, trace_y, trace_xy = (as_matrix(ops.linalg.trace(z)) for z in (x, y, x @ y))
    terms = (x @ y + y @ x - trace_x * y - trace_y * x) @ inverse
    return as_matrix(ops.linalg.det(a)) * ((trace_x * trace_y - trace_xy) * inverse + terms).mT


holomorphic("MatrixDeterminant", lambda g, a, out: as_matrix(g) * record(COFACTORS, a))
# A Hessian is symmetric, so pulling `g` back is the same as pushing it forward.
holomorphic("Cofactors", lambda g, a, out: record(COFACTORS_ALONG, a, g))
holomorphic(
    "CofactorsDerivative",
    _third_derivative,
    lambda g, a, direction, out: record(COFACTORS_ALONG, a, g),
)

mixes("CofactorsDerivative", axis=(-2, -1))
