"""Gradients of `gradtape.ops.arrays`."""

from gradtape.gradients.arrays import (
    indexing,
    manipulation,
    padding,
    ranges,
    rearranging,
    sorting,
    updating,
)
