"""When a program is compiled.

All costs here are estimated microseconds, like `Kernel.cost`. Nothing is timed, so the same script
takes the same path, and gives the same bits, in every run.
"""

from __future__ import annotations

from gradtape.tape.engine import backend, stats
from gradtape.tape.engine.compiled import Executable
from gradtape.tape.engine.plan import Plan
from gradtape.tape.engine.trace import Trace

_COMPILE_COST = 100_000
_COMPILE_COST_PER_OP = 2_500
_RECORDING_COST = 100
_CALL_COST = 8
_CALL_COST_PER_ARRAY = 1
_CALL_COST_PER_NEW_ARRAY = 10  # JAX is slow to take over one of NumPy's
_HANDOVER_COST = 20  # XLA runs all but the tiniest programs on a thread of its own
_TINY_ELEMENTS = 1_000

# Loops come in two kinds. A test or a trial ends within a hundred rounds, and must not wait for a
# compiler that it cannot repay. A loop that gets past those usually goes on for many times as long.
SHORT_LOOP = 100
_LONG_LOOP_GROWTH = 32

_COST_OF_A_LONG_RUN = 30_000
_BYTES_TO_BET = 32 << 20
_KERNELS_TO_BET = 4

MAX_SIZE = 6_000
"""Programs of more ops than this, after loops are rolled up, would take XLA too long."""

_last_bet: Executable | None = None
_work = 0.0
"""The cost of all the cold runs of repeated programs."""


def why_cold(trace: Trace, plan: Plan) -> str | None:
    """Say why this run is cold; or make sure that the program is compiled, and return None."""
    if trace.mode == "immediate":
        return "the execution mode is 'immediate'"
    if trace.borrowed:
        return "another thread has already read some of its results"
    if not plan.schedule.instructions:
        return "nothing holds its results"
    if not (plan.layout.worth_a_look or trace.mode == "compiled"):
        return "it is new: its ops, shapes or dtypes differ from those of every earlier program"
    if backend.forked:
        return "XLA cannot run in a forked process"
    executable = plan.executable
    if executable.function:
        return None
    if reason := executable.failure or _why_not_compile(trace, plan):
        _count_cold_run(executable)
        return reason
    executable.compile(plan.replaced_inputs(trace))
    stats.counts["compilations"] += 1
    return None


def _count_cold_run(executable: Executable) -> None:
    global _work
    if not executable.cold_runs:
        executable.work_before = _work
    executable.cold_runs += 1
    _work += executable.cost


def _why_not_compile(trace: Trace, plan: Plan) -> str | None:
    executable = plan.executable
    if trace.mode == "auto" and not _takes_bet(trace, plan):
        # A call of `gt.function` saves its recording too, and its user expects a long loop.
        steps = plan.layout.steps
        asked = len(steps) == 1 and steps[0].kernel.has_shortcut
        executable.call_cost = executable.call_cost or _call_cost(trace, plan)
        cost = executable.cost + _RECORDING_COST * asked
        if cost < executable.call_cost:
            return "it costs less op by op than one call into XLA would"
        if not _repays(executable, cost * _runs_to_come(executable, asked)):
            return "it has not yet run often enough to repay compiling"
    if executable.size > MAX_SIZE:
        return f"with loops rolled up it has {executable.size} ops, and the limit is {MAX_SIZE}"
    return None


def _call_cost(trace: Trace, plan: Plan) -> float:
    """Estimate a compiled run, apart from its kernels."""
    program = plan.executable.program
    tiny = sum(spec.size for spec in program.specs) < _TINY_ELEMENTS
    return (
        _CALL_COST
        + _CALL_COST_PER_ARRAY * (len(program.inputs) + len(program.outputs))
        + _CALL_COST_PER_NEW_ARRAY * len(plan.leaves.keys() - trace.cells.keys())
        + _HANDOVER_COST * (not tiny)
    )


def _runs_to_come(executable: Executable, long_loop: bool) -> float:
    runs = executable.cold_runs
    if runs < (2 if executable.cost < _COST_OF_A_LONG_RUN else 1):
        return 0
    if long_loop or runs >= SHORT_LOOP:
        return runs * _LONG_LOOP_GROWTH
    # Programs that take turns, as sequences of many lengths do, share the loop's rounds.
    share = runs * executable.cost / (_work - executable.work_before)
    return share * SHORT_LOOP - runs


def _repays(executable: Executable, cold_cost: float) -> bool:
    # Finding the size takes the rewrite passes, so they are spared while the answer is plain.
    spare = cold_cost - _COMPILE_COST
    return spare > 0 and spare > _COMPILE_COST_PER_OP * min(executable.size, MAX_SIZE)


def _takes_bet(trace: Trace, plan: Plan) -> bool:
    """Say whether to compile a step at first sight, betting that it will come back.

    That pays if op by op it would copy large variables, or compile many kernels one by one.
    Once a bet is lost there are no more.
    """
    global _last_bet
    executable = plan.executable
    if executable.cold_runs or not trace.assignments or (_last_bet and _last_bet.runs < 2):
        return False
    specs = executable.program.input_specs
    kernels = {instruction.kernel for instruction in executable.program.instructions}
    if (
        sum(specs[position].nbytes for position in plan.replaced_inputs(trace)) < _BYTES_TO_BET
        and sum(kernel.needs_compiling for kernel in kernels) < _KERNELS_TO_BET
    ) or executable.size > MAX_SIZE:
        return False
    _last_bet = executable
    return True
