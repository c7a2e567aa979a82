"""Resizing is linear, so its gradient is its transpose."""

from __future__ import annotations

from typing import Any

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.nn.resizing import RESAMPLE
from gradtape.tape import Tensor
from gradtape.tape.record import record


def _resample(g: Tensor, x: Tensor, out: Tensor, transposed: bool, **attrs: Any) -> Tensor:
    return record(RESAMPLE(transposed=not transposed, **attrs), g)


formulas(RESAMPLE.name, _resample)

masks.moves(RESAMPLE.name)
