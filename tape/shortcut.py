"""Run a hot sub-program again at once, without recording it.

A call of `gt.function` on an empty trace is always the same one-op log. Recording and planning
that log take as long as XLA takes over a small step, so this goes straight to the launch.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat, starmap
from operator import attrgetter
from typing import Any

from gradtape.tape.engine import backend, sharded, stats
from gradtape.tape.engine.launch import launch
from gradtape.tape.engine.plan import Plan
from gradtape.tape.engine.trace import Trace, lock, threads_seen
from gradtape.tape.tensor import Tensor
from gradtape.tape.variable import Variable

_source = attrgetter("_source")


class Shortcut:
    """The compiled plan of a log that held nothing but one call, on distinct operands."""

    def __init__(self, plan: Plan, written: Sequence[Variable]) -> None:
        (step,) = plan.layout.steps
        self._plan, self._written = plan, written
        self._specs = step.kernel.outputs
        self._results = len(self._specs) - len(written)

    @staticmethod
    def fits(plan: Plan, operands: Sequence[Any]) -> bool:
        """Say whether a plan is such a one, for a call with these operands."""
        steps = plan.layout.steps
        return (
            len(steps) == 1
            and steps[0].operands == tuple(range(1, len(operands) + 1))
            and len(plan.outputs) == len(steps[0].results)
            and not sharded.active
        )

    def __call__(self, trace: Trace, operands: Sequence[Any]) -> list[Tensor] | None:
        """Return the call's results, or None if it has to be recorded after all."""
        # Another thread could pick up a variable's value just as the run takes over its buffer.
        if len(trace.log) > 1 or trace.mode == "immediate" or len(threads_seen) > 1:
            return None
        plan = self._plan
        with lock:
            log = [None, *[x._value if isinstance(x, Variable) else x for x in operands]]
            leaves, scalars = plan.pick_leaves(log), plan.pack_scalars(log)
            del log
            arrays = list(map(_source, leaves))
            # Known kinds of array are also neither pending nor failed.
            if tuple(map(type, arrays)) not in plan.executable.proven or sharded.active:
                return None
            outputs = list(starmap(Tensor, repeat((), len(self._specs))))
            for tensor, spec in zip(outputs, self._specs):
                tensor._spec = spec
            assign = map(setattr, self._written, repeat("_value"), outputs[self._results :])
            try:
                backend.require_xla()
                launch(plan.executable, leaves, arrays, scalars, outputs, assign)
            except Exception as error:
                backend.unwrap_interrupt(error)
                return None  # the ordinary way meets it again, and knows what to do about it
        stats.note_run(plan, None)
        return outputs[: self._results]
