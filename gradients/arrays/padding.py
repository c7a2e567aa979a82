"""The gradient of padding with zeros: the margins are cut off again."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.arrays.padding import interior

formulas("Pad", lambda g, x, out, paddings: g[interior(x.shape, paddings)])

masks.moves("Pad")
