"""The gradient of `Recompute` runs the function again, this time under a tape."""

from __future__ import annotations

from gradtape.gradients.control.bodies import pull_back, spread, used, wanted_inputs
from gradtape.gradients.define import formulas
from gradtape.ops.control.recomputing import AFTER
from gradtape.ops.conversion import stop_gradient
from gradtape.tape import ForwardOperation, Tensor, default_registry
from gradtape.tape.masks import plain
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record


@default_registry.register("Recompute")
def _recompute(operation: ForwardOperation) -> GradientFunction:
    wanted = wanted_inputs(operation)

    def gradient(*upstream: Tensor) -> list[Tensor | None]:
        seeds = used(upstream)
        # Or XLA would run the function again too early, or notice that it has run it before.
        waits = [stop_gradient(plain(g)) for g in seeds if g is not None]
        inputs = [record(AFTER, x, *waits) if x.shape else x for x in operation.inputs]
        return spread(operation, wanted, pull_back(operation.attachment, inputs, wanted, seeds))

    return gradient


formulas("After", lambda g, *values: g)
