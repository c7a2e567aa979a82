"""The cold tier: run a program op by op, with nothing to pay up front."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.tape.engine import backend
from gradtape.tape.engine.op import Op
from gradtape.tape.engine.program import Program, Schedule, schedule
from gradtape.tape.engine.spec import Array


def load(array: Array) -> Array:
    """Return a stored array in the form that cold kernels take."""
    return np.asarray(array) if backend.on_cpu() else array


def run(steps: Schedule, slots: list[Any]) -> None:
    """Fill in `slots`, which holds the inputs, dropping each value after its last use."""
    read = slots.__getitem__
    for instruction, last_reads in steps:
        kernel = instruction.kernel
        results = instruction.results
        if kernel.multiple:
            slots[results.start : results.stop] = kernel.run(*map(read, instruction.operands))
        else:
            slots[results.start] = kernel.run(*map(read, instruction.operands))
        for slot in last_reads:
            slots[slot] = None


def call(program: Program) -> Op:
    """Return one op that stands for a whole program. Compiling inlines it."""
    steps = schedule(program.instructions, program.outputs)
    spare = [None] * (len(program.specs) - program.input_count)
    outputs = tuple(program.specs[slot] for slot in program.outputs)
    dtypes = [spec.dtype for spec in program.inputs]

    def compute(xp: Any, *inputs: Array) -> list[Array]:
        slots = [*inputs, *spare]
        run(steps, slots)
        return [slots[slot] for slot in program.outputs]

    return Op("Call", compute, lambda *_: outputs, lambda *_: dtypes, body=program)
