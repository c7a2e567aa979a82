"""The gradient of normalisation, in closed form: it reads the result, and never the input."""

from __future__ import annotations

import math

from gradtape import ops
from gradtape.gradients.define import factory
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.masks import is_dead
from gradtape.tape.operation import GradientFunction


@factory("Normalize")
def _normalize(operation: ForwardOperation) -> GradientFunction:
    (x, eps), (y, mean, variance) = operation.inputs, operation.outputs
    axis, centred = operation.attrs["axis"], operation.attrs["centred"]
    count = max(math.prod(x.shape[i] for i in axis), 1)

    def gradient(g: Tensor, of_mean: Tensor, of_variance: Tensor) -> list[Tensor | None]:
        # Changes along `y` only alter the variance, and even changes only the mean.
        free = g - y * (ops.sum(g * y, axis, keepdims=True) / count)
        if centred:
            free = free - ops.sum(g, axis, keepdims=True) / count
        result = free * (1 / ops.sqrt(variance + eps))
        # Only higher orders reach the moments.
        if not is_dead(of_variance):
            result = result + of_variance * ((x - mean) * (2 / count))
        if centred and not is_dead(of_mean):
            result = result + of_mean / count
        return [result, None]

    return gradient
