"""Arrange a tape's operations in a tree of name scopes and repeats.

The engine finds loops too, in `engine/repeats.py`, but only those that it can run as loops: long
ones, with identical kernels and wiring. A reader is also helped by two similar layers.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gradtape.tape import ForwardOperation

_MAX_SCOPE_DEPTH = 12
_MAX_PERIOD = 400
_MIN_HIDDEN = 8
"""Folding has to hide at least so many ops, or the plain picture is the clearer one."""
_PASSES = 3
"""A loop whose body was too long to be found may be found once its inner loops are folded."""


@dataclass(eq=False, slots=True)
class Block:
    """The operations from `start` to `stop`: one op, a name scope, or a repeat."""

    start: int
    stop: int
    likeness: int
    """Equal for blocks that would be drawn alike."""
    parts: Sequence[Block] = ()
    """What a scope holds, or the first round of a repeat."""
    rounds: int = 1
    level: int | None = None
    """For a scope, how many scopes are around it."""

    @property
    def period(self) -> int:
        return (self.stop - self.start) // self.rounds


def scopes_of(operation: ForwardOperation) -> list[str]:
    """Return the names of the scopes around an operation, outermost first."""
    return operation.name[: operation.name.rindex(operation.op_name)].split("/")[:-1]


def arranged(operations: Sequence[ForwardOperation], fold: bool) -> list[Block]:
    """Return the blocks that make up a tape."""
    return _Arranger(operations, fold).blocks(range(len(operations)), level=0)


class _Arranger:
    def __init__(self, operations: Sequence[ForwardOperation], fold: bool) -> None:
        self._operations, self._fold = operations, fold
        self._scopes = [scopes_of(operation)[:_MAX_SCOPE_DEPTH] for operation in operations]
        self._numbers: dict[Hashable, int] = {}

    def _likeness(self, *features: Hashable) -> int:
        return self._numbers.setdefault(features, len(self._numbers))

    def blocks(self, indices: Sequence[int], level: int) -> list[Block]:
        blocks: list[Block] = []
        for names, group in groupby(indices, lambda index: self._scopes[index][level : level + 1]):
            if names:
                parts = self.blocks(list(group), level + 1)
                stem = re.sub(r"_?\d+", "", names[0])  # so that layer_1 is like layer_2
                likeness = self._likeness(stem, *(part.likeness for part in parts))
                blocks.append(Block(parts[0].start, parts[-1].stop, likeness, parts, level=level))
            else:
                blocks += map(self._single, group)
        for _ in range(_PASSES if self._fold else 0):
            count, blocks = len(blocks), self._folded(blocks)
            if len(blocks) == count:
                break
        return blocks

    def _single(self, index: int) -> Block:
        operation = self._operations[index]
        specs = [x._spec for x in operation.inputs + operation.outputs]
        shapes = [(spec.shape, spec.dtype) for spec in specs]
        return Block(index, index + 1, self._likeness(operation.op_name, *shapes))

    def _folded(self, blocks: list[Block]) -> list[Block]:
        result: list[Block] = []
        done = 0
        for first, period, rounds in sorted(_best_repeats(blocks)):
            result += blocks[done:first]
            done = first + period * rounds
            parts = self._folded(blocks[first : first + period])
            likeness = self._likeness(rounds, *(part.likeness for part in parts))
            result.append(
                Block(blocks[first].start, blocks[done - 1].stop, likeness, parts, rounds)
            )
        return result + blocks[done:]


def _best_repeats(blocks: Sequence[Block]) -> Iterator[tuple[int, int, int]]:
    """Yield the start, period and rounds of repeats that do not overlap, largest saving first."""
    if len(blocks) < 2 or blocks[-1].stop - blocks[0].start <= _MIN_HIDDEN:
        return
    free = np.ones(len(blocks), bool)
    for _, first, period, length in sorted(_runs(blocks)):
        # A better repeat may have taken either end of this one.
        left = np.flatnonzero(free[first : first + length])
        if len(left) >= 2 * period and left[-1] - left[0] < len(left):
            first, rounds = first + int(left[0]), len(left) // period
            stop = first + period * rounds
            if blocks[stop - 1].stop - blocks[first + period].start >= _MIN_HIDDEN:
                free[first:stop] = False
                yield first, period, rounds


def _runs(blocks: Sequence[Block]) -> Iterator[tuple[int, int, int, int]]:
    """Yield each stretch that equals itself shifted: its rank, start, period and length."""
    likeness = np.array([block.likeness for block in blocks], np.int32)
    starts = np.array([*(block.start for block in blocks), blocks[-1].stop])
    for period in range(1, min(len(blocks) // 2, _MAX_PERIOD) + 1):
        same = likeness[period:] == likeness[:-period]
        first, stop = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).T
        long = stop - first >= period
        first, matched = first[long], (stop - first)[long]
        hidden = starts[first + matched - matched % period] - starts[first]
        for index in np.flatnonzero(hidden >= _MIN_HIDDEN):
            yield -int(hidden[index]), int(first[index]), period, int(matched[index]) + period
