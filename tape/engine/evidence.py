"""Checks of values, for programs in which an op cannot raise.

An op with a `verify` function gives *evidence* as its last result: integers that must each lie in
some range. Inside a loop or a map there is evidence from every iteration, of which the extremes
are enough.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gradtape.tape.engine import cold
from gradtape.tape.engine.op import Op
from gradtape.tape.engine.program import Builder, Program, Schedule
from gradtape.tape.engine.spec import Array


class Checked(NamedTuple):
    """A program, and how its values are checked when it runs compiled. Either way may be None."""

    program: Program
    before: Callable[[Sequence[Array]], None] | None
    """Raises if the inputs are invalid, where that is cheap to find out before the run."""
    after: Callable[[Array], None] | None
    """Otherwise, this verifies the evidence that is the program's last output."""


def checked(program: Program, cost: float) -> Checked:
    """Choose how to check a program whose cold run has this cost."""
    if before := _checks_ahead(program, cost):
        return Checked(program, before, None)
    program, after = with_evidence(program)
    return Checked(program, None, after)


def _extremes(xp: Any, *evidence: Array) -> Array:
    tables = [x.reshape(-1, x.shape[-1]).astype(np.int64) for x in evidence]
    return xp.concatenate([xp.stack([x.min(0), x.max(0)]) for x in tables], axis=1)


_EXTREMES = Op("Extremes", _extremes)


def with_evidence(program: Program) -> tuple[Program, Callable[..., None] | None]:
    """Add a program's evidence as its last output, and return the function that verifies it.

    That function takes any stack of such outputs. A program without checks is returned as it is.
    """
    checks = [i for i in program.instructions if i.kernel.verified and i.kernel.outputs[-1].size]
    if not checks:
        return program, None
    builder = Builder(program.input_specs)
    slots = dict(zip(program.inputs, builder.inputs))
    builder.copy(program.instructions, slots)
    evidence = builder.add(_EXTREMES, *[slots[check.results[-1]] for check in checks])
    ends = np.cumsum([check.kernel.outputs[-1].shape[-1] for check in checks])

    def verify(stack: Array, **attrs: Any) -> None:
        if stack.size:
            for row in _extremes(np, np.asarray(stack)):
                for check, own in zip(checks, np.split(row, ends[:-1])):
                    op = check.kernel.op
                    assert op.verify is not None
                    op.verify(own, **op.attrs)

    return builder.finish([*map(slots.__getitem__, program.outputs), *evidence]), verify


_CHEAP = 50  # in the microseconds of `Kernel.cost`


def _checks_ahead(program: Program, cost: float) -> Callable[[Sequence[Array]], None] | None:
    """Return a function that runs only a program's checks, op by op, if it has cheap ones.

    Labels that are sliced from a batch are the usual case. Once they have passed, the compiled
    program cannot fail, so it may overwrite its inputs and nobody has to wait for it.
    """
    checks = Schedule(program.instructions, ())
    read = [(position, s) for position, s in enumerate(program.inputs) if s in checks.needed]
    if (
        not checks.instructions
        # An index that comes from floats could be rounded differently the second time.
        or any(program.specs[slot].inexact for slot in checks.needed)
        or sum(i.kernel.cost for i in checks.instructions) > max(_CHEAP, cost / 20)
    ):
        return None

    def check(inputs: Sequence[Array]) -> None:
        slots: list[Any] = [None] * len(program.specs)
        for position, slot in read:
            slots[slot] = cold.load(inputs[position])
        cold.run(checks.instructions, checks.last_reads, slots)

    return check
