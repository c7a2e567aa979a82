"""`pad`. Padding with zeros or with copies is one op; other margins are joined on, axis by axis."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Literal, get_args

import jax
import numpy as np

from gradtape.ops.arrays.creation import full
from gradtape.ops.arrays.gathering import add_at
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import broadcast_to, concatenate
from gradtape.ops.arrays.ranges import linspace
from gradtape.ops.arrays.rearranging import flip
from gradtape.ops.conversion import asarray
from gradtape.ops.define import define
from gradtape.ops.shapes import normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Shape, Spec, spec_of
from gradtape.tape.engine.spec import broadcasts_to
from gradtape.tape.record import record
from gradtape.tape.table import ops

__all__ = ["pad"]

Widths = tuple[tuple[int, int], ...]
Mode = Literal[
    "constant", "empty", "edge", "reflect", "symmetric", "wrap", "linear_ramp", "maximum",
    "minimum", "mean", "median",
]  # fmt: skip

_COPYING = ("edge", "reflect", "symmetric", "wrap")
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


def _pad_spec(x: Spec, paddings: Widths, **attrs: Any) -> Spec:
    return spec_of(_padded_shape(x.shape, paddings), x.dtype)


@lru_cache(maxsize=256)
def _sources(length: int, pair: tuple[int, int], mode: Any) -> tuple[Array, Array]:
    """Return the positions that each margin copies. NumPy says which, by padding the positions."""
    padded = np.pad(np.arange(length), pair, mode)
    return padded[: pair[0]], padded[pair[0] + length :]


def _pad_with_copies(xp: Any, x: Array, paddings: Widths, mode: str) -> Array:
    for axis, pair in enumerate(paddings):
        if any(pair):
            before, after = (x[on_axis(axis, i)] for i in _sources(x.shape[axis], pair, mode))
            x = xp.concatenate([before, x, after], axis)
    return x


def _fold_margins(xp: Any, g: Array, paddings: Widths, mode: str) -> Array:
    """The adjoint of `_pad_with_copies`: add each copy to the element that it was made of."""
    for axis, pair in enumerate(paddings):
        if any(pair):
            end = g.shape[axis] - pair[1]
            parts = slice(pair[0]), slice(pair[0], end), slice(end, None)
            before, inside, after = (g[on_axis(axis, part)] for part in parts)
            margins = xp.concatenate([before, after], axis)
            sources = np.concatenate(_sources(end - pair[0], pair, mode))
            g = add_at(xp, inside.copy(), margins, ":" * axis + "i", [sources])
    return g


def _folded_spec(g: Spec, paddings: Widths, mode: str) -> Spec:
    return spec_of(tuple([n - sum(pair) for n, pair in zip(g.shape, paddings)]), g.dtype)


PAD = define("Pad", _pad, _pad_spec)
PAD_WITH_COPIES = define("MirrorPad", _pad_with_copies, _pad_spec)
FOLD_MARGINS = define("MirrorPadGrad", _fold_margins, _folded_spec)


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
    if mode != "constant" and any(any(pair) and not n for n, pair in zip(x.shape, widths)):
        raise ValueError(
            f"pad: an axis of shape {x.shape} is empty, so it has no {mode}; use 'constant'"
        )
    if mode in _COPYING:
        return record(PAD_WITH_COPIES(paddings=widths, mode=mode), x)
    ends = asarray(0 if values is None else values)
    ends = broadcast_to(ends, _pairs_shape("values", ends.shape, x.ndim))
    for axis, pair in enumerate(widths):
        if any(pair):
            before, after = (_margin(x, axis, side, pair[side], mode, ends) for side in (0, 1))
            x = concatenate([before, x, after], axis)
    return x


def _pairs_shape(what: str, shape: Shape, ndim: int) -> Shape:
    """Return the shape of a (before, after) pair for each axis, if `shape` broadcasts to it."""
    if not broadcasts_to(shape, (ndim, 2)):
        raise ValueError(
            f"pad: {what} of shape {shape} do not fit {ndim} axes; give one number, one "
            "(before, after) pair, or a pair for each axis"
        )
    return ndim, 2


def _widths(pad_width: Any, ndim: int) -> Widths:
    if type(pad_width) is int and pad_width >= 0:
        return ((pad_width, pad_width),) * ndim
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis("pad", axis, ndim): pair for axis, pair in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(ndim)]
    given = np.asarray(pad_width)
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0):
        raise ValueError(f"pad: pad_width is {pad_width}; give integers from 0 up")
    pairs = np.full(_pairs_shape("widths", given.shape, ndim), given).tolist() if ndim else []
    return tuple([(before, after) for before, after in pairs])


def _margin(x: Tensor, axis: int, side: int, width: int, mode: str, ends: Tensor) -> Tensor:
    """Return what goes before (side 0) or after (side 1) the elements along an axis."""
    if mode == "linear_ramp":
        edge = x[on_axis(axis, -side)]
        ramp = linspace(ends[axis, side], edge, width, endpoint=False, dtype=x.dtype, axis=axis)
        return flip(ramp, axis) if side else ramp
    if mode == "constant":
        value = ends[axis, side]
    else:
        value = getattr(ops, _STATISTICS[mode])(x, axis, keepdims=True)
        value = ops.round(value) if value._spec.inexact and not x._spec.inexact else value
    return full((*x.shape[:axis], width, *x.shape[axis + 1 :]), value, x.dtype)
