"""`Recompute`: a traced function as one op, so that a tape keeps none of its intermediates."""

from __future__ import annotations

from functools import lru_cache

from gradtape.ops.define import define
from gradtape.tape import Tensor
from gradtape.tape.engine import Program
from gradtape.tape.engine.cold import Call
from gradtape.tape.engine.in_place import AFTER
from gradtape.tape.record import record_all
from gradtape.tape.replay import Body, attach, write_back
from gradtape.tape.table import definitions
from gradtape.tape.tracing import Tracing

RECOMPUTE = define("Recompute", "")
definitions[AFTER.name] = AFTER  # the engine's own op, which this gradient records


def call_as_one_op(tracing: Tracing) -> list[Tensor]:
    """Record a traced function without arguments as a single op, and return its results."""
    outputs = record_all(_kernel(tracing.script.program), tracing.captured)
    attach(outputs, Body((), tracing))
    return write_back("recompute_grad", tracing, outputs)


@lru_cache(maxsize=256)
def _kernel(program: Program) -> Call:
    return Call(program, RECOMPUTE)
