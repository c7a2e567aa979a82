"""Gradients of gathering and scattering, which are one another's gradient."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.arrays.gathering import GATHER, SCATTER, indexed_part
from gradtape.ops.arrays.keys import Pattern
from gradtape.tape import Tensor
from gradtape.tape.engine import Shape
from gradtape.tape.masks import Masked
from gradtape.tape.record import record


def _gather(g: Tensor, x: Tensor, *indices_and_out: Tensor, pattern: Pattern) -> Tensor:
    indices = indices_and_out[:-1]
    spread = record(SCATTER(pattern=pattern, shape=x.shape), g, *indices)
    if isinstance(g, Masked):
        return spread

    def picked() -> Tensor:
        # A row is picked whole, so the mask needs only the axes that are indexed.
        shape, part = indexed_part(indices, pattern, x.shape)
        return record(SCATTER(pattern=pattern, shape=shape), ops.ones(part, bool), *indices)

    return Masked(spread, picked)


def _scatter(
    g: Tensor, x: Tensor, *indices_and_out: Tensor, pattern: Pattern, shape: Shape
) -> Tensor:
    return record(GATHER(pattern=pattern), g, *indices_and_out[:-1])


formulas(GATHER.name, _gather)
formulas(SCATTER.name, _scatter)

masks.moves(GATHER.name, SCATTER.name)
