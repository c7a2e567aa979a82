"""Find the stretches of a program that are one loop body, written out many times."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.program import Instruction

_MIN_COUNT = 8
_MIN_OPS = 96
_PERIODS_TRIED = 32

Origin = tuple[int, int] | None
"""Where an operand was made: the instruction's offset from the start of the iteration that reads
it (negative in the iteration before), and which of its results. None is outside the loop."""


@dataclass(frozen=True)
class Repeat:
    """`count` iterations of `period` instructions each, wired alike."""

    start: int
    period: int
    count: int
    origins: list[list[Origin]]
    """For each instruction of the body, the origin of each operand."""

    @property
    def stop(self) -> int:
        return self.start + self.period * self.count


class RepeatFinder:
    """Scans a list of instructions from the start, taking the longest repeat at each point."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._instructions = instructions
        self._kernels = [instruction.kernel for instruction in instructions]
        self._makers: dict[int, tuple[int, int]] = {}
        self._positions: dict[Kernel, list[int]] = defaultdict(list)
        for position, instruction in enumerate(instructions):
            self._positions[instruction.kernel].append(position)
            for result, slot in enumerate(instruction.results):
                self._makers[slot] = position, result

    def __iter__(self) -> Iterator[Repeat]:
        start = 0
        while start + _MIN_OPS <= len(self._instructions):
            best = None
            for period in self._periods(start):
                if best is None or period % best.period or best.stop < start + period * _MIN_COUNT:
                    repeat = self._match(start, period)
                    if repeat and (best is None or repeat.stop > best.stop):
                        best = repeat
            if best is None:
                start += 1
            else:
                yield best
                start = best.stop

    def _periods(self, start: int) -> Iterator[int]:
        """Yield the distances at which the kernel at `start` keeps coming back."""
        kernels = self._kernels
        positions = self._positions[kernels[start]]
        first = bisect_right(positions, start)
        for position in positions[first : first + _PERIODS_TRIED]:
            period = position - start
            stop = start + period * _MIN_COUNT
            if kernels[start:stop:period] == [kernels[start]] * _MIN_COUNT:
                yield period

    def _match(self, start: int, period: int) -> Repeat | None:
        body = self._kernels[start : start + period]

        def origins(iteration: int) -> list[list[Origin]] | None:
            first = start + iteration * period
            if self._kernels[first : first + period] != body:
                return None
            return [
                [self._origin(slot, start, first) for slot in instruction.operands]
                for instruction in self._instructions[first : first + period]
            ]

        wiring = origins(1)
        # Iterations that hand nothing on are independent, and XLA does better with them as is.
        if wiring is None or not any(o and o[0] < 0 for row in wiring for o in row):
            return None
        if origins(0) != [[o if o and o[0] >= 0 else None for o in row] for row in wiring]:
            return None
        count = 2
        while origins(count) == wiring:
            count += 1
        if count < _MIN_COUNT or count * period < _MIN_OPS:
            return None
        return Repeat(start, period, count, wiring)

    def _origin(self, slot: int, loop_start: int, iteration_start: int) -> Origin:
        position, result = self._makers.get(slot, (-1, 0))
        return (position - iteration_start, result) if position >= loop_start else None
