"""The history of the values that hold NaNs, and the search through it for one NaN's origin.

A value may hold NaNs from several ops, of which only some get past a `where` or an index. So the
search follows a single element. It knows nothing about particular ops: it runs each again with
some of its operands' NaNs replaced by ones, and sees whether that element is still a NaN.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradtape.debugging.notes import Note
from gradtape.tape.engine import Array, Kernel
from gradtape.tape.engine.spec import KINDS


@dataclass(eq=False, frozen=True)
class Value:
    """An array, and where its NaNs and infinities come from."""

    array: Array
    node: Node | None = None
    """The op that gave it, if it holds a NaN. None for a NaN that came from outside."""
    position: int = 0
    """Which of that op's results it is."""
    infinite_since: Note | None = None
    variable: str | None = None
    row: int | None = None
    """If given, the array is only this row of that result."""


@dataclass(eq=False)
class Node:
    """One run of an op whose results hold a NaN."""

    kernel: Kernel
    note: Note
    operands: Sequence[Value]
    within: tuple[str, ...] = ()
    """The iterations and examples that it was part of, innermost first."""
    forward_inputs: Sequence[Array] = field(default_factory=list)
    masked: bool = False
    """True once some op has taken its NaNs, or NaNs that came of them, and given none."""

    @np.errstate(all="ignore")
    def rerun(self, arrays: Sequence[Array]) -> list[Array]:
        results = self.kernel.run(*arrays)
        return list(results) if self.kernel.multiple else [results]

    def values(self, results: Sequence[Array]) -> list[Value]:
        """Wrap the op's results. Only those with NaNs keep the node, and its history, alive."""
        values = []
        for position, array in enumerate(results):
            nan, infinite = _non_finite(array)
            since = self._infinite_since() if infinite else None
            values.append(Value(array, self if nan else None, position, since))
        return values

    def _infinite_since(self) -> Note:
        return next((x.infinite_since for x in self.operands if x.infinite_since), self.note)

    def mask_operands(self) -> None:
        """Note that the NaNs of the operands went no further."""
        pending = [self]
        while pending:
            for x in pending.pop().operands:
                if x.node and not x.node.masked:
                    x.node.masked = True
                    pending.append(x.node)


def _non_finite(array: Array) -> tuple[bool, bool]:
    """Say whether an array holds a NaN, and whether it holds an infinity."""
    array = np.asarray(array)
    if KINDS[array.dtype] not in "fc" or np.isfinite(array).all():
        return False, False
    return bool(np.isnan(array).any()), bool(np.isinf(array).any())


def nans(array: Array) -> Any:
    """Return the flat indices of an array's NaNs."""
    return np.flatnonzero(np.isnan(np.asarray(array)))


def source_of(node: Node, position: int, element: int) -> tuple[int, int] | None:
    """Return the operand, and its element, that put a NaN in this element of a result.

    Return None if the op made that NaN itself.
    """
    found = [nans(x.array) for x in node.operands]
    ends = np.cumsum([0, *map(len, found)])
    total = int(ends[-1])
    if not total:
        return None

    def nans_when_keeping(count: int) -> Any:
        arrays = []
        for x, own, start in zip(node.operands, found, ends):
            healed, array = own[max(count - start, 0) :], x.array
            if len(healed):
                array = np.array(array)
                array.flat[healed] = 1
            arrays.append(array)
        return np.isnan(np.asarray(node.rerun(arrays)[position])).reshape(-1)

    without = nans_when_keeping(0)
    if not without[element]:
        culprit = bisect_left(range(1, total), True, key=lambda n: nans_when_keeping(n)[element])
    elif without.sum() < nans_when_keeping(total).sum():
        return None
    else:  # ones are no better for this op, as when they make a matrix singular
        culprit = 0
    operand = int(np.searchsorted(ends, culprit, side="right")) - 1
    return operand, int(found[operand][culprit - ends[operand]])
