"""Gradients of `gradtape.ops.elementwise`."""

from gradtape.gradients.elementwise import (
    arithmetic,
    logic,
    powers,
    rounding,
    selection,
    transcendental,
    trigonometry,
)
