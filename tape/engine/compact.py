"""Results that stay compact until somebody reads them.

The gradient of a large table is zero in all but a few rows. A training loop usually still has a
name for it when the step runs, and writing it out would take a hundred times as long as the step.
So the program gives the rows and their indices instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gradtape.tape.engine.cold import Call
from gradtape.tape.engine.program import Builder, Instruction, Program
from gradtape.tape.engine.trace import Value

_FEWEST_BYTES = 1 << 18
_LEAST_SAVING = 8


@dataclass(frozen=True)
class Compact:
    """Stands in for the array of a value: some small values, and the program that expands them."""

    expand: Call
    parts: Sequence[Value]


class Compaction:
    """A program, changed to give its large, sparse outputs in parts."""

    def __init__(self, program: Program, wanted: bool = True) -> None:
        makers = {slot: i for i in program.instructions for slot in i.results}
        outputs = list(program.outputs)
        self.expansions: dict[int, tuple[Call, list[int]]] = {}
        """For each such output's position: how to expand it, and the positions of its parts."""
        for position, slot in enumerate(program.outputs if wanted else ()):
            found = _expansion(program, makers, slot)
            if found is not None:
                expand, (outputs[position], *others) = found
                extra = range(len(outputs), len(outputs) + len(others))
                self.expansions[position] = expand, [position, *extra]
                outputs += others
        self.program = replace(program, outputs=tuple(outputs))

    def receivers(self, values: Sequence[Value]) -> tuple[list[Value], dict[int, Compact]]:
        """Return the values that take the new outputs, and what the compact ones are to hold."""
        receivers = [*values, *(Value() for _ in self.program.outputs[len(values) :])]
        compacts = {}
        for position, (expand, positions) in self.expansions.items():
            receivers[position] = Value()
            compacts[position] = Compact(expand, [receivers[p] for p in positions])
        return receivers, compacts


def _expansion(
    program: Program, makers: dict[int, Instruction], output: int
) -> tuple[Call, list[int]] | None:
    """If an output is made only from what `sparse` ops spread out, return that last stretch."""
    size = program.specs[output].nbytes
    if size < _FEWEST_BYTES:
        return None
    todo, stretch = [output], {}
    parts: dict[int, None] = {}
    while todo:
        instruction = makers.get(todo.pop())
        if instruction is None or not instruction.operands or instruction.kernel.verified:
            return None
        if instruction.results.start not in stretch:
            stretch[instruction.results.start] = instruction
            if instruction.kernel.op.sparse:
                parts.update(dict.fromkeys(instruction.operands))
            else:
                todo += instruction.operands
    if _LEAST_SAVING * sum(program.specs[slot].nbytes for slot in parts) > size:
        return None
    builder = Builder(program.specs[slot] for slot in parts)
    slots = dict(zip(parts, builder.inputs))
    builder.copy([stretch[start] for start in sorted(stretch)], slots)
    return Call(builder.finish([slots[output]])), list(parts)
