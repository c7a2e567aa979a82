"""`Scan`: run a traced function in a loop, which compiles in the time of one iteration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from gradtape.ops.define import define
from gradtape.tape import Tensor
from gradtape.tape.engine import Builder, Op, Program, Spec, spec_of
from gradtape.tape.engine.evidence import with_evidence
from gradtape.tape.engine.loops import loop
from gradtape.tape.engine.passes import optimised
from gradtape.tape.engine.trace import thread
from gradtape.tape.record import record_all
from gradtape.tape.replay import Body, attach, write_back
from gradtape.tape.tracing import Tracing

SCAN = define("Scan", "", xla_only=True, opaque=True)
"""Its operands are its body's inputs: the carry, the stacks, then what the body captured, which
starts with the variables that it assigns. Its results are the body's outputs: the last carry, the
other results stacked, and the variables' last values. If a gradient may be wanted, they go on with
the carry and the variables as each iteration found them, stacked."""


def row_spec(stack: Tensor) -> Spec:
    return spec_of(stack.shape[1:], stack.dtype)


def trace_step(
    step: Callable[..., Sequence[Any]], carry: Sequence[Spec], stacks: Sequence[Tensor]
) -> Tracing:
    """Trace `step(*carry, *rows)`, which returns the next carry and then any other results."""
    return Tracing("scan", step, [*carry, *map(row_spec, stacks)])


def scan_rows(
    step: Tracing, carry: Sequence[Tensor], stacks: Sequence[Tensor], count: int, reverse: bool
) -> list[Tensor]:
    """Run a traced step `count` times. Return the last carry, then its other results, stacked."""
    program = step.script.program
    if not program.outputs:
        return []
    saves = bool(thread.trace.readers or thread.trace.tracing)
    op = _scan_op(program, len(carry), len(stacks), len(step.written), count, reverse, saves)
    results: list[Tensor] = record_all(op, [*carry, *stacks, *step.captured])
    attach(results, Body((), step))
    return write_back("scan", step, results)


def state_positions(
    program: Program, carried: int, stacked: int, written: int
) -> tuple[list[int], list[int]]:
    """Return where the carry and the variables are among a body's inputs, and its outputs."""
    first, last = carried + stacked, len(program.outputs)
    return (
        [*range(carried), *range(first, first + written)],
        [*range(carried), *range(last - written, last)],
    )


@lru_cache(maxsize=256)
def _scan_op(
    program: Program,
    carried: int,
    stacked: int,
    written: int,
    count: int,
    reverse: bool,
    saves: bool,
) -> Op:
    # The engine's loop takes and gives its whole state first, so both sides are reordered.
    state_in, state_out = state_positions(program, carried, stacked, written)
    inputs = list(dict.fromkeys([*state_in, *range(len(program.inputs))]))
    outputs = list(dict.fromkeys([*state_out, *range(len(program.outputs))]))
    builder = Builder(program.input_specs[position] for position in inputs)
    slots = builder.inline(program, _inverse(inputs))
    saved = range(len(state_in)) if saves else ()
    body, verify = with_evidence(builder.finish([*(slots[p] for p in outputs), *saved]))
    inner = loop(optimised(body), len(state_in), stacked, count, reverse)

    def restored(results: Sequence[Any]) -> tuple[Any, ...]:
        return *(results[position] for position in _inverse(outputs)), *results[len(outputs) :]

    def compute(xp: Any, *operands: Any, **attrs: Any) -> tuple[Any, ...]:
        assert callable(inner.compute)
        return restored(inner.compute(xp, *[operands[position] for position in inputs]))

    assert inner.infer is not None
    specs: Any = inner.infer()
    return replace(
        SCAN,
        compute=compute,
        infer=lambda *_, **attrs: restored(specs),
        cast=lambda *_, **attrs: [spec.dtype for spec in program.input_specs],
        verify=verify,
        size=inner.size,
        attrs={"carried": carried, "stacked": stacked, "count": count, "reverse": reverse},
    )


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
