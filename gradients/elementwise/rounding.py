"""Gradients of rounding and of other steps."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import formulas, piecewise_constant
from gradtape.tape.masks import dead

piecewise_constant("Floor", "Ceil", "Trunc", "Rint")
formulas("Heaviside", lambda g, x, y, out: dead(x), lambda g, x, y, out: masks.select(x == 0, g))
formulas("NextAfter", lambda g, x, y, out: g, lambda g, x, y, out: dead(y))
