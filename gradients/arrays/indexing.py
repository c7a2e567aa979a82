"""Gradients of indexing. Each op and its adjoint are one another's gradient."""

from __future__ import annotations

from typing import Any

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import Formula, formulas
from gradtape.ops.arrays.indexing import GATHER, SCATTER, SLICE, UNSLICE, indexed_part
from gradtape.ops.arrays.keys import Pattern, Window
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked
from gradtape.tape.record import record


def _of_slice(g: Tensor, x: Tensor, *starts_and_out: Tensor, window: Window) -> Tensor:
    return record(UNSLICE(window=window, shape=x.shape), masks.all_live(g), *starts_and_out[:-1])


def _of_gather(g: Tensor, x: Tensor, *indices_and_out: Tensor, pattern: Pattern) -> Tensor:
    indices = indices_and_out[:-1]
    spread = record(SCATTER(pattern=pattern, shape=x.shape), g, *indices)
    if isinstance(g, Masked):
        return spread

    def picked() -> Tensor:
        # A row is picked whole, so the mask needs only the axes that are indexed.
        shape, part = indexed_part(indices, pattern, x.shape)
        return record(SCATTER(pattern=pattern, shape=shape), ops.ones(part, bool), *indices)

    return Masked(spread, picked)


def _taking(take: Op) -> Formula:
    def formula(g: Tensor, x: Tensor, *indices_and_out: Tensor, shape: Any, **attrs: Any) -> Tensor:
        return record(take(**attrs), g, *indices_and_out[:-1])

    return formula


formulas(SLICE.name, _of_slice)
formulas(UNSLICE.name, _taking(SLICE))
formulas(GATHER.name, _of_gather)
formulas(SCATTER.name, _taking(GATHER))

masks.moves(SLICE.name, UNSLICE.name, GATHER.name, SCATTER.name)
