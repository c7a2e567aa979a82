"""Gradients of reversing and rolling: each moves the gradient back."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas

formulas("ReverseV2", lambda g, x, out, axis: ops.flip(g, axis))
formulas("Roll", lambda g, x, shift, out, axis: ops.roll(g, -shift.astype(int), axis))

masks.moves("ReverseV2", "Roll")
