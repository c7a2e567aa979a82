"""Gradients of slicing. The op and its adjoint are one another's gradient."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.arrays.keys import Window
from gradtape.ops.arrays.slicing import SLICE, UNSLICE
from gradtape.tape import Tensor
from gradtape.tape.engine import Shape
from gradtape.tape.record import record


def _slice(g: Tensor, x: Tensor, *starts_and_out: Tensor, window: Window) -> Tensor:
    return record(UNSLICE(window=window, shape=x.shape), masks.all_live(g), *starts_and_out[:-1])


def _unslice(g: Tensor, x: Tensor, *starts_and_out: Tensor, window: Window, shape: Shape) -> Tensor:
    return record(SLICE(window=window), g, *starts_and_out[:-1])


formulas(SLICE.name, _slice)
formulas(UNSLICE.name, _unslice)

masks.moves(SLICE.name, UNSLICE.name)
