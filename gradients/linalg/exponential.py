"""The gradient of the matrix exponential, and of each of its derivatives."""

from __future__ import annotations

from gradtape.gradients.define import factory
from gradtape.gradients.linalg.matrices import mixes
from gradtape.ops.linalg.exponential import EXPM
from gradtape.ops.linalg.matrices import adjoint
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record


@factory("MatrixExponential")
def _exponential(operation: ForwardOperation) -> GradientFunction:
    # The inner product of `g` with a derivative is the next derivative of the trace, which is
    # symmetric in its directions. So `g` takes the place of one of them, or for `a` joins them.
    def gradient(g: Tensor) -> list[Tensor]:
        a, *directions = map(adjoint, operation.inputs)
        others = [directions[:i] + directions[i + 1 :] for i in range(len(directions))]
        return [record(EXPM, a, *rest, g) for rest in (directions, *others)]

    return gradient


mixes("MatrixExponential", axis=(-2, -1))
