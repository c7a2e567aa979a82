"""The rewrite pass that adds the gradient of an index into its sum, without writing out its zeros.

`table - rate * scatter(rows)` becomes a scatter of `-(rate * rows)` into `table`. When the table's
buffer is donated, a step of gradient descent then touches only the rows that it used.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gradtape.ops.arrays.gathering import SCATTER
from gradtape.ops.arrays.keys import Window
from gradtape.ops.arrays.slicing import UNSLICE, block_at, spread, with_block
from gradtape.ops.arrays.updating import ADD_AT
from gradtape.ops.elementwise.arithmetic import ADD, MUL, NEG, SUB
from gradtape.tape.engine import Array, Kernel, Op, Program, Rewriter, passes

_LEAST_SAVING = 4


def _add_slice(xp: Any, x: Array, g: Array, *starts: Array, window: Window) -> Array:
    return with_block(x, block_at(x, window, starts) + spread(g, window), window, starts)


_ADD_SLICE = Op("StridedSliceAdd", _add_slice, lambda x, *_, window: x, xla_only=True)


class _Term(NamedTuple):
    """Values that are to be added at some indices, and the op that does it."""

    add: Op
    values: int
    indices: Sequence[int]


class _SparseSums(Rewriter):
    def start(self) -> None:
        self._terms: dict[int, list[_Term]] = {}
        """The slots that are sums of terms. Each is also computed in full, if anything reads it."""

    def rewrite(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        op, spec = kernel.op, kernel.outputs[0]
        terms = [self._terms.get(slot) for slot in operands]
        same = [self.spec(slot) is spec for slot in operands]
        if op in (ADD, SUB) and all(same) and any(terms):
            (dense, _), (left, right) = operands, terms
            if right is None and op is ADD:
                dense, left, right = operands[1], None, left
            if right is not None:
                right = self._mapped(NEG, right) if op is SUB else right
                for add, values, indices in right:
                    (dense,) = self.add(add, dense, values, *indices)
                if left:
                    self._terms[dense] = left + right
                return [dense]

        results = self.keep(kernel, *operands)
        if op.sparse and spec.inexact and _LEAST_SAVING * kernel.inputs[0].size <= spec.size:
            attrs = {name: value for name, value in op.attrs.items() if name != "shape"}
            add = {SCATTER.name: ADD_AT, UNSLICE.name: _ADD_SLICE}[op.name](**attrs)
            self._terms[results[0]] = [_Term(add, operands[0], operands[1:])]
        elif op.name in ("Identity", "Neg") and terms[0]:
            self._terms[results[0]] = self._mapped(op, terms[0])
        elif op is MUL:
            for own, whole, factor in zip(terms, same, reversed(operands)):
                if own and whole and not self.spec(factor).shape:
                    self._terms[results[0]] = self._mapped(MUL, own, factor)
        return results

    def _mapped(self, op: Op, terms: list[_Term], *others: int) -> list[_Term]:
        return [term._replace(values=self.add(op, term.values, *others)[0]) for term in terms]


def add_sparsely(program: Program) -> Program:
    """Turn sums with mostly zero terms into updates of the other term."""
    if any(instruction.kernel.op.sparse for instruction in program.instructions):
        return _SparseSums(program).program
    return program


passes.insert(0, add_sparsely)
