"""Sub-programs: run some Python once on stand-ins, then record all that it did as a single op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradtape.tape.engine.cold import Call
from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.program import Builder, Program, Schedule, constant, picker
from gradtape.tape.engine.spec import Spec
from gradtape.tape.engine.trace import Trace, Value, steps_in, thread
from gradtape.tape.record import record_all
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
            # Through an op, so that each result has a slot, even one that is just an argument.
            returned = ops.identity_n(function(*stand_ins))
        finally:
            thread.trace = outer
        log = trace.log
        trace.log = []  # its tensors point back at it, and only the cycle collector would notice

        steps = steps_in(log)
        loads = {slot: spec for step in steps for slot, spec in step.loads}
        outputs = steps.pop().operands if returned else ()
        schedule = Schedule(steps, outputs)
        read = schedule.needed
        tensors = [slot for slot in loads if slot in read and isinstance(log[slot], Value)]
        used = [slot for slot in tensors if log[slot]._source is parameters]
        used.sort(key=lambda slot: log[slot]._slot)
        captured = [slot for slot in tensors if log[slot]._source is not parameters]

        builder = Builder(loads[slot] for slot in used + captured)
        slots = {slot: position for position, slot in enumerate(used + captured)}
        for slot, spec in loads.items():
            if slot in read and slot not in slots:
                (slots[slot],) = builder.add(constant(log[slot], spec))
        builder.copy(schedule.instructions, slots)

        self.program = builder.finish(slots[slot] for slot in outputs)
        self.used = [log[slot]._slot for slot in used]
        """The arguments that the results depend on. They are the program's first inputs."""
        self.captured = [log[slot] for slot in captured]
        """The tensors that the function did not get as arguments. They are the other inputs."""
        self._call = Call(self.program)
        self._pick_used = picker(self.used)

    def frozen(self) -> Program:
        """Return the program with the values of the captured tensors built in."""
        if not self.captured:
            return self.program
        builder = Builder(self.program.input_specs[: len(self.used)])
        constants = [builder.add(constant(x._read(), x._spec))[0] for x in self.captured]
        return builder.finish(builder.inline(self.program, [*range(len(self.used)), *constants]))

    def __call__(self, arguments: Sequence[Any]) -> list[Tensor]:
        """Record the function's ops for these arguments, and return its results."""
        return call(self._call, (*self._pick_used(arguments), *self.captured))


def call(kernel: Call, operands: Sequence[Any]) -> list[Tensor]:
    """Record a program: as one op, or op by op if a tape is recording and has to see them."""
    if thread.trace.readers:
        return kernel.body.apply(list(map(as_tensor, operands, kernel.inputs)), _replay)
    results: list[Tensor] = record_all(kernel, operands)
    return results


def _stand_in(parameters: Trace, index: int, spec: Spec) -> Tensor:
    tensor = Tensor()
    tensor._source, tensor._slot, tensor._spec = parameters, index, spec
    return tensor


def _replay(kernel: Kernel, *operands: Tensor) -> list[Tensor]:
    results = record_all(kernel, operands)
    return results if kernel.multiple else [results]
