"""Checks of the arguments that the draws share. They come first, so a refused draw uses no key."""

from __future__ import annotations

from gradtape.ops.conversion import operand
from gradtape.ops.shapes import ShapeLike, lengths
from gradtape.tape import TensorLike
from gradtape.tape.engine import Shape
from gradtape.tape.engine.spec import broadcasts_to


def draw_shape(name: str, shape: ShapeLike, **parameters: Shape) -> Shape:
    """Return the shape of a draw, to which the shape of each parameter must broadcast."""
    shape = lengths(name, shape)
    for what, own in parameters.items():
        if not broadcasts_to(own, shape):
            raise ValueError(
                f"{name}: {what} has shape {own}, which does not broadcast to {shape}; the first "
                "argument is the shape of the whole result"
            )
    return shape


def shape_of(x: TensorLike) -> Shape:
    return () if isinstance(x, int | float) else operand(x).shape
