"""Ops that count positions have no operands, and integer results."""

from gradtape.gradients.define import not_differentiable

not_differentiable("Range", "DiagonalNumbers")
