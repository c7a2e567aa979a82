"""Checks of the arguments that the draws share. They come first, so a refused draw uses no key."""

from __future__ import annotations

import math

import numpy as np

from gradtape.ops.conversion import operand
from gradtape.ops.shapes import ShapeLike, lengths
from gradtape.ops.shapes import broadcasts_to as broadcasts_to
from gradtape.tape import TensorLike
from gradtape.tape.engine import Shape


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


def require_within(
    name: str, what: str, value: TensorLike, low: float, high: float = math.inf
) -> None:
    """Refuse a parameter from the host that is out of range. A tensor is not read."""
    if isinstance(value, int | float):
        fits = low <= value <= high
    elif isinstance(value, np.ndarray | np.generic):
        fits = bool(np.all(np.clip(value, low, high) == value))
    else:
        return
    if not fits:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name}: {what} is {value}; use values {allowed}")
