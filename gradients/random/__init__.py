"""Standard draws have no gradient. A parameter gets its own through the ops that scale them."""

from gradtape.gradients.define import not_differentiable

not_differentiable("NextKey", "RandomBits")
not_differentiable(
    "RandomUniform", "RandomExponential", "RandomGumbel", "RandomStandardNormal", "TruncatedNormal"
)
not_differentiable("RandomUniformInt", "RandomShuffle", "Multinomial", "RandomChoice")
