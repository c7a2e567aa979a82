"""The gradient of `Recompute` runs the function again, this time under a tape."""

from __future__ import annotations

from gradtape.gradients.control.bodies import pull_back, spread, used, wanted_inputs
from gradtape.gradients.define import factory
from gradtape.ops.control.recomputing import BARRIER
from gradtape.tape import ForwardOperation, Tensor, default_registry
from gradtape.tape.masks import flatten, unflatten
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record_all


@default_registry.register("Recompute")
def _recompute(operation: ForwardOperation) -> GradientFunction:
    wanted, count = wanted_inputs(operation), len(operation.inputs)

    def gradient(*upstream: Tensor) -> list[Tensor | None]:
        parts, forms = flatten(used(upstream))
        # Or XLA would notice that it has done all this before, and keep the intermediates.
        late = record_all(BARRIER, [*operation.inputs, *parts])
        seeds = unflatten(late[count:], forms)
        gradients = pull_back(operation.attachment, late[:count], wanted, seeds)
        return spread(operation, wanted, gradients)

    return gradient


factory("Barrier")(lambda operation: lambda *upstream: upstream)
