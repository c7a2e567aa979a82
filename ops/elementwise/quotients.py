"""The rewrite pass that keeps XLA from merging divisions.

XLA turns `(x / y) / z` into `x / (y * z)`, which overflows or underflows where the original does
not. Derivatives of a quotient are of just that form.
"""

from __future__ import annotations

from collections.abc import Sequence

import jax

from gradtape.tape.engine import Kernel, Op, Program, Rewriter, passes

_BARRIER = Op("Barrier", lambda xp, x: jax.lax.optimization_barrier(x), lambda x: x, xla_only=True)
_DIVISIONS = {"RealDiv", "DivNoNan", "Xdivy", "TanhGrad"}
_TRANSPARENT = {"Identity", "StopGradient", "Neg", "Reshape", "Transpose", "BroadcastTo"}


class _Protector(Rewriter):
    def start(self) -> None:
        self._quotients: set[int] = set()

    def rewrite(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        name, quotients = kernel.op.name, self._quotients
        if name in _DIVISIONS:
            operands = tuple(self.add(_BARRIER, x)[0] if x in quotients else x for x in operands)
        results = self.keep(kernel, *operands)
        if name in _DIVISIONS or (name in _TRANSPARENT and operands[0] in quotients):
            quotients.update(results)
        return results


def protect_quotients(program: Program) -> Program:
    """Put a barrier wherever one division reads the result of another."""
    return _Protector(program).program


passes.insert(0, protect_quotients)
