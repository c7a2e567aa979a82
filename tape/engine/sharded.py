"""Programs that span devices. They are always compiled, and XLA inserts the communication.

A batch is *split* over the devices of all processes. A program that takes one is *joint*: all
processes run it together. Whatever is not split is stored as one copy on each of this process's
own devices, so that reading it, or computing with it, involves nobody else.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine import backend, peers, stats
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.compact import Compaction
from gradtape.tape.engine.compiled import CODE_WEIGHT, Executable
from gradtape.tape.engine.evidence import with_evidence
from gradtape.tape.engine.mesh import on_mesh, placement, seen_as, spread
from gradtape.tape.engine.plan import Plan
from gradtape.tape.engine.program import Program, Schedule
from gradtape.tape.engine.spec import Array
from gradtape.tape.engine.trace import Trace, Value

active = False
"""True once a batch has been split. Until then, the engine asks nothing else of this module.

From then on the start and end of a step always flush, so that all processes cut it out alike.
"""


def is_split(source: Any) -> bool:
    """Say whether a value's source is an array of which no one device has the whole."""
    return active and isinstance(source, jax.Array) and not source.is_fully_replicated


def _is_joint(log: list[Any], plan: Plan) -> bool:
    # Dead ops count too: which results are held is something that processes may disagree about.
    loads = (log[slot] for step in plan.layout.steps for slot, _ in step.loads)
    sources = (leaf._source for leaf in loads if isinstance(leaf, Value))
    return bool(peers.timeout) and any(on_mesh(x) and not x.is_fully_addressable for x in sources)


def spans_devices(log: list[Any], plan: Plan) -> bool:
    """Say whether a plan has to go through `prepare`."""
    return any(on_mesh(leaf._source) for leaf in plan.pick_leaves(log)) or _is_joint(log, plan)


class _OnMesh(Executable):
    """A program, compiled for one way in which its inputs lie on the devices."""

    def __init__(
        self,
        program: Program,
        joint: bool,
        splits: Mapping[int, Any],
        assigned: Collection[int],
        replaced: Mapping[int, int],
    ) -> None:
        super().__init__(program)
        self.compaction = Compaction(program, wanted=False)
        self._joint, self._whole = joint, placement(everyone=joint)
        self._inputs = [
            jax.ShapeDtypeStruct(spec.shape, spec.dtype, sharding=splits.get(i, self._whole))
            for i, spec in enumerate(program.input_specs)
        ]
        if self.checked.before:
            self._check_ahead_on_mesh()
        function = self.arranged({i: o for i, o in replaced.items() if i not in splits})
        # Left to XLA, a variable could come out split, and the next step would be another program.
        whole = [i for i, output in enumerate(self.order) if output in assigned]
        whole += range(len(self.order), len(self.optimised.outputs))
        self._lowered = self._lower(function, whole, self.donated)

    def _check_ahead_on_mesh(self) -> None:
        """Give the checks a program of their own, so that the main one may overwrite its inputs."""
        instructions = Schedule(self.program.instructions, ()).instructions
        only_checks = dataclasses.replace(self.program, instructions=instructions, outputs=())
        checks, verify = with_evidence(only_checks)
        if verify:
            run = self._compile(self._lower(lambda *inputs: checks.apply(inputs), [0]))
            self.checked = self.checked._replace(before=lambda inputs: verify(*run(*inputs)))

    def _lower(
        self, function: Callable[..., list[Array]], whole: Sequence[int], donate: Sequence[int] = ()
    ) -> Any:
        def constrained(*inputs: Array) -> list[Array]:
            results = function(*inputs)
            for i in whole:
                results[i] = jax.lax.with_sharding_constraint(results[i], self._whole)
            return results

        return backend.jit(constrained, donate).lower(*self._inputs)

    def _compile(self, lowered: Any) -> Callable[..., list[Array]]:
        compiled: Callable[..., list[Array]] = lowered.compile()
        if not self._joint:
            return compiled

        def run_jointly(*inputs: Array) -> list[Array]:
            ours = map(spread, inputs)
            arrays = [seen_as(x, everyone=True) if x.is_fully_addressable else x for x in ours]
            results = [
                seen_as(y, everyone=False) if on_mesh(y) and y.is_fully_replicated else y
                for y in compiled(*arrays)
            ]
            # The processes agreed on the program and its inputs, so they agree on the results.
            return [peers.tag(y, peers.digest(peers.meetings, i)) for i, y in enumerate(results)]

        return run_jointly

    @functools.cached_property
    def digest(self) -> int:
        return peers.digest(self._lowered.as_text())

    def finish_compiling(self) -> None:
        if self.function is None:
            self.function = self._compile(self._lowered)
            stats.counts["compilations"] += 1


_executables: Cache[_OnMesh] = Cache(budget=131_072)


def prepare(trace: Trace, plan: Plan) -> Plan:
    """Put a plan's leaves on the devices, and return it with an executable that runs there."""
    backend.require_xla()
    joint = _is_joint(trace.log, plan)
    with backend.own_scope():
        executable = _place(trace, plan, joint)
        if joint and not _agree(trace, plan, executable):
            # The ops are the same, but one process holds a result that another has dropped.
            slots, held = plan.layout.results, set(plan.outputs)
            wanted = peers.exchange([slot in held for slot in slots]).any(0)
            plan = Plan(trace.log, plan.layout, np.compress(wanted, slots).tolist())
            executable = _place(trace, plan, joint)
            if not _agree(trace, plan, executable):
                raise peers.out_of_step(peers.exchange([executable.digest]))
        executable.finish_compiling()
    plan = copy.copy(plan)
    plan.executable = executable
    return plan


def _place(trace: Trace, plan: Plan, joint: bool) -> _OnMesh:
    splits = {}
    for position, leaf in enumerate(plan.pick_leaves(trace.log)):
        leaf._source = spread(leaf._source)  # kept, so that a frozen weight is sent only once
        if is_split(leaf._source):
            splits[position] = leaf._source.sharding
    slots = {trace.slot_of(cell._value) for _, cells, _ in trace.assignments for cell in cells}
    assigned = frozenset(i for i, slot in enumerate(plan.outputs) if slot in slots)
    pairs, program = plan.replaced_inputs(trace), plan.executable.program
    key = (plan.executable, joint, tuple(splits.items()), assigned, frozenset(pairs.items()))
    return _executables.get(key) or _executables.put(
        key,
        _OnMesh(program, joint, splits, assigned, pairs),
        len(program.instructions) + CODE_WEIGHT,
    )


def _agree(trace: Trace, plan: Plan, executable: _OnMesh) -> bool:
    """Say whether all processes have this executable. Raise if their ops or inputs differ."""
    arrays = [*(x._source for x in plan.pick_leaves(trace.log)), *plan.pack_scalars(trace.log)]
    ops = [(s.kernel.op.name, s.operands, s.results.stop) for s in plan.layout.steps]
    same_program, same_inputs = peers.meet(
        peers.digest(ops), executable.digest, peers.digest(*map(peers.fingerprint, arrays))
    )
    if same_program and not same_inputs:
        names = [
            f"variable {trace.cells[slot].name!r}" if slot in trace.cells else f"a {spec} tensor"
            for slot, spec in plan.leaves.items()
        ]
        peers.require_same(names + ["a Python number"] * len(plan.scalars), arrays)
    return same_program
