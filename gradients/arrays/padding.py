"""Gradients of padding: margins of zeros are cut off, and margins of copies are folded back."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import formulas
from gradtape.ops.arrays.padding import FOLD_MARGINS, PAD_WITH_COPIES, interior
from gradtape.tape.record import record

formulas("Pad", lambda g, x, out, paddings: g[interior(x.shape, paddings)])
formulas("MirrorPad", lambda g, x, out, **attrs: record(FOLD_MARGINS(**attrs), g))
formulas("MirrorPadGrad", lambda g, x, out, **attrs: record(PAD_WITH_COPIES(**attrs), g))

masks.moves("Pad", "MirrorPad", "MirrorPadGrad")
