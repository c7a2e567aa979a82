"""The gradient of dropping elements drops the same ones."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.nn.masking import keep

formulas("Keep", lambda g, x, condition, out, fill: keep(g, condition))

masks.preserves_zeros("Keep")
