"""The backward pass: apply each recorded op's gradient function, from the last op to the first.

Gradient functions are written in ordinary ops, so this computes nothing. It records more ops,
which is why the result can be differentiated again. `memo.py` skips it for a tape seen before.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from gradtape.tape import masks
from gradtape.tape.define_op import UserKernel
from gradtape.tape.engine.op import Op
from gradtape.tape.engine.spec import Shape, Spec
from gradtape.tape.operation import ForwardOperation, GradientFunction
from gradtape.tape.recording import Entry, descendants, operation_of
from gradtape.tape.registry import GradientRegistry, PureFactory
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor

Adjoints: TypeAlias = dict[int, Tensor]
"""The gradient that has reached each place so far."""


class Route:
    """The part of a tape that lies between some sources and some targets."""

    def __init__(self, entries: list[Entry], targets: Iterable[int], sources: Iterable[int]):
        self.sources = set(sources)
        self.wanted = descendants(entries, self.sources)
        """The places whose gradients lead to a source."""
        self.entries: list[Entry] = []
        """The entries whose gradient functions may have to run, last first."""
        self.inner: set[int] = set()
        """The places that they produce."""
        reached = self.wanted.intersection(targets)
        for entry in reversed(entries):
            if not (reached.isdisjoint(entry.outputs) or self.wanted.isdisjoint(entry.inputs)):
                reached.update(entry.inputs)
                self.inner.update(entry.outputs)
                self.entries.append(entry)

    def propagate(
        self,
        entries: Sequence[Entry],
        values: Any,
        adjoints: Adjoints,
        registry: GradientRegistry,
        custom_gradients: Mapping[int, GradientFunction],
    ) -> None:
        """Move the adjoints back through some of the route's entries."""
        for entry in entries:
            upstream = [
                adjoints.get(place) if place in self.sources else adjoints.pop(place, None)
                for place in entry.outputs
            ]
            if all(gradient is None for gradient in upstream):
                continue
            pure = type(registry.factories.get(entry.kernel.op.name)) is PureFactory
            if not pure:
                _require_current(entry.kernel.op)
            operation = operation_of(entry, values, self.wanted)
            operation.custom_gradient = custom_gradients.get(entry.outputs.start)
            gradients = registry.lookup(operation)(
                *[masks.dead(y) if g is None else g for g, y in zip(upstream, operation.outputs)]
            )
            if not pure:
                gradients = _checked(operation, gradients)
            for place, spec, gradient in zip(entry.inputs, entry.kernel.operands, gradients):
                if gradient is not None and place in self.wanted:
                    if place not in self.inner:  # it goes no further, so its mask is of no use
                        gradient = masks.plain(gradient)
                    accumulate(adjoints, place, fit(gradient, spec))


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
    if spec.kind != "c" and gradient._spec.kind == "c":
        gradient = ops.real(gradient)
    return ops.astype(gradient, spec.dtype)


def _require_current(op: Op) -> None:
    if isinstance(op.compute, UserKernel) and op.compute.replaced:
        raise RuntimeError(
            f"op {op.name!r} was defined again after this tape recorded it, so its gradient may "
            "belong to another kernel; record the tape again"
        )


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
        if not (of_an_output and _broadcasts(x.shape, gradient.shape)):
            raise ValueError(
                f"the gradient function of {name!r} returned shape {gradient.shape} for input "
                f"{index}, which has shape {x.shape}; return a gradient of the input's shape"
            )
    return checked


def _broadcasts(small: Shape, large: Shape) -> bool:
    return len(small) <= len(large) and all(a in (1, b) for a, b in zip(small[::-1], large[::-1]))
