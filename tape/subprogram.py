"""Sub-programs: run some Python once on stand-ins, then record all that it did as a single op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradtape.tape.engine import cold
from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.program import Builder, constant, picker, schedule
from gradtape.tape.engine.spec import Spec
from gradtape.tape.engine.trace import Trace, Value, steps_in, thread
from gradtape.tape.record import record, record_many
from gradtape.tape.recording import as_tensor
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor


class Subprogram:
    """The ops that a function records for arguments of given specs."""

    def __init__(
        self, name: str, function: Callable[..., Sequence[Any]], specs: Sequence[Spec]
    ) -> None:
        """Trace `function`. Errors say that it was `name` that was tracing."""
        outer, trace, parameters = thread.trace, Trace(name), Trace(name)
        trace.around = [parameters, outer, *outer.around]
        stand_ins = [_stand_in(parameters, index, spec) for index, spec in enumerate(specs)]
        try:
            thread.trace = trace
            results = function(*stand_ins)
            # Through an op, so that each result has a slot, even one that is just an argument.
            outputs = [result._slot for result in ops.identity_n(results)]
        finally:
            thread.trace = outer
        log = trace.log
        trace.log = []  # its tensors point back at it, and only the cycle collector would notice

        steps = steps_in(log)
        if outputs:
            outputs = list(steps.pop().operands)
        needed = schedule(steps, outputs)
        read = {slot for _, last_reads in needed for slot in last_reads}.union(outputs)
        loads = {slot: spec for step in steps_in(log) for slot, spec in step.loads if slot in read}
        tensors = [slot for slot in loads if isinstance(log[slot], Value)]
        used = [slot for slot in tensors if log[slot]._source is parameters]
        captured = [slot for slot in tensors if log[slot]._source is not parameters]

        builder = Builder(loads[slot] for slot in used + captured)
        slots = {slot: position for position, slot in enumerate(used + captured)}
        for slot, spec in loads.items():
            if slot not in slots:
                (slots[slot],) = builder.add(constant(log[slot], spec))
        builder.copy((step for step, _ in needed), slots)

        self.program = builder.finish(slots[slot] for slot in outputs)
        self.op = cold.call(self.program)
        self.used = [log[slot]._slot for slot in used]
        """The arguments that the results depend on, in the order that the program takes them."""
        self.captured = [log[slot] for slot in captured]
        """The tensors that the function did not get as arguments. They follow those."""
        self._pick_used = picker(self.used)

    def __call__(self, arguments: Sequence[Any]) -> list[Tensor]:
        """Record the function's ops for these arguments, and return its results."""
        operands = [*self._pick_used(arguments), *self.captured]
        if not thread.trace.readers:
            return record_many(self.op, *operands)
        # A tape that is recording has to see the individual ops.
        return self.program.apply(list(map(as_tensor, operands, self.program.inputs)), _replay)


def _stand_in(parameters: Trace, index: int, spec: Spec) -> Tensor:
    tensor = Tensor()
    tensor._source, tensor._slot, tensor._spec = parameters, index, spec
    return tensor


def _replay(kernel: Kernel, *operands: Tensor) -> list[Tensor]:
    return record_many(kernel.op, *operands) if kernel.multiple else [record(kernel.op, *operands)]
