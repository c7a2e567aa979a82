"""What most rewrite passes have in common."""

from __future__ import annotations

from collections.abc import Sequence

from gradtape.tape.engine.op import Kernel, Op, kernel_for
from gradtape.tape.engine.program import Builder, Instruction, Program
from gradtape.tape.engine.spec import Spec


class Rewriter:
    """Copies a program, letting a subclass put something else for each instruction.

    All the slots that a subclass sees are those of the copy. What ends up unused is dropped.
    """

    def __init__(self, program: Program) -> None:
        self._builder = Builder(program.input_specs)
        self._makers: dict[int, Instruction] = {}
        self.start()
        self.program = self._builder.finish(program.apply(self._builder.inputs, self.rewrite))

    def start(self) -> None:
        """Set up a subclass's own state."""

    def rewrite(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        """Return the slots that stand for the results of an instruction."""
        raise NotImplementedError

    def keep(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        """Append a kernel as it is."""
        results = self._builder.append(kernel, *operands)
        made = Instruction(
            kernel, operands, range(results[0], results[-1] + 1) if results else range(0)
        )
        self._makers.update(dict.fromkeys(results, made))
        return results

    def kernel(self, op: Op, *operands: int) -> Kernel:
        return kernel_for(op, tuple(map(self.spec, operands)))

    def add(self, op: Op, *operands: int) -> Sequence[int]:
        """Append an op."""
        return self.keep(self.kernel(op, *operands), *operands)

    def spec(self, slot: int) -> Spec:
        return self._builder.specs[slot]

    def made_by(self, op: Op, slot: int) -> Instruction | None:
        """Return the instruction that filled a slot, if it is this op, with whatever attrs."""
        maker = self._makers.get(slot)
        return maker if maker and maker.kernel.op.name == op.name else None
