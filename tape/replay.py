"""Record a traced function again, op by op, so that a tape can differentiate it.

A program of kernels is not enough for that. The function may have paused recording, or brought
gradient functions of its own, which close over the stand-ins that it was traced with.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

from gradtape.tape.engine.trace import Trace, thread
from gradtape.tape.masks import flatten, unflatten
from gradtape.tape.operation import ForwardOperation, GradientFunction
from gradtape.tape.recording import as_tensor
from gradtape.tape.scopes import no_grad
from gradtape.tape.subprogram import record_kernel
from gradtape.tape.tensor import Tensor
from gradtape.tape.tracing import Tracing
from gradtape.tape.variable import Variable, assign_together, refuse_tracked, version


@dataclass(frozen=True)
class Binding:
    """What the tensors of a tracing stood for, in one replay."""

    tracing: Tracing
    values: dict[int, Any]

    def resolve(self, x: Any) -> Any:
        if type(x) is not Tensor:
            return x
        if x._source is self.tracing.trace:
            return self.values[x._slot]
        pairs = zip(self.tracing.script.inputs, self.tracing.loaded)
        return next((self.values[slot] for slot, own in pairs if own is x), x)


@dataclass(frozen=True)
class Attachment:
    """What an op's gradient needs to know about one call of it, beyond its operands."""

    bindings: tuple[Binding, ...]
    """One for each replay that the call has been through, since it was traced."""

    def rebound(self, *bindings: Binding) -> Self:
        return replace(self, bindings=self.bindings + bindings)


def attach(results: list[Tensor], attachment: Attachment) -> None:
    """Keep an attachment with the op that was just recorded."""
    trace = thread.trace
    for recording in trace.readers:
        recording.attach(results, attachment)
    if trace.observer:
        trace.observer.attached(results, attachment)
    if trace.tracing and results:
        trace.attached[results[0]._slot] = attachment


@dataclass(frozen=True)
class Body(Attachment):
    """A traced function, as the ops that run one have it."""

    tracing: Tracing

    def replay(self, operands: Sequence[Any]) -> list[Tensor]:
        """Record the function on its inputs, and return its outputs."""
        script, traced = self.tracing.script, self.tracing.trace
        values = dict(zip(script.inputs, operands))
        bindings = Binding(self.tracing, values), *self.bindings

        def run(steps: Any) -> None:
            observer = thread.trace.observer
            for step in observer.replaying(traced, steps) if observer else steps:
                results = record_kernel(step.kernel, *map(values.__getitem__, step.operands))
                values.update(zip(step.results, results))
                if step.results.start in traced.attached:
                    attach(list(results), traced.attached[step.results.start].rebound(*bindings))

        for paused, steps in groupby(script.steps, lambda s: s.results.start in traced.paused):
            if paused:
                with no_grad():
                    run(steps)
            else:
                run(steps)
        return [as_tensor(values[slot], script.specs.get(slot)) for slot in script.outputs]


@dataclass(frozen=True)
class Closure(Attachment):
    """A gradient-function factory that a user's function brought along."""

    factory: Callable[[ForwardOperation], GradientFunction]

    def gradient_function(self, operation: ForwardOperation) -> GradientFunction:
        function = self.factory(operation)
        if not self.bindings:
            return function

        # What it closes over are stand-ins. So trace it too, and swap them in what it captures.
        def on_real_tensors(*upstream: Tensor) -> Sequence[Any]:
            parts, forms = flatten(upstream)
            returned: list[int] = []

            def flat(*stand_ins: Tensor) -> list[Tensor]:
                results, returned[:] = flatten(function(*unflatten(stand_ins, forms)))
                return results

            around: list[Trace] = [t for b in self.bindings for t in b.tracing.traces]
            tracing = Tracing("a transform", flat, [x._spec for x in parts], around)
            captured = tracing.captured
            for binding in self.bindings:
                captured = list(map(binding.resolve, captured))
            outputs = Body(self.bindings, tracing).replay([*parts, *captured])
            return unflatten(write_back("custom_gradient", tracing, outputs), returned)

        return on_real_tensors


def write_back(name: str, tracing: Tracing, outputs: Sequence[Tensor]) -> list[Tensor]:
    """Assign the variables that a traced function assigned, and return its own results."""
    variables: list[Variable] = list(tracing.written)
    if variables:
        values = outputs[tracing.result_count :]
        for variable, value in zip(variables, values):
            refuse_tracked(name, variable, value)
        assign_together(variables, lambda: [version(x, x.dtype) for x in values], tracing.ends_step)
    return list(outputs[: tracing.result_count])
