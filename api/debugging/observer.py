"""The observer: while a thread has one, each op runs at its line and is shown to listeners.

Recording an op never looks for an observer. Instead the trace's cap is zero, so every op is
followed by a flush, and `flush` hands over to `Observer.flush`. The other hooks are in functions
that run once per step: the backward pass, an assignment, a read.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gradtape.debugging.notes import ByTensor, Note, entry_point, name_of, users_code, users_lines
from gradtape.tape import GradientRegistry, Tensor, Variable
from gradtape.tape.backward import Adjoints, Route, step_back
from gradtape.tape.engine import Array, Kernel, Spec, cold
from gradtape.tape.engine.flush import flush, read
from gradtape.tape.engine.modes import execution
from gradtape.tape.engine.trace import Step, Trace, thread
from gradtape.tape.recording import Recording
from gradtape.tape.replay import Attachment, Body
from gradtape.tape.sections import Entry
from gradtape.tape.tensor import Operand


@dataclass(frozen=True)
class Event:
    """An op that has just run."""

    kernel: Kernel
    note: Note
    operands: list[Any]
    """Tensors and Python numbers."""
    variables: list[Variable | None]
    """The variable that each operand was read from, if any."""
    results: list[Tensor]
    forward_inputs: list[tuple[Any, Spec]]
    """The operands of `note.forward`."""

    def arrays(self) -> list[Array]:
        """Return the operands as the kernel takes them."""
        return list(map(array_of, self.operands, self.kernel.operands))


class Listener:
    """What a debugging block implements."""

    def ran(self, event: Event) -> None:
        """An op has run."""

    def reached(self, tensor: Tensor, what: str) -> None:
        """A tensor is about to count for something, which `what` says."""


def array_of(operand: Any, spec: Spec) -> Array:
    """Return a computed tensor or a Python number in the form that kernels take."""
    return cold.load(read(operand)) if isinstance(operand, Tensor) else spec.dtype.type(operand)


class Observer:
    """Makes a note of each op of one thread, and tells the listeners."""

    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self.flushing = False
        self._outermost = users_code()
        self._notes: ByTensor[Note] = ByTensor()
        self._forward: Note | None = None  # the op whose gradient function is running
        self._forward_inputs: list[tuple[Any, Spec]] = []
        self._replayed: Note | None = None

    def flush(self, trace: Trace) -> None:
        """Run the one op that is pending. In a function that is being traced, only note it."""
        log = trace.log
        if len(log) == 1:
            return
        step = log[-1]
        kernel, results = step.kernel, [log[slot] for slot in step.results]
        name = entry_point() if kernel.op is cold.Call.op else name_of(kernel)
        note = self._replayed or Note(name, users_lines(self._outermost), self._forward)
        for result in results:
            self._notes.put(result, note)
        if trace.tracing:
            trace.notes[step.results.start] = note
            return
        operands = [log[slot] for slot in step.operands]
        variables = [trace.cells.get(slot) for slot in step.operands]
        mode = trace.mode
        try:
            self.flushing, trace.mode = True, "immediate"
            flush(trace)
        finally:
            self.flushing, trace.mode = False, mode
        inputs = [] if self._replayed else self._forward_inputs
        event = Event(kernel, note, operands, variables, results, inputs)
        for listener in self.listeners:
            listener.ran(event)

    def propagate(
        self, route: Route, recording: Recording, adjoints: Adjoints, registry: GradientRegistry
    ) -> None:
        """Take a backward pass op by op, so that what each records is put down to a forward op."""
        outer = self._forward, self._forward_inputs
        try:
            for entry in route.entries:
                self._forward, self._forward_inputs = self._recall(entry, recording)
                step_back(entry, route, recording, adjoints, registry)
        finally:
            self._forward, self._forward_inputs = outer

    def _recall(self, entry: Entry, recording: Recording) -> tuple[Note, list[tuple[Any, Spec]]]:
        kernel, inputs, outputs = entry
        note = self._notes.get(recording.values[outputs.start]) or Note(name_of(kernel), ())
        return note, [(recording.values[p], spec) for p, spec in zip(inputs, kernel.operands)]

    def replaying(self, traced: Trace, steps: Iterable[Step]) -> Iterator[Step]:
        """Yield the steps of a traced function. What is recorded for each gets that step's note."""
        try:
            for step in steps:
                self._replayed = traced.notes.get(step.results.start)
                yield step
        finally:
            self._replayed = None

    def attached(self, results: Sequence[Tensor], attachment: Attachment) -> None:
        note = self._notes.get(results[0]) if results else None
        if note and isinstance(attachment, Body):
            note.body = attachment.tracing

    def reading(self, x: Operand) -> None:
        self._reached(x, "a value that is read")

    def assigning(self, variables: Sequence[Variable], values: Sequence[Tensor]) -> None:
        for variable, value in zip(variables, values):
            self._reached(value, f"variable {variable.name!r}, which is left as it was")

    def differentiating(self, targets: Sequence[Operand]) -> None:
        if self._in_last_pass():
            for target in targets:
                self._reached(target, "the target of a gradient")

    def differentiated(self, sources: Sequence[Operand], gradients: Sequence[Any]) -> None:
        if self._in_last_pass():
            for index, (x, gradient) in enumerate(zip(sources, gradients)):
                if gradient is not None:
                    whose = f"variable {x.name!r}" if isinstance(x, Variable) else f"source {index}"
                    self._reached(gradient, f"the gradient of {whose}")

    def _in_last_pass(self) -> bool:
        """A gradient that is taken under a tape, or for another gradient, is an intermediate."""
        return not (thread.trace.readers or self._forward)

    def _reached(self, x: Operand, what: str) -> None:
        for listener in self.listeners:
            listener.reached(x._tensor(), what)


@contextmanager
def listening(name: str, listener: Listener) -> Iterator[None]:
    """Show this thread's ops to a listener, for a block. Errors start with `name`."""
    trace = thread.trace
    if trace.tracing and not trace.observer:
        raise RuntimeError(
            f"{name}: no op runs while {trace.tracing} traces a function, so there is nothing to "
            "watch here; put the block around the call of that function"
        )
    outer = trace.observer
    observer = outer or Observer()
    with execution("immediate"):
        observer.listeners.append(listener)
        try:
            trace.observer = observer
            yield
        finally:
            trace.observer = outer
            observer.listeners.remove(listener)
