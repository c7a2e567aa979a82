"""Programs: straight-line lists of kernels, wired together by numbered slots."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine.op import Kernel, Op, kernel_for
from gradtape.tape.engine.spec import Array, Spec, spec_of


@dataclass(eq=False, slots=True)
class Instruction:
    """One kernel, the slots that it reads, and the consecutive slots that it fills."""

    kernel: Kernel
    operands: tuple[int, ...]
    results: range


@dataclass(frozen=True, eq=False)
class Program:
    """A function of arrays. Its inputs fill the first slots, and each slot is filled once."""

    specs: Sequence[Spec]
    """The spec of every slot."""
    input_count: int
    instructions: Sequence[Instruction]
    outputs: tuple[int, ...]

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return tuple(self.specs[: self.input_count])

    @property
    def size(self) -> int:
        """How many ops' worth of compilation it costs."""
        return sum(instruction.kernel.op.size for instruction in self.instructions)

    def key(self) -> Hashable:
        """Return what is equal for two programs only if they compute the same thing."""
        wiring = tuple((i.kernel, i.operands, i.results.start) for i in self.instructions)
        return self.inputs, wiring, self.outputs

    def apply(
        self, inputs: Sequence[Any], apply_kernel: Callable[..., Sequence[Any]] = Kernel.lower
    ) -> list[Any]:
        """Push values through the program: by default JAX tracers, to compile it."""
        values = dict(enumerate(inputs))
        for instruction in self.instructions:
            operands = [values[slot] for slot in instruction.operands]
            values.update(zip(instruction.results, apply_kernel(instruction.kernel, *operands)))
        return [values[slot] for slot in self.outputs]


class Builder:
    """Assembles a program, inlining calls and sharing equal constants."""

    def __init__(self, inputs: Iterable[Spec]) -> None:
        self.specs = list(inputs)
        self._input_count = len(self.specs)
        self._instructions: list[Instruction] = []
        self._constants: dict[Kernel, range] = {}

    def add(self, op: Op, *operands: int) -> Sequence[int]:
        """Append an op, and return the slots of its results."""
        return self.append(kernel_for(op, tuple(self.specs[slot] for slot in operands)), *operands)

    def append(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        """Append a kernel, and return the slots of its results."""
        if kernel.op.body is not None:
            return kernel.op.body.apply(operands, self.append)
        if kernel in self._constants:
            return self._constants[kernel]
        results = range(len(self.specs), len(self.specs) + len(kernel.outputs))
        self.specs += kernel.outputs
        self._instructions.append(Instruction(kernel, operands, results))
        if not operands:
            self._constants[kernel] = results
        return results

    def copy(self, instructions: Iterable[Instruction], slots: dict[int, int]) -> None:
        """Append another program's instructions. `slots` maps its slots to ours, and grows."""
        for instruction in instructions:
            operands = [slots[slot] for slot in instruction.operands]
            slots.update(zip(instruction.results, self.append(instruction.kernel, *operands)))

    def finish(self, outputs: Iterable[int]) -> Program:
        """Return the program, less the instructions that its outputs do not need."""
        outputs = tuple(outputs)
        needed = [instruction for instruction, _ in schedule(self._instructions, outputs)]
        return Program(self.specs, self._input_count, needed, outputs)


Schedule = list[tuple[Instruction, list[int]]]


def schedule(instructions: Sequence[Instruction], outputs: Iterable[int]) -> Schedule:
    """List the instructions that must run, each with the slots that it is the last to read."""
    needed = set(outputs)
    steps = []
    for instruction in reversed(instructions):
        if not needed.isdisjoint(instruction.results) or instruction.kernel.verified:
            last_reads = [slot for slot in instruction.operands if slot not in needed]
            needed.update(last_reads)
            steps.append((instruction, last_reads))
    steps.reverse()
    return steps


def picker(slots: Sequence[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """Return a function that picks these slots from a list, as a tuple, at C speed."""
    if len(slots) > 1:
        return itemgetter(*slots)
    return lambda values: tuple([values[slot] for slot in slots])


def _constant(xp: Any, *, data: bytes, spec: Spec) -> Array:
    value = np.frombuffer(data, spec.dtype)[0]
    if xp is not np and spec.inexact and value != 0:
        # XLA would turn `(x + a) - a` into `x`, and `x / a` into `x * (1 / a)`.
        value = jax.lax.optimization_barrier(value)
    return xp.broadcast_to(value, spec.shape) if spec.shape else value


_CONSTANT = Op("Const", _constant, lambda *, data, spec: spec_of(spec.shape, spec.dtype))


def constant(value: complex, spec: Spec) -> Op:
    """Return the op, without operands, that fills an array with a value known in advance."""
    with np.errstate(all="ignore"):
        # As bytes, because 0.0 equals -0.0 and NaN equals nothing.
        return _CONSTANT(data=np.array(value, spec.dtype).tobytes(), spec=spec)
