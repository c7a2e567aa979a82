"""Gradients of the cross product. The other named products are composed of other ops."""

from gradtape import ops
from gradtape.gradients.define import holomorphic
from gradtape.ops.products.tensors import cross_by_components
from gradtape.tape.masks import rules

holomorphic("Cross", lambda g, a, b, out: ops.cross(b, g), lambda g, a, b, out: ops.cross(g, a))

# The kernel's formula, run on our own ops, passes each component's mask on.
rules["Cross"] = lambda op, operands: cross_by_components(ops, *operands)
