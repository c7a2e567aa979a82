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


def reduced_shape(shape: Shape, axis: tuple[int, ...], keepdims: bool) -> Shape:
    """Return the shape that a reduction over these axes leaves."""
    return tuple(1 if i in axis else n for i, n in enumerate(shape) if keepdims or i not in axis)


def is_one(value: Any) -> bool:
    """Tell a single number, of any type, from a sequence."""
    return type(value) is int or (not isinstance(value, Sequence) and not getattr(value, "ndim", 0))


def integer(op_name: str, what: str, value: Any) -> int:
    """Return an integer of any type as Python's."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{op_name}: {what} is {value!r}; give one integer") from None


def integers(op_name: str, what: str, value: Any) -> tuple[int, ...]:
    """Return an integer, or a sequence of them, as a tuple."""
    try:
        items = value if type(value) is tuple or not is_one(value) else (value,)
        return tuple(map(operator.index, items))
    except TypeError:
        raise TypeError(
            f"{op_name}: {what} is {value!r}; give an integer or a sequence of integers"
        ) from None


def lengths(op_name: str, value: Any, what: str = "shape") -> Shape:
    """Like `integers`, for numbers that cannot be negative."""
    result = integers(op_name, what, value)
    if result and min(result) < 0:
        raise ValueError(f"{op_name}: {what} {result} has a negative length; lengths start at 0")
    return result


def normalize_axis(op_name: str, axis: int, ndim: int) -> int:
    """Return an axis counted from the front."""
    if type(axis) is not int:
        axis = integer(op_name, "axis", axis)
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
