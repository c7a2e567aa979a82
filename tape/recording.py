"""What a tape holds, and how it gets it from the trace.

Every op already goes into the thread's trace, so a tape does nothing per op. It remembers where in
the trace it started, and *catches up* when it is paused, asked something, or about to lose the
log to a flush. Catching up keeps the ops that have a tracked input. Which ops those are depends
only on structure (see `sections.py`), so the answer is memoised, and a repeated step costs two
look-ups and a copy. The values that it keeps are numbered, and such a number is a *place*.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from gradtape.tape.attrs import AttrBuilder
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.trace import Trace, thread
from gradtape.tape.operation import ForwardOperation
from gradtape.tape.scopes import current_task, refuse_interleaving
from gradtape.tape.sections import ADOPTED, Entry, Section, Window
from gradtape.tape.tensor import Operand, Tensor, wrap
from gradtape.tape.variable import Variable

_windows: Cache[Window] = Cache(budget=65_536)
_sections: Cache[Section] = Cache(budget=65_536)


class Recording:
    """The ops that were applied to tracked tensors, and the tensors that they involve."""

    def __init__(self, watch_accessed_variables: bool) -> None:
        self.watch_accessed_variables = watch_accessed_variables
        self.escaped = False
        """True once a tracked value has been taken out with `.numpy()` or the like."""
        self.consumed = False
        """True once it has given its only gradient. It then records no more."""
        self.task: object = None
        self.trace: Trace | None = None
        """The trace that it follows, between `open` and `close`."""
        self._cursor = (0, 0)  # the trace's epoch, and the first slot not yet seen
        self.clear()

    def clear(self) -> None:
        """Forget everything, and let go of the tensors."""
        self.values: list[Any] = []
        """The tensor, or the Python scalar, at each place."""
        self.places: dict[int, int] = {}
        """The place of each tracked tensor, by `id`. `values` keeps those ids from being reused."""
        self.variables: dict[Variable, list[int]] = {}
        """For each watched variable, the places of the values that it had when it was used."""
        self.attachments: dict[int, Any] = {}
        """What came with an op for its gradient (see `replay.py`), by its first output's place."""
        self.sections: list[tuple[Section, str]] = []
        """Each with its name scope. The last one identifies the structure of the whole."""

    def open(self) -> None:
        trace = thread.trace
        self.task = current_task()
        if trace.readers:
            refuse_interleaving(trace, self.task)
        self.trace = trace
        trace.depth += 1
        self.resume()

    def close(self) -> None:
        try:
            self.catch_up()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Stop following the trace. Ctrl-C cannot leave this half done, and it can be repeated."""
        trace = self.trace
        if trace is not None:
            self.trace = None
            trace.depth -= 1
            trace.step_ended = True
            if self in trace.readers:
                trace.readers.remove(self)

    @property
    def running(self) -> bool:
        return self.trace is not None and self in self.trace.readers

    def resume(self) -> None:
        if self.trace is not None and not (self.consumed or self.running):
            self._cursor = self.trace.epoch, len(self.trace.log)
            self.trace.follow(self)

    def pause(self) -> None:
        if self.trace is not None and self.running:
            self.catch_up()
            self.trace.readers.remove(self)

    def catch_up(self) -> None:
        """Take in the ops that the trace has gained since the last call."""
        trace = self.trace
        if trace is None or self not in trace.readers:
            return
        log = trace.log
        start = self._cursor[1] if self._cursor[0] == trace.epoch else 1
        if start == len(log):
            return
        last = log[-1]
        window = _windows.get((start, last)) or _windows.put(
            (start, last), Window(log, start), len(log) - start, last.shared
        )
        wiring = [self._place(log[slot], trace.cells.get(slot)) for slot in window.externals]
        previous = self.sections[-1][0] if self.sections else None
        key = (previous, len(self.values), window, *wiring)
        section = _sections.get(key)
        if section is None:
            section = Section(window.steps, dict(zip(window.externals, wiring)), len(self.values))
            section.shared = last.shared and (previous is None or previous.shared)
            _sections.put(key, section, len(log) - start, section.shared)
        if section.entries:
            self.values += section.pick_kept(log)
            self.places.update(zip(map(id, section.pick_tracked(self.values)), section.tracked))
            for slot, place in section.adopted:
                if slot in trace.cells:
                    self.variables.setdefault(trace.cells[slot], []).append(place)
            self.sections.append((section, trace.scope))
        self._cursor = trace.epoch, len(log)

    def _place(self, tensor: Tensor, variable: Variable | None) -> int | None:
        place = self.places.get(id(tensor))
        return ADOPTED if place is None and self.adopts(tensor, variable) else place

    def adopts(self, tensor: Tensor, variable: Variable | None) -> bool:
        """Say whether to start tracking a tensor, which may be a variable's value, on its use."""
        return (
            variable is not None
            and tensor._spec.inexact
            and (
                (variable.trainable and self.watch_accessed_variables) or variable in self.variables
            )
        )

    def tracks(self, x: Operand) -> bool:
        """Say whether an op on `x` would be recorded, if this recording is running."""
        self.catch_up()
        return self._place(x._tensor(), x if isinstance(x, Variable) else None) is not None

    def watch(self, x: Operand) -> None:
        """Track `x` from here on. The caller has caught up."""
        tensor = x._tensor()
        places = self.variables.setdefault(x, []) if isinstance(x, Variable) else []
        if tensor._spec.inexact and id(tensor) not in self.places:
            self.values.append(tensor)
            places.append(len(self.values) - 1)
            self.places[id(tensor)] = len(self.values) - 1

    def places_of(self, x: Operand) -> list[int]:
        """Return the places whose gradients add up to that of `x`."""
        if isinstance(x, Variable):
            return self.variables.get(x, [])
        place = self.places.get(id(x._tensor()))
        return [] if place is None else [place]

    def attach(self, outputs: list[Tensor], attachment: Any) -> None:
        """Keep an attachment with the op just recorded, if it is one that we keep."""
        self.catch_up()
        if any(id(output) in self.places for output in outputs):
            _, _, places = self.sections[-1][0].entries[-1]
            self.attachments[places.start] = attachment

    def entries(self) -> list[Entry]:
        return [entry for section, _ in self.sections for entry in section.entries]

    def operation(self, entry: Entry, wanted: set[int]) -> ForwardOperation:
        """Spell out an entry. `wanted` has the places that need a gradient."""
        kernel, inputs, outputs = entry
        return ForwardOperation(
            kernel.op.name,
            [as_tensor(self.values[place], spec) for place, spec in zip(inputs, kernel.operands)],
            self.values[outputs.start : outputs.stop],
            [index for index, place in enumerate(inputs) if place not in wanted],
            AttrBuilder.of_op(kernel.op.attrs),
            self.attachments.get(outputs.start),
        )

    def operations(self) -> list[ForwardOperation]:
        """Return the recorded ops as users see them."""
        self.catch_up()
        tracked = set(self.places.values())
        uses: Counter[str] = Counter()
        operations = []
        for section, scope in self.sections:
            for entry in section.entries:
                operation = self.operation(entry, tracked)
                name = scope + operation.op_name
                operation.name = f"{name}_{uses[name]}" if uses[name] else name
                uses[name] += 1
                operations.append(operation)
        return operations


def as_tensor(value: Any, spec: Any) -> Any:
    """Return a kept value as a tensor. A Python scalar gets the dtype that its op gave it."""
    if isinstance(value, Operand):
        return value
    with np.errstate(all="ignore"):
        return wrap(np.array(value, spec.dtype))
