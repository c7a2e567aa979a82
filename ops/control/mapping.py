"""`Map`: run a traced function on every row of its operands at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp

from gradtape.ops.define import define
from gradtape.tape import Tensor
from gradtape.tape.engine import Array, Builder, Op, Program, Spec, spec_of
from gradtape.tape.engine.evidence import with_evidence
from gradtape.tape.engine.passes import optimised
from gradtape.tape.record import record_all
from gradtape.tape.replay import Body, attach
from gradtape.tape.tracing import Tracing

MAP = define("Map", "", xla_only=True)

CHUNK_BYTES = 256 << 20
"""Rows are taken in chunks, so that their intermediates come to about this much at most."""


def map_rows(
    tracing: Tracing,
    stacks: Sequence[Any],
    count: int,
    summed: Sequence[int] = (),
    patched: bool = False,
) -> list[Tensor]:
    """Return a traced function's outputs for each of `count` rows, stacked.

    Its first inputs are rows of `stacks`, and the rest are what it captured. The outputs at the
    positions in `summed` are added up over the rows instead. If `patched`, the second half of the
    outputs are slower forms of the first half, which are used only for rows where that has a NaN.
    """
    program = tracing.script.program
    if not program.outputs:
        return []
    shared = tracing.captured[len(tracing.captured) + len(stacks) - len(program.inputs) :]
    op = _map_op(program, len(stacks), count, tuple(summed), patched)
    results: list[Tensor] = record_all(op, [*stacks, *shared])
    attach(results, Body((), tracing))
    return results[: len(program.outputs) // (1 + patched)]


@lru_cache(maxsize=256)
def _map_op(
    program: Program, stacked: int, count: int, summed: tuple[int, ...], patched: bool
) -> Op:
    half = len(program.outputs) // (1 + patched)
    body, verify = with_evidence(_with_outputs(program, slice(half)))
    specs = [body.specs[slot] for slot in body.outputs]
    outputs = tuple(
        spec if index in summed else spec_of((count, *spec.shape), spec.dtype)
        for index, spec in enumerate(specs)
    )
    # Chunking copies the results, so it does not pay while they are the bulk of the memory.
    budget = max(CHUNK_BYTES, 2 * sum(spec.nbytes for spec in outputs))
    chunks = min(count, -(-count * _bytes_per_row(body, stacked) // budget))

    def compute(xp: Any, *operands: Array, **attrs: Any) -> list[Array]:
        stacks, shared = operands[:stacked], operands[stacked:]
        quick = optimised(body)

        def on_chunk(rows: Sequence[Array], size: int) -> list[Array]:
            results = jax.vmap(lambda *row: quick.apply([*row, *shared]), axis_size=size)(*rows)
            return [x.sum(0, x.dtype) if i in summed else x for i, x in enumerate(results)]

        results = _in_chunks(on_chunk, stacks, count, chunks, summed)
        if patched and count:
            careful = optimised(_with_outputs(program, slice(half, None)))
            results[:half] = _patch(results[:half], careful, stacks, shared)
        return results

    return replace(
        MAP,
        compute=compute,
        infer=lambda *specs, **attrs: outputs,
        cast=lambda *specs, **attrs: [spec.dtype for spec in program.input_specs],
        verify=verify,
        size=program.size,
        attrs={"stacked": stacked, "count": count, "summed": summed, "patched": patched},
    )


def _with_outputs(program: Program, kept: slice) -> Program:
    builder = Builder(program.input_specs)
    return builder.finish(builder.inline(program, builder.inputs)[kept])


def _bytes_per_row(body: Program, stacked: int) -> int:
    varying = set(body.inputs[:stacked])
    for instruction in body.instructions:
        if not varying.isdisjoint(instruction.operands):
            varying.update(instruction.results)
    intermediates: list[Spec] = [body.specs[s] for s in varying - {*body.inputs, *body.outputs}]
    return sum(spec.nbytes for spec in intermediates)


def _in_chunks(
    on_chunk: Any, stacks: Sequence[Array], count: int, chunks: int, summed: tuple[int, ...]
) -> list[Array]:
    if chunks <= 1:
        return list(on_chunk(stacks, count))
    size = -(-count // chunks)
    whole = count - count % size
    blocks = [x[:whole].reshape(whole // size, size, *x.shape[1:]) for x in stacks]
    _, results = jax.lax.scan(lambda _, x: (None, on_chunk(x, size)), None, blocks, whole // size)
    rest = on_chunk([x[whole:] for x in stacks], count - whole)
    return [
        x.sum(0, x.dtype) + last
        if index in summed
        else jnp.concatenate([x.reshape(whole, *x.shape[2:]), last])
        for index, (x, last) in enumerate(zip(results, rest))
    ]


def _patch(
    results: list[Array], careful: Program, stacks: Sequence[Array], shared: Sequence[Array]
) -> list[Array]:
    """Compute every row again with `careful`, one by one, if any result has a NaN."""

    def redo(index: Array, results: list[Array]) -> list[Array]:
        row = careful.apply([*(x[index] for x in stacks), *shared])
        return [x.at[index].set(new) for x, new in zip(results, row)]

    spoilt = jnp.isnan(sum(x.sum() for x in results))
    return list(jax.lax.fori_loop(0, jnp.where(spoilt, len(results[0]), 0), redo, results))
