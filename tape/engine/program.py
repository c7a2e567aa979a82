"""Programs: straight-line lists of kernels, wired together by numbered slots."""

from __future__ import annotations

from collections import Counter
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
    """A function of arrays, in which each slot is filled once."""

    specs: Sequence[Spec]
    """The spec of every slot."""
    inputs: Sequence[int]
    instructions: Sequence[Instruction]
    outputs: tuple[int, ...]

    @property
    def input_specs(self) -> tuple[Spec, ...]:
        return tuple(map(self.specs.__getitem__, self.inputs))

    @property
    def size(self) -> int:
        """How many ops' worth of compilation it costs."""
        return sum(instruction.kernel.op.size for instruction in self.instructions)

    @property
    def weight(self) -> int:
        """What it counts for in a cache. An instruction takes a quarter of a trace's step."""
        return 1 + len(self.instructions) // 4

    def uses(self) -> Counter[int]:
        """Count how often each slot is read. Being an output counts as once."""
        return Counter([*self.outputs, *(s for i in self.instructions for s in i.operands)])

    def key(self) -> Hashable:
        """Return what is equal for two programs only if they compute the same thing."""
        wiring = tuple((i.kernel, i.operands, i.results.start) for i in self.instructions)
        return self.input_specs, tuple(self.inputs), wiring, self.outputs

    def apply(
        self, inputs: Sequence[Any], apply_kernel: Callable[..., Sequence[Any]] = Kernel.lower
    ) -> list[Any]:
        """Push values through the program: by default JAX tracers, to compile it."""
        values = dict(zip(self.inputs, inputs))
        for instruction in self.instructions:
            operands = [values[slot] for slot in instruction.operands]
            values.update(zip(instruction.results, apply_kernel(instruction.kernel, *operands)))
        return [values[slot] for slot in self.outputs]


class Builder:
    """Assembles a program, inlining calls and sharing equal constants."""

    def __init__(self, inputs: Iterable[Spec]) -> None:
        """Start a program whose first slots are inputs of these specs."""
        self.specs = list(inputs)
        self.inputs = list(range(len(self.specs)))
        self._instructions: list[Instruction] = []
        self._constants: dict[Kernel, range] = {}

    def add_input(self, spec: Spec) -> int:
        self.inputs.append(len(self.specs))
        self.specs.append(spec)
        return self.inputs[-1]

    def add(self, op: Op, *operands: int) -> Sequence[int]:
        """Append an op, and return the slots of its results."""
        return self.append(kernel_for(op, tuple(self.specs[slot] for slot in operands)), *operands)

    def append(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        """Append a kernel, and return the slots of its results."""
        if kernel.body is not None:
            return self.inline(kernel.body, operands)
        if not operands and kernel in self._constants:
            return self._constants[kernel]
        specs = self.specs
        first = len(specs)
        specs += kernel.outputs
        results = range(first, len(specs))
        self._instructions.append(Instruction(kernel, operands, results))
        if not operands:
            self._constants[kernel] = results
        return results

    def copy(self, instructions: Iterable[Instruction], slots: Any) -> None:
        """Append another program's instructions. `slots` maps its slots to ours, and is updated."""
        ours = slots.__getitem__
        for instruction in instructions:
            results = self.append(instruction.kernel, *map(ours, instruction.operands))
            if instruction.kernel.multiple:
                slots.update(zip(instruction.results, results))
            else:
                slots[instruction.results.start] = results[0]

    def inline(self, program: Program, operands: Sequence[int]) -> list[int]:
        """Append a whole program, and return the slots of its outputs."""
        slots = dict(zip(program.inputs, operands))
        self.copy(program.instructions, slots)
        return list(map(slots.__getitem__, program.outputs))

    def finish(self, outputs: Iterable[int]) -> Program:
        """Return the program, less the instructions that its outputs do not need."""
        outputs = tuple(outputs)
        instructions = Schedule(self._instructions, outputs).instructions
        return Program(self.specs, self.inputs, instructions, outputs)


class Schedule:
    """The instructions that must run to give some outputs."""

    def __init__(self, instructions: Sequence[Instruction], outputs: Iterable[int]) -> None:
        self.instructions: list[Instruction] = []
        self.needed = needed = set(outputs)
        """The outputs, and every slot that is read."""
        self.last_reads: dict[Instruction, set[int]] = {}
        """The slots that can be freed after an instruction, if it reads anything of note."""
        for instruction in reversed(instructions):
            kernel = instruction.kernel
            if (
                instruction.results.start in needed
                or (kernel.multiple and not needed.isdisjoint(instruction.results))
                or kernel.verified
            ):
                if kernel.reads_much:
                    self.last_reads[instruction] = set(instruction.operands) - needed
                needed.update(instruction.operands)
                self.instructions.append(instruction)
        self.instructions.reverse()


def picker(slots: Sequence[int]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """Return a function that picks these slots from a list, at C speed."""
    if len(slots) > 1:
        return itemgetter(*slots)
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


def _constant(xp: Any, *, data: bytes, spec: Spec) -> Array:
    if xp is np and len(data) == spec.dtype.itemsize:
        return np.ndarray(spec.shape, spec.dtype, data, 0, (0,) * spec.ndim)  # a quick broadcast
    values = np.frombuffer(data, spec.dtype)
    if len(values) != 1:
        return values.reshape(spec.shape)
    value = values[0]
    if xp is not np and spec.inexact and value != 0:
        # XLA would turn `(x + a) - a` into `x`, and `x / a` into `x * (1 / a)`.
        value = jax.lax.optimization_barrier(value)
    return xp.broadcast_to(value, spec.shape) if spec.shape else value


_CONSTANT = Op("Const", _constant, lambda *, data, spec: spec_of(spec.shape, spec.dtype))


def constant(value: Any, spec: Spec) -> Op:
    """Return the op, without operands, that gives a known array, or fills one with a scalar."""
    with np.errstate(all="ignore"):
        # As bytes, because 0.0 equals -0.0 and NaN equals nothing.
        return _CONSTANT(data=np.array(value, spec.dtype).tobytes(), spec=spec)
