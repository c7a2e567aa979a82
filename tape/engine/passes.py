"""The rewrite passes that a program goes through before it is compiled."""

from collections.abc import Callable

from gradtape.tape.engine.loops import roll_loops
from gradtape.tape.engine.program import Program

passes: list[Callable[[Program], Program]] = [roll_loops]
"""Applied in order. Each returns a program with the same inputs, which gives the same outputs.

Passes that know particular ops live with those ops and insert themselves here. Call
`clear_caches()` for a change to reach programs that have already been seen.
"""

cpu_tunings: list[Callable[[Program], dict[str, object]]] = []
"""Each looks at a program before the passes, and gives options for XLA to compile it with."""


def optimised(program: Program) -> Program:
    """Return the program after every pass."""
    for rewrite in passes:
        program = rewrite(program)
    return program
