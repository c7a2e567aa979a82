"""The compiled tier: a program as one XLA executable."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property

from gradtape.tape.engine import backend
from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.compact import Compaction
from gradtape.tape.engine.evidence import Checked, checked
from gradtape.tape.engine.in_place import updates_last
from gradtape.tape.engine.passes import cpu_tunings, optimised
from gradtape.tape.engine.program import Program, picker
from gradtape.tape.engine.spec import Array

CODE_WEIGHT = 500
"""What a compiled program weighs in a cache, besides its ops."""


class Executable:
    """A program, the count of its runs, and its compiled form once it has earned one."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.cost = sum(instruction.kernel.cost for instruction in program.instructions)
        """The estimated cost of a cold run."""
        self.call_cost = 0.0
        """That of a compiled run, apart from its kernels, once `hotness.py` has looked."""
        self.cold_runs = self.runs = 0
        self.work_before = 0.0
        """How much had run cold, of all programs, when this one first did."""
        self.function: Callable[..., list[Array]] | None = None
        self.failure: str | None = None
        self.proven: set[tuple[type, ...]] = set()
        """The types of the arguments with which `function` has succeeded."""
        self.donated: list[int] = []
        """The inputs whose buffers `function` overwrites."""
        self.order: list[int] = []
        """Which output each of `function`'s first results is. Evidence to verify follows."""

    @cached_property
    def compaction(self) -> Compaction:
        return Compaction(self.program)

    @cached_property
    def checked(self) -> Checked:
        return checked(self.compaction.program, self.cost)

    @cached_property
    def optimised(self) -> Program:
        return optimised(self.checked.program)

    @cached_property
    def size(self) -> int:
        return self.optimised.size + len(self.optimised.outputs)

    def compile(self, replaced: Mapping[int, int]) -> None:
        """Set `function`. `replaced` maps each input that may be donated to its successor."""
        options = {k: v for tuning in cpu_tunings for k, v in tuning(self.program).items()}
        self.function = backend.jit(self.arranged(replaced), self.donated, options)
        _compiled.put(self.program.key(), self, len(self.program.instructions) + CODE_WEIGHT)

    def arranged(self, replaced: Mapping[int, int]) -> Callable[..., list[Array]]:
        """Set `order` and `donated`, and return the function to compile."""
        # A failed check must find the inputs intact.
        pairs = [] if self.checked.after else sorted(replaced.items())
        pairs = [pair for pair in pairs if pair[1] not in self.compaction.expansions]
        program = updates_last(self.optimised, pairs)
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


_candidates: Cache[Executable] = Cache(budget=65_536)
# Kept apart, so that a stream of programs that never get hot cannot push out those that did.
_compiled: Cache[Executable] = Cache(budget=131_072)


def executable_for(program: Program) -> Executable:
    """Return the executable shared by all programs equal to this one."""
    key = program.key()
    return (
        _compiled.get(key)
        or _candidates.get(key)
        or _candidates.put(key, Executable(program), program.weight + 8)
    )
