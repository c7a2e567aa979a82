"""Checks of shapes and axes that several families of ops need."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.tape.engine import Shape

Axes = int | Sequence[int] | None
ShapeLike = int | Sequence[int]


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Return the shape that these broadcast to."""
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"shapes {' and '.join(map(str, shapes))} do not broadcast: counting from the last "
            "axis, lengths must be equal or 1. Reshape or transpose an operand"
        ) from None


def integers(op_name: str, what: str, value: Any) -> tuple[int, ...]:
    """Return an integer, or a sequence of them, as a tuple."""
    try:
        items = value if type(value) in (tuple, list) or np.ndim(value) else (value,)
        return tuple(map(operator.index, items))
    except TypeError:
        raise TypeError(
            f"{op_name}: {what} is {value!r}; give an integer or a sequence of integers"
        ) from None


def normalize_axis(op_name: str, axis: int, ndim: int) -> int:
    """Return an axis counted from the front."""
    if type(axis) is not int:
        if not isinstance(axis, np.integer):
            raise TypeError(f"{op_name}: axis is {axis!r}; give one integer")
        axis = int(axis)
    if not -ndim <= axis < ndim:
        remedy = f"use an axis from {-ndim} to {ndim - 1}" if ndim else "it has no axes"
        raise np.exceptions.AxisError(
            f"{op_name}: axis {axis} is out of range for a {ndim}-d tensor; {remedy}"
        )
    return axis % ndim


def normalize_axes(op_name: str, axes: Axes, ndim: int) -> tuple[int, ...]:
    """Return distinct axes counted from the front, in the order given. None means all."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int:
        return (normalize_axis(op_name, axes, ndim),)
    normal = tuple([normalize_axis(op_name, a, ndim) for a in integers(op_name, "axis", axes)])
    if len(set(normal)) < len(normal):
        raise ValueError(f"{op_name}: {axes} repeats an axis; name each one once")
    return normal
