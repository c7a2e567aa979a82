"""`top_k` gathers its values, and so gets its gradient from the gather."""

from gradtape.gradients.define import not_differentiable

not_differentiable("TopKIndices")
