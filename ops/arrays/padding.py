"""`pad`. Padding with zeros is one op; the other modes join margins on, axis by axis."""

from __future__ import annotations

from typing import Any, Literal, get_args

import jax
import numpy as np

from gradtape.ops.arrays.creation import full
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import concatenate
from gradtape.ops.arrays.ranges import linspace
from gradtape.ops.conversion import asarray
from gradtape.ops.define import define
from gradtape.ops.shapes import normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Shape, Spec, spec_of
from gradtape.tape.record import record
from gradtape.tape.table import ops

__all__ = ["pad"]

Widths = tuple[tuple[int, int], ...]
Mode = Literal[
    "constant", "empty", "edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum",
    "minimum", "mean", "median",
]  # fmt: skip

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}


def interior(shape: Shape, paddings: Widths) -> tuple[slice, ...]:
    """Return the key at which a tensor of this shape lies once it is padded."""
    return tuple([slice(before, before + n) for n, (before, _) in zip(shape, paddings)])


def _padded_shape(shape: Shape, paddings: Widths) -> Shape:
    return tuple([before + n + after for n, (before, after) in zip(shape, paddings)])


def _pad(xp: Any, x: Array, paddings: Widths) -> Array:
    if xp is not np:
        return jax.lax.pad(x, xp.zeros((), x.dtype), [(*pair, 0) for pair in paddings])
    result = np.zeros(_padded_shape(x.shape, paddings), x.dtype)  # ten times quicker than np.pad
    result[interior(x.shape, paddings)] = x
    return result


def _pad_spec(x: Spec, paddings: Widths) -> Spec:
    return spec_of(_padded_shape(x.shape, paddings), x.dtype)


PAD = define("Pad", _pad, _pad_spec)


def pad(
    array: TensorLike,
    pad_width: Any,
    mode: Mode = "constant",
    *,
    constant_values: TensorLike | None = None,
    end_values: TensorLike | None = None,
) -> Tensor:
    """Add margins before and after each axis, filled as NumPy's `mode` fills them.

    `pad_width`, `constant_values` and `end_values` (for "linear_ramp") are each one number, one
    (before, after) pair, or a pair for each axis. `pad_width` may also be a dict by axis.
    """
    x = asarray(array)
    if mode not in get_args(Mode):
        raise ValueError(f"pad: mode is {mode!r}; use one of {', '.join(get_args(Mode))}")
    for name, given, owner in (
        ("constant_values", constant_values, "constant"),
        ("end_values", end_values, "linear_ramp"),
    ):
        if given is not None and mode != owner:
            raise ValueError(f"pad: mode {mode!r} takes no {name}; that is for mode {owner!r}")
    widths = _widths(pad_width, x.ndim)
    values = end_values if constant_values is None else constant_values
    if mode in ("constant", "empty") and (values is None or (type(values) is int and not values)):
        return record(PAD(paddings=widths), x)
    ends = _pairs("values", asarray(0 if values is None else values), x.ndim)
    for axis, pair in enumerate(widths):
        if any(pair) and not x.shape[axis] and mode != "constant":
            raise ValueError(f"pad: axis {axis} is empty, so it has no {mode}; use 'constant'")
        before, after = (
            [_margin(x, axis, pair, side, mode, ends)] if pair[side] else [] for side in (0, 1)
        )
        x = concatenate([*before, x, *after], axis) if any(pair) else x
    return x


def _pairs(what: str, given: Any, ndim: int) -> Any:
    """Broadcast an array or a tensor to a (before, after) pair for each axis."""
    try:
        return (
            np.broadcast_to(given, (ndim, 2))
            if what == "widths"
            else ops.broadcast_to(given, (ndim, 2))
        )
    except ValueError:
        raise ValueError(
            f"pad: {what} of shape {given.shape} do not fit {ndim} axes; give one number, one "
            "(before, after) pair, or a pair for each axis"
        ) from None


def _widths(pad_width: Any, ndim: int) -> Widths:
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis("pad", axis, ndim): pair for axis, pair in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(ndim)]
    given = np.asarray(pad_width)
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0):
        raise ValueError(f"pad: pad_width is {pad_width}; give integers from 0 up")
    pairs = _pairs("widths", given, ndim).tolist() if ndim else []
    return tuple([(before, after) for before, after in pairs])


def _margin(x: Tensor, axis: int, pair: tuple[int, int], side: int, mode: Any, ends: Any) -> Tensor:
    """Return what goes before (side 0) or after (side 1) the elements along an axis."""
    width, length = pair[side], x.shape[axis]
    shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
    if mode == "constant":
        return full(shape, ends[axis, side], x.dtype)
    if mode in _STATISTICS:
        value = getattr(ops, _STATISTICS[mode])(x, axis, keepdims=True)
        return full(shape, value if x._spec.inexact else ops.round(value), x.dtype)
    if mode == "linear_ramp":
        edge = x[on_axis(axis, -side)]
        ramp = linspace(ends[axis, side], edge, width, endpoint=False, dtype=x.dtype, axis=axis)
        return ops.flip(ramp, axis) if side else ramp
    # The other modes copy elements. NumPy says which, by padding their positions.
    sources = np.pad(np.arange(length), pair, mode)
    return x[on_axis(axis, sources[-width:] if side else sources[:width])]
