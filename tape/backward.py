"""The backward pass: apply each recorded op's gradient function, from the last op to the first.

Gradient functions are written in ordinary ops, so this computes nothing. It records more ops,
which is why the result can be differentiated again. `step_back` is the whole algorithm.
`rules.py` and `memo.py` do the same for built-in ops without calling their functions again.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from gradtape.tape import masks
from gradtape.tape.define_op import UserKernel
from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.spec import Spec, broadcasts_to
from gradtape.tape.operation import ForwardOperation
from gradtape.tape.recording import Recording
from gradtape.tape.registry import GradientRegistry
from gradtape.tape.sections import Entry, descendants
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor

Adjoints: TypeAlias = dict[int, Tensor]
"""The gradient that has reached each place so far."""


class Route:
    """The part of a tape that lies between some sources and some targets."""

    def __init__(
        self, entries: list[Entry], targets: Iterable[int], sources: Iterable[int], nested: bool
    ) -> None:
        self.sources = set(sources)
        self.wanted = descendants(entries, self.sources)
        """The places whose gradients lead to a source."""
        self.entries: list[Entry] = []
        """The entries whose gradient functions may have to run, last first."""
        self.inner: set[int] = set()
        """The places that they produce: a gradient that reaches one goes further."""
        reached = self.wanted.intersection(targets)
        for entry in reversed(entries):
            _, inputs, outputs = entry
            if not (reached.isdisjoint(outputs) or self.wanted.isdisjoint(inputs)):
                reached.update(inputs)
                self.inner.update(outputs)
                self.entries.append(entry)
        self.heavy = any(kernel.heavy for kernel, _, _ in self.entries)
        self.masked = self.inner | self.sources if nested else self.inner
        """Where masks are kept: at the sources too, if another backward pass goes on from them."""


def step_back(
    entry: Entry, route: Route, recording: Recording, adjoints: Adjoints, registry: GradientRegistry
) -> None:
    """Move the adjoints of an entry's outputs to its inputs."""
    kernel, inputs, outputs = entry
    upstream = [adjoints.get(p) if p in route.sources else adjoints.pop(p, None) for p in outputs]
    if any(gradient is not None for gradient in upstream):
        operation = recording.operation(entry, route.wanted)
        with registry:  # for any tape that the gradient function opens
            gradients = input_gradients(kernel, operation, upstream, registry)
        for place, gradient in zip(inputs, gradients):
            if gradient is not None:
                accumulate(adjoints, place, gradient)


def input_gradients(
    kernel: Kernel,
    operation: ForwardOperation,
    upstream: Sequence[Tensor | None],
    registry: GradientRegistry,
) -> list[Tensor | None]:
    """Call an operation's gradient function, and fit what it returns to the inputs."""
    if isinstance(kernel.op.compute, UserKernel) and kernel.op.compute.replaced:
        raise RuntimeError(
            f"op {operation.op_name!r} was defined again after this tape recorded it, so its "
            "gradient may belong to another kernel; record the tape again"
        )
    gradients = registry.lookup(operation)(
        *[masks.dead(y) if g is None else g for g, y in zip(upstream, operation.outputs)]
    )
    if not registry.is_pure(operation.op_name):
        gradients = _checked(operation, gradients)
    skipped = set(operation.skip_input_indices)
    return [
        None if gradient is None or index in skipped else fit(gradient, spec)
        for index, (gradient, spec) in enumerate(zip(gradients, kernel.operands, strict=True))
    ]


def accumulate(adjoints: Adjoints, place: int, gradient: Tensor) -> None:
    adjoints[place] = ops.add(adjoints[place], gradient) if place in adjoints else gradient


def fit(gradient: Tensor, spec: Spec) -> Tensor:
    """Undo the broadcasting and the promotion of an input, so that no rule has to."""
    if gradient._spec is spec:
        return gradient
    if gradient.shape != spec.shape:
        extra = gradient.ndim - spec.ndim
        stretched = [extra + i for i, n in enumerate(spec.shape) if n != gradient.shape[extra + i]]
        gradient = ops.reshape(ops.sum(gradient, (*range(extra), *stretched)), spec.shape)
    return ops.astype(gradient, spec.dtype)


def _checked(operation: ForwardOperation, gradients: Any) -> list[Tensor | None]:
    """Check the count and the shapes of what a user's gradient function returned."""
    name, inputs = operation.op_name, operation.inputs
    if not isinstance(gradients, list | tuple):
        gradients = [gradients]
    if len(gradients) != len(inputs):
        raise ValueError(
            f"the gradient function of {name!r} returned {len(gradients)} gradient(s) for "
            f"{len(inputs)} input(s); return one entry per input, with None for no gradient"
        )
    checked = [None if gradient is None else ops.asarray(gradient) for gradient in gradients]
    for index, (x, gradient) in enumerate(zip(inputs, checked)):
        if gradient is None or index in operation.skip_input_indices or gradient.shape == x.shape:
            continue
        of_an_output = any(gradient.shape == y.shape for y in operation.outputs)
        if not (of_an_output and broadcasts_to(x.shape, gradient.shape)):
            raise ValueError(
                f"the gradient function of {name!r} returned shape {gradient.shape} for input "
                f"{index}, which has shape {x.shape}; return a gradient of the input's shape"
            )
    return checked
