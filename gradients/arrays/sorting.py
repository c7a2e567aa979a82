"""The gradient of sorting goes back to where each element came from. Ties keep their order."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients.define import formulas, not_differentiable
from gradtape.ops.arrays.taking import to_lanes

formulas("Sort", lambda g, x, out, axis: to_lanes(g, ops.argsort(x, axis), axis))
not_differentiable("ArgSort", "SearchSorted")
