"""Sub-programs: record all that a traced function did as a single op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gradtape.tape.engine.cold import Call
from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.program import Builder, Program, Schedule, constant, picker
from gradtape.tape.engine.trace import thread
from gradtape.tape.record import record, record_all
from gradtape.tape.recording import as_tensor
from gradtape.tape.tensor import Operand, Tensor
from gradtape.tape.tracing import Tracing


class Subprogram:
    """A traced function, trimmed to be called often: its numbers are built in as constants."""

    def __init__(self, tracing: Tracing, has_shortcut: bool = False) -> None:
        script = tracing.script
        schedule = Schedule(script.steps, script.outputs)
        count = len(script.inputs) - len(tracing.captured)
        others = {
            slot: x
            for slot, x in zip(script.inputs[count:], tracing.captured)
            if slot in schedule.needed
        }
        self.used = [index for index in range(count) if script.inputs[index] in schedule.needed]
        """The arguments that the results depend on. They are the program's first inputs."""
        captured = {slot: x for slot, x in others.items() if isinstance(x, Operand)}
        self.captured = list(captured.values())
        """The tensors and variables that it did not get as arguments. They are the other inputs."""

        inputs = [*(script.inputs[index] for index in self.used), *captured]
        builder = Builder(script.specs[slot] for slot in inputs)
        slots = dict(zip(inputs, builder.inputs))
        for slot, x in others.items():
            if slot not in captured:
                (slots[slot],) = builder.add(constant(x, script.specs[slot]))
        builder.copy(schedule.instructions, slots)
        self.program = builder.finish(slots[slot] for slot in script.outputs)
        self._call = Call(self.program)
        self._call.has_shortcut = has_shortcut
        self._pick_used = picker(self.used)

    def frozen(self) -> Program:
        """Return the program with the values of the captured tensors built in."""
        if not self.captured:
            return self.program
        builder = Builder(self.program.input_specs[: len(self.used)])
        constants = [builder.add(constant(x._read(), x._spec))[0] for x in self.captured]
        return builder.finish(builder.inline(self.program, [*range(len(self.used)), *constants]))

    def __call__(self, arguments: Sequence[Any]) -> list[Tensor]:
        """Record the function's ops for these arguments, and return its outputs."""
        return call(self._call, self.operands(arguments))

    def operands(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        return *self._pick_used(arguments), *self.captured


def call(kernel: Call, operands: Sequence[Any]) -> list[Tensor]:
    """Record a program: as one op, or op by op if a tape is recording and has to see them."""
    if thread.trace.readers:
        return list(map(as_tensor, kernel.body.apply(operands, record_kernel), kernel.outputs))
    results: list[Tensor] = record_all(kernel, operands)
    return results


def record_kernel(kernel: Kernel, *operands: Any) -> Sequence[Tensor]:
    """Record a kernel again, on other operands, and return all of its results."""
    if isinstance(kernel, Call) and kernel.op is Call.op:
        return call(kernel, operands)
    results: Any = record(kernel, *operands)
    return results if kernel.multiple else [results]
