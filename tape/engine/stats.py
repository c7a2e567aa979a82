"""What the engine has done, for `gt.stats()`."""

from __future__ import annotations

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap

from gradtape.tape.engine.displayed import Displayed
from gradtape.tape.engine.op import Kernel
from gradtape.tape.engine.plan import Plan

counts: Counter[str] = Counter()
recent: deque[tuple[Plan, str | None]] = deque(maxlen=4)
"""The latest runs, each with the reason why it was cold."""
retraces: deque[str] = deque(maxlen=16)


def note_run(plan: Plan, why_cold: str | None) -> None:
    counts["cold_runs" if why_cold else "compiled_runs"] += 1
    recent.append((plan, why_cold))


def note_retrace(reason: str) -> None:
    counts["retraces"] += 1
    retraces.append(reason)


@dataclass(frozen=True)
class Run:
    """One run of a pending program."""

    _plan: Plan = field(repr=False)
    why_cold: str | None
    """Why it ran op by op, or None if it ran as one XLA program."""

    @cached_property
    def _kernels(self) -> list[Kernel]:
        kernels = (instruction.kernel for instruction in self._plan.program().instructions)
        return [kernel for kernel in kernels if kernel.op.name not in ("Row", "Const")]

    @property
    def ops(self) -> tuple[str, ...]:
        """The names of the ops that ran, in order, with sub-programs written out."""
        return tuple(kernel.op.name for kernel in self._kernels)

    @property
    def widens_at(self) -> str | None:
        """The first op that turned float32 into float64, which usually is an accident."""
        widening = (
            f"{kernel.op.name}({', '.join(map(repr, kernel.operands))})"
            for kernel in dict.fromkeys(self._kernels)
            if any(x.dtype == "float32" for x in kernel.operands)
            and any(x.dtype == "float64" for x in kernel.outputs)
        )
        return next(widening, None)

    def __str__(self) -> str:
        tier = f"op by op, since {self.why_cold}" if self.why_cold else "as one XLA program"
        widening = f"; float32 widens at {self.widens_at}" if self.widens_at else ""
        return f"{len(self.ops)} ops {tier}{widening}"


@dataclass(frozen=True, repr=False)
class Stats(Displayed):
    """Counts since the process started, over all threads, and the latest runs."""

    compiled_runs: int
    """Programs that ran as one XLA executable."""
    cold_runs: int
    """Programs that ran op by op."""
    compilations: int
    """Whole programs compiled."""
    recent: tuple[Run, ...]
    """The last few runs, oldest first."""
    retraces: int
    """How often a `gt.function` has been traced after its first time."""
    retrace_reasons: tuple[str, ...]
    """Why, for the latest of those, oldest first."""

    def __str__(self) -> str:
        totals = (
            f"compiled runs: {self.compiled_runs}, cold runs: {self.cold_runs}, "
            f"compilations: {self.compilations}, retraces: {self.retraces}"
        )
        lines = [totals, "latest runs:", *(f"  {run}" for run in self.recent)]
        if self.retrace_reasons:
            lines += ["latest retraces:", *(f"  {reason}" for reason in self.retrace_reasons)]
        return "\n".join(lines)


def stats() -> Stats:
    """Say what ran where, what was compiled, and why a step is not getting hot.

    Pending ops are not counted until they run; `gt.sync()` runs them.
    """
    runs = tuple(starmap(Run, list(recent)))
    totals = counts["compiled_runs"], counts["cold_runs"], counts["compilations"]
    return Stats(*totals, runs, counts["retraces"], tuple(retraces))
