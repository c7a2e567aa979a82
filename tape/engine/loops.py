"""The rewrite pass that rolls repeated stretches back into loops.

A Python loop reaches the engine unrolled, and so does its backward pass. XLA's compile time grows
faster than the program (a minute for 100 scalar steps, on JAX 0.12), while a loop compiles in the
time of one iteration.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine.op import Op
from gradtape.tape.engine.program import Builder, Instruction, Program, constant
from gradtape.tape.engine.repeats import Repeat, RepeatFinder
from gradtape.tape.engine.spec import Array, Spec, spec_of

_MAX_COPIED_BYTES = 4 << 20
"""A loop is left unrolled if more than this would have to be stacked to feed it."""
_MAX_WASTED_BYTES = 64 << 20
"""Or if it would have to keep this much that nothing reads, to give out the rows that are read."""

Pieces = tuple[tuple[int, ...] | None, ...]


def _collect(xp: Any, *arrays: Array, pieces: Pieces) -> Array:
    """Stack arrays: for each, the rows that `pieces` lists, or the whole of it as one row."""
    return xp.concatenate(
        [x[None] if rows is None else _rows(x, rows) for x, rows in zip(arrays, pieces)]
    )


def _rows(x: Array, rows: tuple[int, ...]) -> Array:
    stride = rows[1] - rows[0] if len(rows) > 1 else 1
    if stride and rows == tuple(range(rows[0], rows[-1] + stride, stride)):
        return x[min(rows) : max(rows) + 1][::stride]
    return x[np.array(rows)]


ROW = Op("Row", lambda xp, x, index: x[index], lambda x, index: spec_of(x.shape[1:], x.dtype))
_ROW_AT = Op(
    "RowAt",
    lambda xp, x, i: jax.lax.dynamic_index_in_dim(x, i, 0, False, allow_negative_indices=False),
    lambda x, i: spec_of(x.shape[1:], x.dtype),
)


def _collect_spec(*specs: Spec, pieces: Pieces) -> Spec:
    count = sum(1 if rows is None else len(rows) for rows in pieces)
    return spec_of((count, *specs[0].shape[pieces[0] is not None :]), specs[0].dtype)


_COLLECT = Op("Collect", _collect, _collect_spec)


@lru_cache(maxsize=256)
def stack_of(count: int) -> Op:
    """Return the op that stacks so many operands. It costs nothing if a loop has stacked them."""
    return replace(_COLLECT, attrs={"pieces": (None,) * count}, size=count)


def loop(body: Program, carried: int, scanned: int, count: int, reverse: bool = False) -> Op:
    """Return the op that runs `body` `count` times.

    Its operands are `carried` values that each iteration hands to the next, then `scanned` stacks
    that give each iteration a row, then values that every iteration shares. Its results are the
    last carried values, then the body's other outputs, stacked.
    """

    def compute(xp: Any, *operands: Array) -> list[Array]:
        def iterate(state: Sequence[Array], rows: Sequence[Array]) -> tuple[Any, Any]:
            results = body.apply([*state, *rows, *operands[carried + scanned :]])
            return results[:carried], results[carried:]

        stacks = operands[carried : carried + scanned]
        state, outputs = jax.lax.scan(iterate, list(operands[:carried]), stacks, count, reverse)
        return [*state, *outputs]

    specs = [body.specs[slot] for slot in body.outputs]
    stacked = [spec_of((count, *spec.shape), spec.dtype) for spec in specs[carried:]]
    return Op(
        "Loop",
        compute,
        lambda *_: (*specs[:carried], *stacked),
        xla_only=True,
        opaque=True,
        size=body.size,
    )


def roll_loops(program: Program) -> Program:
    """Replace each repeated stretch of `program` with a loop."""
    roller = _Roller(program)
    done = 0
    for repeat in RepeatFinder(program.instructions):
        roller.copy(program.instructions[done : repeat.start])
        done = repeat.stop if roller.roll(repeat) else repeat.start
    if done == 0:
        return program
    roller.copy(program.instructions[done:])
    return roller.builder.finish(roller.slot(slot) for slot in program.outputs)


class _Roller:
    """Rebuilds a program. "Old" slots are the program's, and "new" ones the builder's."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.builder = Builder(program.input_specs)
        self._slots = dict(zip(program.inputs, self.builder.inputs))
        self._rows: dict[int, tuple[int, int]] = {}
        """Old slots that are a row of a new one. A loop can read those where they lie."""
        self._last_reader = {
            slot: position
            for position, instruction in enumerate(program.instructions)
            for slot in instruction.operands
        } | dict.fromkeys(program.outputs, len(program.instructions))

    def slot(self, old: int) -> int:
        if old not in self._slots:
            stack, index = self._rows[old]
            (self._slots[old],) = self.builder.add(ROW(index=index), stack)
        return self._slots[old]

    def copy(self, instructions: Sequence[Instruction]) -> None:
        for instruction in instructions:
            op = instruction.kernel.op
            if op.compute is _collect and not any(op.attrs["pieces"]):
                self._slots[instruction.results[0]] = self._stack(instruction.operands)
                continue
            operands = [self.slot(old) for old in instruction.operands]
            if op.compute is ROW.compute:
                self._rows[instruction.results[0]] = operands[0], op.attrs["index"]
            else:
                results = self.builder.append(instruction.kernel, *operands)
                self._slots.update(zip(instruction.results, results))

    def roll(self, repeat: Repeat) -> bool:
        """Append `repeat` as a loop, unless that would copy too much."""
        specs = self.program.specs
        # One old slot per iteration makes a "column". Each input and output of the body is one.
        reads, writes = self._columns(repeat)
        carried: dict[tuple[int, ...], tuple[int, ...]] = {}  # what is read -> what replaces it
        scanned: dict[tuple[int, ...], None] = {}
        shared: dict[tuple[int, ...], None] = {}
        for row, origins in zip(reads, repeat.origins):
            for column, origin in zip(row, origins):
                if origin is None:
                    (shared if len(set(column)) == 1 else scanned)[column] = None
                elif origin[0] < 0:
                    carried[column] = writes[origin[0]][origin[1]]
        copied = {old for column in scanned for old in column if old not in self._rows}
        if sum(specs[old].nbytes for old in copied) > _MAX_COPIED_BYTES:
            return False

        initial = [self.slot(column[0]) for column in carried]
        inputs, final, stacked = list(carried), list(carried.values()), []
        for column in (column for row in writes for column in row):
            wanted = [self._last_reader.get(old, 0) >= repeat.stop for old in column]
            if any(wanted[:-1]):
                if wanted.count(False) * specs[column[0]].nbytes > _MAX_WASTED_BYTES:
                    return False
                stacked.append(column)
            elif wanted[-1] and column not in final:
                initial += self.builder.add(constant(0, specs[column[0]]))
                inputs.append(column)  # carried only to get it out: nothing reads this input
                final.append(column)

        # A column that lies in one stack is read where it lies: the loop scans its row numbers.
        lying = {column: found for column in scanned if (found := self._place_of(column))}
        stacks = [
            lying[column][1] if column in lying else self._stack(column) for column in scanned
        ]
        operands = [*initial, *stacks, *(self.slot(column[0]) for column in shared)]
        operands += [stack for stack, _ in lying.values()]
        body_specs = [self.builder.specs[slot] for slot in operands]
        for position in range(len(initial), len(initial) + len(stacks)):
            body_specs[position] = spec_of(
                body_specs[position].shape[1:], body_specs[position].dtype
            )

        inner = Builder(body_specs)
        slots = dict(zip([*inputs, *scanned, *shared], inner.inputs))
        for column, stack in zip(lying, inner.inputs[len(operands) - len(lying) :]):
            (slots[column],) = inner.add(_ROW_AT, stack, slots[column])
        for instruction, read, written in zip(
            self.program.instructions[repeat.start :], reads, writes
        ):
            slots.update(
                zip(written, inner.append(instruction.kernel, *map(slots.__getitem__, read)))
            )
        body = roll_loops(inner.finish(slots[column] for column in final + stacked))
        results = self.builder.add(loop(body, len(final), len(scanned), repeat.count), *operands)
        self._slots.update((column[-1], new) for column, new in zip(final, results))
        for column, new in zip(stacked, results[len(final) :]):
            self._rows.update((old, (new, index)) for index, old in enumerate(column))
        return True

    def _columns(self, repeat: Repeat) -> tuple[list[list[tuple[int, ...]]], ...]:
        """Return, for each instruction of the body, its operands' and its results' columns."""
        copies = [
            self.program.instructions[repeat.start + offset : repeat.stop : repeat.period]
            for offset in range(repeat.period)
        ]
        return (
            [list(zip(*[instruction.operands for instruction in same])) for same in copies],
            [list(zip(*[instruction.results for instruction in same])) for same in copies],
        )

    def _place_of(self, column: tuple[int, ...]) -> tuple[int, int] | None:
        """If a column is some rows of one stack, return new slots for it and for their numbers."""
        if not all(old in self._rows for old in column):
            return None
        stacks, rows = zip(*map(self._rows.__getitem__, column))
        if len(set(stacks)) > 1:
            return None
        numbers = constant(rows, spec_of((len(rows),), np.dtype(np.int32)))
        return stacks[0], self.builder.add(numbers)[0]

    def _stack(self, column: tuple[int, ...]) -> int:
        """Return a new slot with the column's values stacked, reusing stacks that exist."""
        operands: list[int] = []
        pieces: list[tuple[int, ...] | None] = []
        for stack, group in groupby(column, lambda old: self._rows.get(old, (None,))[0]):
            if stack is None:
                whole = [self.slot(old) for old in group]
                operands += whole
                pieces += [None] * len(whole)
            else:
                operands.append(stack)
                pieces.append(tuple(self._rows[old][1] for old in group))
        op = replace(_COLLECT, attrs={"pieces": tuple(pieces)}, size=len(pieces))
        return self.builder.add(op, *operands)[0]
