"""The compiled tier: decide when a program is hot, and turn it into one XLA executable."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from gradtape.tape.engine import backend
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.compact import Compaction
from gradtape.tape.engine.evidence import checks_ahead, with_evidence
from gradtape.tape.engine.in_place import updates_last
from gradtape.tape.engine.passes import optimised
from gradtape.tape.engine.program import Program, picker
from gradtape.tape.engine.spec import Array

# Estimated microseconds, like `Kernel.cost`. Hotness is counted and never timed, so that the same
# script takes the same path, and gives the same bits, in every run.
_COMPILE_COST = 30_000
_COMPILE_COST_PER_OP = 1_500
_CALL_COST = 8.0
_CALL_COST_PER_ARRAY = 1.0
_HANDOVER_COST = 20.0  # XLA runs all but the tiniest programs on a thread of its own
_RECORDING_COST = 100.0
_TINY_ELEMENTS = 1_000

# A program that has repeated this much usually goes on to repeat far more, so it is compiled
# once its cold runs have cost a small share of what compiling will.
_SHARE_OF_COMPILE_COST = 1 / 16
_MIN_COLD_RUNS = 2
_BYTES_TO_BET = 32 << 20
_KERNELS_TO_BET = 4

MAX_SIZE = 6_000
"""Programs of more ops than this, after loops are rolled up, would take XLA too long."""


class Executable:
    """A program, the count of its runs, and its compiled form once it has earned one."""

    _last_bet: ClassVar[Executable | None] = None

    def __init__(self, program: Program) -> None:
        self.program = program
        self.cost = sum(instruction.kernel.cost for instruction in program.instructions)
        arrays = len(program.inputs) + len(program.outputs)
        tiny = sum(spec.size for spec in program.specs) < _TINY_ELEMENTS
        self._call_cost = _CALL_COST + _CALL_COST_PER_ARRAY * arrays + _HANDOVER_COST * (not tiny)
        self.cold_runs = self.runs = 0
        self.proven: set[tuple[type, ...]] = set()
        """The types of the arguments with which `function` has succeeded."""
        self.function: Callable[..., list[Array]] | None = None
        self.donated: list[int] = []
        """The inputs whose buffers `function` overwrites."""
        self.order: list[int] = []
        """Which output each of `function`'s first results is. Evidence to verify follows."""
        self.failure: str | None = None
        self.check_first: Callable[[Sequence[Array]], None] | None = None
        """Raises if the inputs are invalid, where that is cheap to find out before the run."""
        self.verify: Callable[[Array], None] | None = None
        """Otherwise, this checks the last of `function`'s results."""

    @cached_property
    def compaction(self) -> Compaction:
        return Compaction(self.program)

    @cached_property
    def optimised(self) -> Program:
        program = self.compaction.program
        self.check_first = checks_ahead(program, self.cost)
        if self.check_first is None:
            program, self.verify = with_evidence(program)
        return optimised(program)

    def why_cold(self, eager: bool, alone: bool) -> str | None:
        """Say why the program should not be compiled now, or return None if it should.

        One that is nothing but a call with a shortcut is `alone`, and saves its recording too.
        """
        if self.failure or backend.forked:
            return self.failure or "XLA cannot run in a forked process"
        if not eager:
            cost = self.cost + _RECORDING_COST * alone
            if cost < self._call_cost:
                return "it costs less op by op than one call into XLA would"
            budget = (self.cold_runs + 1) * cost / _SHARE_OF_COMPILE_COST
            if (
                self.cold_runs < (_MIN_COLD_RUNS if cost < _COMPILE_COST else 1)
                or budget < _COMPILE_COST  # spares the rewrite passes while the answer is plain
                or budget < _COMPILE_COST + _COMPILE_COST_PER_OP * min(self.size, MAX_SIZE)
            ):
                return "it has not yet run often enough to repay compiling"
        if self.size > MAX_SIZE:
            return f"with loops rolled up it has {self.size} ops, and the limit is {MAX_SIZE}"
        return None

    def takes_bet(self, replaced: Iterable[int]) -> bool:
        """Say whether to compile a step at first sight, betting that it will come back.

        That pays if op by op it would copy large variables, or compile many kernels one by one.
        Once a bet is lost there are no more.
        """
        if Executable._last_bet is not None and Executable._last_bet.runs < 2:
            return False
        specs, kernels = self.program.input_specs, {i.kernel for i in self.program.instructions}
        if (
            sum(specs[position].nbytes for position in replaced) < _BYTES_TO_BET
            and sum(kernel.needs_compiling for kernel in kernels) < _KERNELS_TO_BET
        ):
            return False
        Executable._last_bet = self
        return True

    @cached_property
    def size(self) -> int:
        return self.optimised.size + len(self.optimised.outputs)

    def compile(self, replaced: Mapping[int, int]) -> None:
        """Set `function`. `replaced` maps each input that may be donated to its successor."""
        self.function = backend.jit(self.arranged(replaced), self.donated)
        _compiled.put(self.program.key(), self, len(self.program.instructions) + _CODE_WEIGHT)

    def arranged(self, replaced: Mapping[int, int]) -> Callable[..., list[Array]]:
        """Set `order` and `donated`, and return the function to compile."""
        program = self.optimised
        # A failed check must find the inputs intact.
        pairs = [] if self.verify else sorted(replaced.items())
        pairs = [pair for pair in pairs if pair[1] not in self.compaction.expansions]
        program = updates_last(program, pairs)
        # JAX gives donated buffers to results first come, first served. With the successors first
        # and in order, each update happens in place.
        successors = [output for _, output in pairs]
        order = successors + sorted(
            set(range(len(self.compaction.program.outputs))) - set(successors)
        )

        def function(*inputs: Array) -> list[Array]:
            results = program.apply(inputs)
            return [results[output] for output in order] + results[len(order) :]

        self.order, self.donated = order, [position for position, _ in pairs]
        self.in_order, self.pick_donated = picker(order), picker(self.donated)
        return function


_CODE_WEIGHT = 500
_candidates: Cache[Executable] = Cache(budget=65_536)
# Kept apart, so that a stream of programs that never get hot cannot push out those that did.
_compiled: Cache[Executable] = Cache(budget=131_072)


def executable_for(program: Program) -> Executable:
    """Return the executable shared by all programs equal to this one."""
    key = program.key()
    return (
        _compiled.get(key)
        or _candidates.get(key)
        or _candidates.put(key, Executable(program), len(program.instructions) + 8)
    )
