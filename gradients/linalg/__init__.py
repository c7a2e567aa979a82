"""Gradients of `gradtape.ops.linalg`."""

from gradtape.gradients.linalg import (
    determinants,
    exponential,
    least_squares,
    spectral,
    systems,
    triangular,
)
