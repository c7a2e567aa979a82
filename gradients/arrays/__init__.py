"""Gradients of `gradtape.ops.arrays`."""

from gradtape.gradients.arrays import (
    gathering,
    manipulation,
    padding,
    ranges,
    rearranging,
    slicing,
    sorting,
    updating,
)
