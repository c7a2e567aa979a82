"""The gradient of a map is a map of the gradient."""

from __future__ import annotations

from gradtape.gradients.control.bodies import pull_back, spread, used, wanted_inputs
from gradtape.ops.control.mapping import map_rows
from gradtape.ops.control.scanning import row_spec
from gradtape.tape import ForwardOperation, Tensor, default_registry
from gradtape.tape.masks import flatten, unflatten
from gradtape.tape.operation import GradientFunction
from gradtape.tape.tracing import Tracing


@default_registry.register("Map")
def _map(operation: ForwardOperation) -> GradientFunction:
    attrs, body, wanted = operation.attrs, operation.attachment, wanted_inputs(operation)
    stacks, shared = operation.inputs[: attrs["stacked"]], operation.inputs[attrs["stacked"] :]
    outputs = len(body.tracing.script.outputs) // (1 + attrs["patched"])

    def gradient(*upstream: Tensor) -> list[Tensor | None]:
        # Every row of a sum has the sum's gradient, and of a stack its own row of the gradient.
        seeds = used(upstream[:outputs])
        of_sums = {index: seeds[index] for index in attrs["summed"]}
        parts, forms = flatten(None if i in of_sums else g for i, g in enumerate(seeds))
        returned: list[int] = []

        def one_row(*rows: Tensor) -> list[Tensor]:
            own = unflatten(rows[len(stacks) :], forms)
            given = [None] * (outputs * attrs["patched"])  # only the careful forms count
            given += [of_sums.get(index, g) for index, g in enumerate(own)]
            gradients = pull_back(body, [*rows[: len(stacks)], *shared], wanted, given)
            results, returned[:] = flatten(gradients)
            return results

        tracing = Tracing("vmap", one_row, [*map(row_spec, stacks), *map(row_spec, parts)])
        # What the rows share gets the sum of their gradients, and the union of their masks.
        owners = [index for index, form in zip(wanted, returned) for _ in range(form)]
        summed = [position for position, index in enumerate(owners) if index >= len(stacks)]
        results = map_rows(tracing, [*stacks, *parts], attrs["count"], summed)
        return spread(operation, wanted, unflatten(results, returned))

    return gradient
