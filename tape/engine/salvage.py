"""What becomes of a program in which an op fails.

The outcome is that of eager code that raised at that op: variables keep the values that they had
there. Results that do not depend on the op are still computed, and the rest raise when read.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import jax

from gradtape.tape.engine import backend, cold
from gradtape.tape.engine.plan import Plan
from gradtape.tape.engine.spec import Array
from gradtape.tape.engine.trace import Cell, Failure, Trace, Value

_LOST = Failure(RuntimeError, backend.LOST)


def run_past_failures(
    plan: Plan, log: list[Any], leaves: Sequence[Array]
) -> tuple[Sequence[Array | Failure], int, Failure | None]:
    """Run a plan cold. Return its outputs, and the slot and nature of the first failure."""
    loaded = []
    for leaf, array in zip(plan.pick_leaves(log), leaves):
        if is_lost(array):
            array = leaf._source = _LOST
        loaded.append(array if isinstance(array, Failure) else cold.load(array))
    slots = plan.load(log, loaded)
    failed_at, first = len(log), None
    for instruction in plan.schedule.instructions:
        operands = (slots[slot] for slot in instruction.operands)
        failure = next((x for x in operands if isinstance(x, Failure)), None)
        if failure is None:
            try:
                cold.run([instruction], plan.schedule.last_reads, slots)
                continue
            except Exception as error:
                failure = _failure(error, instruction.kernel.op.name)
        for slot in instruction.results:
            slots[slot] = failure
        if first is None:
            failed_at, first = instruction.results.start, failure
    return plan.pick_outputs(slots), failed_at, first


def is_lost(array: Array) -> bool:
    """Say whether an array was donated to a run that failed, or was to be a result of one."""
    try:
        jax.block_until_ready(array)
    except RuntimeError:
        return True
    return False


def _failure(error: Exception, op_name: str) -> Failure:
    """Keep an error's message, without the traceback that would keep a whole step alive."""
    if isinstance(error, IndexError):  # from a check of values, which names the op that it guards
        return Failure(IndexError, str(error))
    kind = next((k for k in (MemoryError, ValueError) if isinstance(error, k)), RuntimeError)
    return Failure(kind, f"{op_name}: {error}")


def rolled_back(trace: Trace, failed_at: int) -> Iterator[tuple[Cell, Value]]:
    """Yield the cells assigned after a slot, latest first, each with the value it had before."""
    for position, cells, olds in reversed(trace.assignments):
        if position > failed_at:
            for cell, old in zip(cells, olds):
                if cell._value._source is trace:  # or else another thread has assigned it since
                    yield cell, trace.log[old] if type(old) is int else old
