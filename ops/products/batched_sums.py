"""The rewrite pass that turns a recurrent network's many small weight gradients into one.

Each time step adds `x.T @ g` to the gradient of a weight, and `g.sum(0)` to that of a bias. With
the `x`s and the `g`s stacked, that is one large product after the loop, which is far quicker.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from gradtape.ops.arrays.manipulation import RESHAPE
from gradtape.ops.elementwise.arithmetic import ADD
from gradtape.ops.products.matmul import MATMUL
from gradtape.ops.reductions.basic import SUM
from gradtape.tape.engine import Builder, Instruction, Kernel, Program, passes
from gradtape.tape.engine.loops import stack_of

_FEWEST_TERMS = 8
_MOST_STACKED_BYTES = 32 << 20
_OVER_ROWS = MATMUL(transpose_a=True, transpose_b=False)


def _sums_rows(kernel: Kernel) -> bool:
    """Say whether a kernel adds up one term for each row of its matrices."""
    op = kernel.op
    over_rows = op is _OVER_ROWS or (op.name == SUM.name and op.attrs["axis"] == (0,))
    return over_rows and all(x.ndim == 2 and x.inexact for x in kernel.operands)


def batch_sums(program: Program) -> Program:
    """Merge the like terms of each long sum."""
    counts = Counter(instruction.kernel for instruction in program.instructions)
    if not any(count >= _FEWEST_TERMS and _sums_rows(kernel) for kernel, count in counts.items()):
        return program
    uses = program.uses()
    makers = {i.results.start: i for i in program.instructions}
    # An addition that only feeds another is part of that one's sum.
    additions = {slot: i for slot, i in makers.items() if _adds_alike(i.kernel)}
    inner = {s for i in additions.values() for s in i.operands if s in additions and uses[s] == 1}

    builder = Builder(program.input_specs)
    slots = dict(zip(program.inputs, builder.inputs))
    for instruction in program.instructions:
        builder.copy([instruction], slots)
        result = instruction.results.start
        if result not in additions or result in inner:
            continue
        groups: dict[Kernel | None, list[int]] = defaultdict(list)
        todo = list(instruction.operands)
        while todo:
            slot = todo.pop()
            if slot in inner:
                todo += additions[slot].operands
            else:
                groups[_kernel_of(makers, uses, slot)].append(slot)
        merged = [k for k, terms in groups.items() if k and _is_worth_merging(k, len(terms))]
        if merged:
            terms = [slots[s] for kernel in groups if kernel not in merged for s in groups[kernel]]
            for kernel in merged:
                sources = [_unreshaped(makers, uses, slot) for slot in sorted(groups[kernel])]
                columns = zip(*[[slots[s] for s in source.operands] for source in sources])
                (total,) = builder.add(kernel.op, *[_rows(builder, column) for column in columns])
                terms += builder.add(RESHAPE(shape=program.specs[result].shape), total)
            while len(terms) > 1:
                terms += builder.add(ADD, terms.pop(), terms.pop())
            slots[result] = terms[0]
    return builder.finish(slots[slot] for slot in program.outputs)


def _adds_alike(kernel: Kernel) -> bool:
    return kernel.op is ADD and kernel.operands == 2 * kernel.outputs


def _unreshaped(makers: dict[int, Instruction], uses: Counter[int], slot: int) -> Instruction:
    maker = makers[slot]
    source = maker.operands[0] if maker.kernel.op.name == RESHAPE.name else None
    return makers[source] if source in makers and uses[source] == 1 else maker


def _kernel_of(makers: dict[int, Instruction], uses: Counter[int], slot: int) -> Kernel | None:
    """Return the kernel of a term that could be merged with its likes."""
    if slot not in makers or uses[slot] > 1:
        return None
    kernel = _unreshaped(makers, uses, slot).kernel
    return kernel if _sums_rows(kernel) else None


def _is_worth_merging(kernel: Kernel, count: int) -> bool:
    stacked = count * sum(x.nbytes for x in kernel.operands)
    return count >= _FEWEST_TERMS and stacked <= _MOST_STACKED_BYTES


def _rows(builder: Builder, matrices: Sequence[int]) -> int:
    rows, columns = builder.specs[matrices[0]].shape
    (stack,) = builder.add(stack_of(len(matrices)), *matrices)
    return builder.add(RESHAPE(shape=(len(matrices) * rows, columns)), stack)[0]


passes.insert(0, batch_sums)
