"""The rewrite pass that keeps XLA from merging divisions.

XLA turns `(x / y) / z` into `x / (y * z)`, which overflows or underflows where the original does
not. Derivatives of a quotient are of just that form.
"""

from __future__ import annotations

import jax

from gradtape.tape.engine import Builder, Op, Program, passes

_BARRIER = Op("Barrier", lambda xp, x: jax.lax.optimization_barrier(x), lambda x: x, xla_only=True)
_DIVISIONS = {"RealDiv", "DivNoNan", "Xdivy", "TanhGrad"}
_TRANSPARENT = {"Identity", "StopGradient", "Neg", "Reshape", "Transpose", "BroadcastTo"}


def protect_quotients(program: Program) -> Program:
    """Put a barrier wherever one division reads the result of another."""
    builder = Builder(program.input_specs)
    slots = dict(zip(program.inputs, builder.inputs))
    quotients: set[int] = set()
    for instruction in program.instructions:
        name = instruction.kernel.op.name
        operands = [slots[slot] for slot in instruction.operands]
        if name in _DIVISIONS:
            operands = [builder.add(_BARRIER, x)[0] if x in quotients else x for x in operands]
        results = builder.append(instruction.kernel, *operands)
        if name in _DIVISIONS or (name in _TRANSPARENT and operands[0] in quotients):
            quotients.update(results)
        slots.update(zip(instruction.results, results))
    return builder.finish(slots[slot] for slot in program.outputs)


passes.insert(0, protect_quotients)
