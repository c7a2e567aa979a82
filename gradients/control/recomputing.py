"""The gradient of `Recompute` runs the function again, this time under a tape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradtape.gradients import masks
from gradtape.gradients.control.bodies import pull_back, spread, used, wanted_inputs
from gradtape.gradients.define import formulas
from gradtape.tape import ForwardOperation, Tensor, default_registry, no_grad
from gradtape.tape.engine.in_place import AFTER
from gradtape.tape.masks import plain
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record


@default_registry.register("Recompute")
def _recompute(operation: ForwardOperation) -> GradientFunction:
    wanted = wanted_inputs(operation)

    def gradient(*upstream: Tensor) -> list[Tensor | None]:
        seeds = used(upstream)
        # Left alone, XLA would notice that it has run the function before, or run it again too
        # early, or leave the weights' gradients for last. Each would keep every intermediate.
        inputs = _once_ready(seeds, operation.inputs)
        gradients = pull_back(operation.attachment, inputs, wanted, seeds)
        return spread(operation, wanted, _once_ready(gradients, gradients))

    return gradient


def _once_ready(earlier: Sequence[Tensor | None], values: Sequence[Any]) -> list[Any]:
    """Return the values, as of a moment when all of `earlier` have been computed."""
    with no_grad():
        moment = record(AFTER, True, *[plain(x) for x in earlier if x is not None])
    return [x if x is None or not x.shape else record(AFTER, x, moment) for x in values]


formulas("After", lambda g, *values: g)
masks.preserves_zeros("After")
