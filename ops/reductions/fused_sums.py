"""The rewrite pass that sums a large product down its rows without writing it out.

The gradient of anything that was broadcast over a batch is such a sum. Left to XLA on the CPU, the
product goes to memory and back, which can double the time of a step.
"""

from __future__ import annotations

from gradtape.ops.reductions.basic import SUM
from gradtape.ops.reductions.lowering import FEWEST_TO_FOLD, LONG_AXIS, reduced
from gradtape.tape.engine import Builder, Instruction, Op, Program, backend, passes

_CHEAP = {"Mul", "Neg", "Square", "Pow"}

_FOLDED_SUM = Op(
    "FoldedSum",
    lambda xp, x, axis, keepdims: reduced(xp, "sum", x, axis, keepdims, fold=axis[0]),
    SUM.infer,
)


def fuse_sums(program: Program) -> Program:
    """Fold each long sum of a product that nothing else reads."""
    sums = _sums_of_products(program) if backend.on_cpu() else ()
    if not sums:
        return program
    builder = Builder(program.input_specs)
    slots = dict(zip(program.inputs, builder.inputs))
    for instruction in program.instructions:
        if instruction in sums:
            op, product = _FOLDED_SUM(**instruction.kernel.op.attrs), instruction.operands[0]
            slots.update(zip(instruction.results, builder.add(op, slots[product])))
        else:
            builder.copy([instruction], slots)
    return builder.finish(slots[slot] for slot in program.outputs)


def _sums_of_products(program: Program) -> set[Instruction]:
    # What is read elsewhere is written out anyway, and folding would compute it twice.
    instructions, uses = program.instructions, program.uses()
    products = {i.results[0] for i in instructions if i.kernel.op.name in _CHEAP}
    return {
        i
        for i in instructions
        if _is_long_sum(i) and i.operands[0] in products and uses[i.operands[0]] == 1
    }


def _is_long_sum(instruction: Instruction) -> bool:
    op = instruction.kernel.op
    if op.name != SUM.name:
        return False
    (x,), axis = instruction.kernel.operands, op.attrs["axis"]
    down_rows = bool(axis) and axis[-1] < x.ndim - 1 and x.shape[axis[0]] >= LONG_AXIS
    return down_rows and x.inexact and x.size >= FEWEST_TO_FOLD


passes.insert(0, fuse_sums)
