"""Gradients of `x.at[key]`. An element that was overwritten contributes exactly nothing."""

from __future__ import annotations

from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import Formula, formulas, not_differentiable
from gradtape.ops.arrays.gathering import GATHER
from gradtape.ops.arrays.slicing import SLICE
from gradtape.ops.arrays.updating import ADD_AT, LAST_WRITES, SET_AT, SET_SLICE, may_repeat
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import dead
from gradtape.tape.record import record


def _outside_the_key(put: Op) -> Formula:
    def formula(g: Tensor, x: Tensor, values: Tensor, *rest: Tensor, **attrs: Any) -> Tensor:
        return record(put(**attrs), g, dead(ops.zeros((), g.dtype)), *rest[:-1])

    return formula


def _at_the_key(take: Op) -> Formula:
    def formula(g: Tensor, x: Tensor, values: Tensor, *rest: Tensor, **attrs: Any) -> Tensor:
        return record(take(**attrs), g, *rest[:-1])

    return formula


def _of_values_that_won(
    g: Tensor, x: Tensor, values: Tensor, *rest: Tensor, pattern: str
) -> Tensor:
    indices = rest[:-1]
    picked = record(GATHER(pattern=pattern), g, *indices)
    if not may_repeat(indices):
        return picked
    return masks.select(record(LAST_WRITES(pattern=pattern, shape=x.shape), *indices), picked)


formulas(SET_SLICE.name, _outside_the_key(SET_SLICE), _at_the_key(SLICE))
formulas(SET_AT.name, _outside_the_key(SET_AT), _of_values_that_won)
formulas(ADD_AT.name, lambda g, *rest, pattern: g, _at_the_key(GATHER))
not_differentiable("LastWrites")

masks.moves(SET_SLICE.name, SET_AT.name, ADD_AT.name, data=slice(0, 2))
