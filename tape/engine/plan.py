"""Plans: what has to be computed for a log, given which of its results are still wanted."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gradtape.tape.engine import backend, cold, compiled
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.loops import ROW
from gradtape.tape.engine.program import Builder, Program, Schedule, picker
from gradtape.tape.engine.spec import Array, DType, Spec, spec_of
from gradtape.tape.engine.trace import Trace, Value, steps_in


def _holders(log: list[Any], pick: Any) -> tuple[int, ...]:
    """Count the references to each picked entry of a log.

    This is how the engine learns which results anybody still holds. A weak reference per tensor
    would tell the same, at a quarter of the cost of recording an op.
    """
    return tuple(map(sys.getrefcount, pick(log)))


_ONLY_THE_LOG = _holders([object()], picker([0]))[0]


class Layout:
    """Where things are in a log. Logs that end in the same step have the same layout."""

    def __init__(self, log: list[Any]) -> None:
        self.steps = steps_in(log)
        self.results = [slot for step in self.steps for slot in step.results]
        self.pick_results = picker(self.results)
        self.worth_a_look = any(step.kernel.heavy for step in self.steps)
        """Whether to build its program, to count its runs. Most new logs never come back."""
        self.weight = sum([step.kernel.weight for step in self.steps])

    def held(self, holders: Sequence[int]) -> list[int]:
        return [slot for slot, count in zip(self.results, holders) if count > _ONLY_THE_LOG]


class Plan:
    """How to compute some of a log's results, on either tier."""

    def __init__(self, log: list[Any], layout: Layout, outputs: Sequence[int]) -> None:
        self.layout = layout
        self.outputs = outputs
        self.pick_outputs = picker(outputs)
        self.schedule = Schedule(layout.steps, outputs)
        self.leaves: dict[int, Spec] = {}
        self.scalars: dict[DType, list[int]] = {}
        for step in layout.steps:
            for slot, spec in step.loads:
                if slot not in self.schedule.needed:
                    continue
                if isinstance(log[slot], Value):
                    self.leaves[slot] = spec
                else:
                    self.scalars.setdefault(spec.dtype, []).append(slot)
        self.pick_leaves = picker(list(self.leaves))
        self._scalar_groups = [(picker(slots), dtype) for dtype, slots in self.scalars.items()]

    def pack_scalars(self, log: list[Any]) -> list[Array]:
        """Return the log's scalars as one array per dtype: each argument costs XLA 2 us."""
        return [np.array(pick(log), dtype) for pick, dtype in self._scalar_groups]

    def load(self, log: list[Any], leaves: Iterable[Array]) -> list[Any]:
        """Return slots for a cold run, holding the leaves' arrays and the scalars."""
        slots: list[Any] = [None] * len(log)
        for slot, array in zip(self.leaves, leaves):
            slots[slot] = array
        for dtype, group in self.scalars.items():
            for slot in group:
                slots[slot] = np.array(log[slot], dtype)
        return slots

    def run_cold(self, log: list[Any], leaves: Sequence[Array]) -> Sequence[Array]:
        slots = self.load(log, map(np.asarray, leaves) if backend.on_cpu() else leaves)
        cold.run(self.schedule.instructions, self.schedule.last_reads, slots)
        return self.pick_outputs(slots)

    def replaced_inputs(self, trace: Trace) -> dict[int, int]:
        """Pair each input that was a cell's value with the output that the cell holds now."""
        inputs = {slot: position for position, slot in enumerate(self.leaves)}
        outputs = {slot: position for position, slot in enumerate(self.outputs)}
        pairs = {}
        for _, cells, olds in trace.assignments:
            for cell, old in zip(cells, olds):
                new = trace.slot_of(cell._value)
                if type(old) is int and old in inputs and new in outputs:
                    pairs[inputs.pop(old)] = outputs.pop(new)
        return pairs

    def program(self) -> Program:
        """Return the plan as a program of the leaves, followed by the packed scalars."""
        packs = [spec_of((len(group),), dtype) for dtype, group in self.scalars.items()]
        builder = Builder([*self.leaves.values(), *packs])
        slots = {slot: position for position, slot in enumerate(self.leaves)}
        for pack, group in enumerate(self.scalars.values(), start=len(self.leaves)):
            for index, slot in enumerate(group):
                (slots[slot],) = builder.add(ROW(index=index), pack)
        builder.copy(self.schedule.instructions, slots)
        return builder.finish(slots[slot] for slot in self.outputs)

    @cached_property
    def executable(self) -> compiled.Executable:
        """The record of this program's runs, shared by all plans that compute the same thing."""
        return compiled.executable_for(self.program())


_layouts: Cache[Layout] = Cache(budget=65_536)
_plans: Cache[Plan] = Cache(budget=65_536)


def plan_for(log: list[Any]) -> Plan:
    """Return the plan that computes those results in `log` that something else refers to."""
    last = log[-1]
    layout = _layouts.get(last)
    if layout is None:
        layout = Layout(log)
        _layouts.put(last, layout, layout.weight, last.shared)
    else:
        layout.worth_a_look = True
    holders = _holders(log, layout.pick_results)
    plan = _plans.get((layout, holders))
    if plan is None:
        plan = Plan(log, layout, layout.held(holders))
        _plans.put((layout, holders), plan, layout.weight, last.shared)
    return plan


def snapshot(log: list[Any]) -> tuple[list[Any], Plan]:
    """Copy a log that another thread may be adding to, and plan the copy."""
    copy = list(log)
    layout = Layout(copy)
    holders = [count - 1 for count in _holders(copy, layout.pick_results)]
    return copy, Plan(copy, layout, layout.held(holders))
