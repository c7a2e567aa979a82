"""A range check passes on integers, through which no gradient flows."""

from gradtape.gradients.define import not_differentiable

not_differentiable("CheckRange")
