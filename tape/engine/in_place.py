"""Order a program so that XLA can update donated buffers in place.

The backward pass reads a weight once more after that weight's own gradient is known. Nothing says
that this read comes before the update, so XLA would copy the weight to be safe.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine.op import Op
from gradtape.tape.engine.program import Builder, Program
from gradtape.tape.engine.spec import Array

_BYTES_WORTH_SPARING = 16 << 10


def _after(xp: Any, x: Array, *earlier: Array) -> Array:
    """Return `x`, in a way that XLA believes to depend on the other operands.

    A barrier alone would not do: on the CPU, XLA removes those before it orders a program.
    """
    if xp is np:
        return x
    always, *earlier_values = jax.lax.optimization_barrier((np.True_, *earlier))
    for value in earlier_values:
        always |= (value.ravel()[:1] == 0).any()
    return xp.where(always, x, xp.zeros_like(x))


AFTER = Op("After", _after, lambda x, *earlier: x)
"""Passes its first operand on, once the others are ready."""


def updates_last(program: Program, pairs: Sequence[tuple[int, int]]) -> Program:
    """Make each successor wait for what reads the input that it replaces. Both go by position."""
    large = (program.inputs[position] for position, _ in pairs)
    owners = {s: s for s in large if program.specs[s].nbytes >= _BYTES_WORTH_SPARING}
    readers: dict[int, list[int]] = {slot: [] for slot in owners}
    # For each slot, the readers that it already waits for, as bits numbered by their results.
    waits = dict.fromkeys(program.inputs, 0)
    for instruction in program.instructions:
        first, bits = instruction.results.start, 0
        for slot in instruction.operands:
            bits |= waits[slot]
            if slot in owners and instruction.kernel.op.opaque:
                readers[owners[slot]].append(first)
                bits |= 1 << first
            elif slot in owners and len(instruction.operands) == 1:  # such as a transpose
                owners[first] = owners[slot]
        waits.update(dict.fromkeys(instruction.results, bits))

    builder = Builder(program.input_specs)
    slots = dict(zip(program.inputs, builder.inputs))
    builder.copy(program.instructions, slots)
    outputs = [slots[slot] for slot in program.outputs]
    for position, output in pairs:
        own = readers.get(program.inputs[position], [])
        late = [slots[slot] for slot in own if not waits[program.outputs[output]] >> slot & 1]
        if late:
            (outputs[output],) = builder.add(AFTER, outputs[output], *late)
    return builder.finish(outputs)
