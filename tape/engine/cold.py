"""The cold tier: run a program op by op, with nothing to pay up front."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gradtape.tape.engine import backend
from gradtape.tape.engine.op import Kernel, Op
from gradtape.tape.engine.program import Instruction, Program, Schedule
from gradtape.tape.engine.spec import Array


def load(array: Array) -> Array:
    """Return a stored array in the form that cold kernels take."""
    return np.asarray(array) if backend.on_cpu() else array


def run(
    instructions: Iterable[Instruction],
    last_reads: Mapping[Instruction, set[int]],
    slots: list[Any],
) -> None:
    """Fill in `slots`, which holds the inputs, dropping large values after their last use."""
    for instruction in instructions:
        kernel, operands, results = instruction.kernel, instruction.operands, instruction.results
        # Spelling out the usual counts of operands makes the loop twice as fast.
        if len(operands) == 2:
            value = kernel.run(slots[operands[0]], slots[operands[1]])
        elif len(operands) == 1:
            value = kernel.run(slots[operands[0]])
        else:
            value = kernel.run(*map(slots.__getitem__, operands))
        if kernel.multiple:
            slots[results.start : results.stop] = value
        else:
            slots[results.start] = value
        if kernel.reads_much:
            for slot in last_reads[instruction]:
                slots[slot] = None


class Call(Kernel):
    """One kernel that stands for a whole program. Compiling inlines it.

    Its operands must have the program's specs exactly, or be scalars.
    """

    op = Op("Call", "")
    multiple = reads_much = True
    body: Program

    def __init__(self, program: Program, op: Op = op) -> None:
        self.op, self.body = op, program
        self.weight = program.weight
        self.inputs = self.operands = program.input_specs
        self.outputs = tuple([program.specs[slot] for slot in program.outputs])
        kernels = [instruction.kernel for instruction in program.instructions]
        self.cost = sum([kernel.cost for kernel in kernels])
        self.heavy = any(kernel.heavy for kernel in kernels)
        self.verified = any(kernel.verified for kernel in kernels)

    @cached_property
    def _schedule(self) -> Schedule:
        return Schedule(self.body.instructions, self.body.outputs)

    def run(self, *inputs: Array) -> list[Array]:
        slots: list[Any] = [None] * len(self.body.specs)
        for slot, array in zip(self.body.inputs, inputs):
            slots[slot] = array
        run(self._schedule.instructions, self._schedule.last_reads, slots)
        return [slots[slot] for slot in self.body.outputs]
