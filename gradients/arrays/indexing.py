"""Gradients of indexing. Each op and its adjoint are one another's gradient."""

from __future__ import annotations

from typing import Any

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.arrays.indexing import GATHER, SCATTER, SLICE, UNSLICE
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.record import record


def _pair(take: Op, put_back: Op) -> None:
    def of_take(g: Tensor, x: Tensor, *indices_and_out: Tensor, **attrs: Any) -> Tensor:
        return record(put_back(**attrs, shape=x.shape), masks.all_live(g), *indices_and_out[:-1])

    def of_put_back(
        g: Tensor, x: Tensor, *indices_and_out: Tensor, shape: Any, **attrs: Any
    ) -> Tensor:
        return record(take(**attrs), g, *indices_and_out[:-1])

    formulas(take.name, of_take)
    formulas(put_back.name, of_put_back)
    masks.moves(take.name, put_back.name)


_pair(SLICE, UNSLICE)
_pair(GATHER, SCATTER)
