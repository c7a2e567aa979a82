"""Checks of the arguments that the draws share. They come first, so a refused draw uses no key."""

from __future__ import annotations

import math

import numpy as np

from gradtape.ops.conversion import operand
from gradtape.ops.shapes import ShapeLike, integers
from gradtape.tape import TensorLike
from gradtape.tape.engine import Shape


def broadcasts_to(small: Shape, large: Shape) -> bool:
    return len(small) <= len(large) and all(a in (1, b) for a, b in zip(small[::-1], large[::-1]))


def draw_shape(name: str, shape: ShapeLike, **parameters: Shape) -> Shape:
    """Return the shape of a draw, to which the shape of each parameter must broadcast."""
    shape = integers(name, "shape", shape)
    if any(length < 0 for length in shape):
        raise ValueError(f"{name}: shape {shape} has a negative length; lengths start at 0")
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
