"""The backward pass through one run of a traced function."""

from __future__ import annotations

from collections.abc import Sequence

from gradtape import ops
from gradtape.tape import ForwardOperation, Tensor, default_registry
from gradtape.tape.masks import is_dead
from gradtape.tape.memo import backward
from gradtape.tape.recording import Recording
from gradtape.tape.registry import entered_registry
from gradtape.tape.replay import Body


def wanted_inputs(operation: ForwardOperation) -> list[int]:
    skipped = set(operation.skip_input_indices)
    return [i for i, x in enumerate(operation.inputs) if i not in skipped and x._spec.inexact]


def used(upstream: Sequence[Tensor]) -> list[Tensor | None]:
    """Put None for the gradients of the outputs that nothing depends on."""
    return [None if is_dead(g) else g for g in upstream]


def pull_back(
    body: Body, inputs: Sequence[Tensor], wanted: Sequence[int], seeds: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """Return the gradients of the `wanted` inputs, masks and all, given those of the outputs."""
    inputs = list(inputs)
    recording = Recording(watch_accessed_variables=False)
    recording.open()
    try:
        for index in wanted:
            inputs[index] = ops.identity(inputs[index])  # one tensor may be several inputs
        recording.catch_up()
        for index in wanted:
            recording.watch(inputs[index])
        outputs = body.replay(inputs)
    finally:
        recording.close()
    registry, sources = entered_registry() or default_registry, [inputs[i] for i in wanted]
    return backward(recording, registry, outputs, seeds, sources, nested=True)


def spread(
    operation: ForwardOperation, wanted: Sequence[int], gradients: Sequence[Tensor | None]
) -> list[Tensor | None]:
    """Return a gradient or None for every input, given those of the `wanted` ones."""
    return list(map(dict(zip(wanted, gradients)).get, range(len(operation.inputs))))
