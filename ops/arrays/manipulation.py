"""Ops that move elements without changing them: reshaping, joining and splitting."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape.ops.arrays.dtypes import in_common_dtype
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.conversion import asarray, operand
from gradtape.ops.define import ANY, define
from gradtape.ops.shapes import (
    Axes,
    ShapeLike,
    integer,
    integers,
    is_one,
    normalize_axes,
    normalize_axis,
)
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Shape, Spec, spec_of
from gradtape.tape.engine.spec import SCALAR_SPECS, broadcasts_to
from gradtape.tape.record import record, record_all, record_many

__all__ = [
    "reshape", "expand_dims", "squeeze", "transpose", "permute_dims", "matrix_transpose",
    "broadcast_to", "concatenate", "concat", "stack", "unstack", "split",
]  # fmt: skip


def _broadcast_spec(x: Spec, shape: Shape) -> Spec:
    if not broadcasts_to(x.shape, shape) or any(length < 0 for length in shape):
        raise ValueError(
            f"shape {x.shape} does not broadcast to {shape}: counting from the last axis, each "
            "length must be the same or 1. Reshape it first"
        )
    return spec_of(shape, x.dtype)


def _concat_spec(*specs: Spec, axis: int) -> Spec:
    before, after = specs[0].shape[:axis], specs[0].shape[axis + 1 :]
    for x in specs:
        if x.ndim != specs[0].ndim or (x.shape[:axis], x.shape[axis + 1 :]) != (before, after):
            raise ValueError(
                f"shapes {specs[0].shape} and {x.shape} differ outside of axis {axis}; make the "
                "other axes match, or join along another axis"
            )
    return spec_of((*before, sum(x.shape[axis] for x in specs), *after), specs[0].dtype)


def _stack_spec(*specs: Spec, axis: int) -> Spec:
    shape = specs[0].shape
    for x in specs:
        if x.shape != shape:
            raise ValueError(f"shapes {shape} and {x.shape} differ; stack tensors of one shape")
    return spec_of((*shape[:axis], len(specs), *shape[axis:]), specs[0].dtype)


def _split(xp: Any, x: Array, sizes: Shape, axis: int) -> list[Array]:
    return list(map(x.__getitem__, _split_keys(sizes, axis)))


@functools.lru_cache(maxsize=256)
def _split_keys(sizes: Shape, axis: int) -> list[tuple[slice, ...]]:
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [on_axis(axis, slice(start, stop)) for start, stop in bounds]


def _split_specs(x: Spec, sizes: Shape, axis: int) -> tuple[Spec, ...]:
    return tuple(spec_of((*x.shape[:axis], n, *x.shape[axis + 1 :]), x.dtype) for n in sizes)


def _unstack_specs(x: Spec, axis: int) -> tuple[Spec, ...]:
    return (spec_of(x.shape[:axis] + x.shape[axis + 1 :], x.dtype),) * x.shape[axis]


RESHAPE = define(
    "Reshape", lambda xp, x, shape: x.reshape(shape), lambda x, shape: spec_of(shape, x.dtype)
)
TRANSPOSE = define(
    "Transpose",
    lambda xp, x, perm: x.transpose(perm),
    lambda x, perm: spec_of(tuple(x.shape[axis] for axis in perm), x.dtype),
)
BROADCAST_TO = define("BroadcastTo", "broadcast_to", _broadcast_spec)
CONCAT = define("ConcatV2", lambda xp, *xs, axis: xp.concatenate(xs, axis), _concat_spec, ANY)
PACK = define("Pack", lambda xp, *xs, axis: xp.stack(xs, axis), _stack_spec, ANY)
UNPACK = define(
    "Unpack",
    lambda xp, x, axis: tuple(x) if xp is np and not axis else xp.unstack(x, axis=axis),
    _unstack_specs,
)
SPLIT = define("SplitV", _split, _split_specs)


def reshape(
    a: TensorLike, shape: ShapeLike, order: str = "C", *, copy: bool | None = None
) -> Tensor:
    """Give the elements a new shape. One length may be -1, to be inferred.

    The order is row-major ("C") or column-major ("F"). Tensors are immutable, so `copy` makes no
    difference.
    """
    a = operand(a)
    new = asked = integers("Reshape", "shape", shape)
    if order != "C":
        if order != "F":
            raise ValueError(f"Reshape: order is {order!r}; tensors have no layout, use 'C' or 'F'")
        return transpose(reshape(transpose(a), asked[::-1]))
    if asked.count(-1) == 1 and 0 not in asked:
        new = tuple(a.size // -math.prod(asked) if n == -1 else n for n in asked)
    if math.prod(new) != a.size or min(new, default=0) < 0:
        raise ValueError(
            f"Reshape: shape {a.shape} has {a.size} elements, which do not fill shape {asked}; "
            "give lengths with that product, of which one may be -1"
        )
    return asarray(a) if new == a.shape else record(RESHAPE(shape=new), a)


def expand_dims(a: TensorLike, axis: ShapeLike = 0) -> Tensor:
    """Insert axes of length 1, at these positions of the result."""
    a = operand(a)
    ndim = a.ndim + len(integers("expand_dims", "axis", axis))
    axes, lengths = normalize_axes("expand_dims", axis, ndim), iter(a.shape)
    return reshape(a, [1 if i in axes else next(lengths) for i in range(ndim)])


def squeeze(a: TensorLike, axis: Axes = None) -> Tensor:
    """Remove these axes of length 1, or all such axes."""
    a = operand(a)
    ones = [i for i, length in enumerate(a.shape) if length == 1]
    axes = ones if axis is None else normalize_axes("squeeze", axis, a.ndim)
    if not set(axes).issubset(ones):
        raise ValueError(f"squeeze: axis {axis} of shape {a.shape} is not of length 1; index it")
    return reshape(a, [length for i, length in enumerate(a.shape) if i not in axes])


def transpose(a: TensorLike, axes: Sequence[int] | None = None) -> Tensor:
    """Reorder the axes; by default, reverse them."""
    a = operand(a)
    perm = normalize_axes("Transpose", axes, a.ndim)
    if len(perm) != a.ndim:
        raise ValueError(f"Transpose: axes {axes} do not cover shape {a.shape}; list every axis")
    return record(TRANSPOSE(perm=perm[::-1] if axes is None else perm), a)


def matrix_transpose(x: TensorLike, /) -> Tensor:
    """Swap the last two axes."""
    x = operand(x)
    if x.ndim < 2:
        raise ValueError(
            f"matrix_transpose: shape {x.shape} is not a matrix; give two axes or more"
        )
    return transpose(x, (*range(x.ndim - 2), -1, -2))


def broadcast_to(array: TensorLike, shape: ShapeLike) -> Tensor:
    """Repeat a tensor along new leading axes and along axes of length 1."""
    shape = integers("BroadcastTo", "shape", shape)
    if isinstance(array, Tensor) and array.shape == shape:
        return asarray(array)
    return record(BROADCAST_TO(shape=shape), array)


def _to_join(op_name: str, arrays: Sequence[TensorLike]) -> tuple[list[Any], int]:
    """Return the operands of a join, with scalars left weak, and the first one's rank."""
    operands = [x if type(x) is Tensor or type(x) in SCALAR_SPECS else operand(x) for x in arrays]
    if not operands:
        raise ValueError(f"{op_name}: the list of tensors is empty; give at least one")
    return operands, getattr(operands[0], "ndim", 0)


def concatenate(arrays: Sequence[TensorLike], /, axis: int | None = 0) -> Tensor:
    """Join tensors along an existing axis. With `axis=None`, flatten them first."""
    if axis is None:
        return concatenate([reshape(x, -1) for x in in_common_dtype(arrays)])
    operands, ndim = _to_join("ConcatV2", arrays)
    return record(CONCAT(axis=normalize_axis("ConcatV2", axis, ndim)), *operands)


def stack(arrays: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    operands, ndim = _to_join("Pack", arrays)
    return record(PACK(axis=normalize_axis("Pack", axis, ndim + 1)), *operands)


def unstack(x: TensorLike, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """Take a tensor apart along an axis, which the parts no longer have."""
    x = operand(x)
    axis = normalize_axis("Unpack", axis, x.ndim)
    return tuple(record_many(UNPACK(axis=axis), x)) if x.shape[axis] else ()


def split(ary: TensorLike, indices_or_sections: ShapeLike, axis: int = 0) -> list[Tensor]:
    """Cut a tensor into so many equal parts, or at these indices."""
    ary = operand(ary)
    axis = normalize_axis("SplitV", axis, ary.ndim)
    length = ary.shape[axis]
    if is_one(indices_or_sections):
        count = integer("SplitV", "indices_or_sections", indices_or_sections)
        if count <= 0 or length % count:
            raise ValueError(
                f"SplitV: axis {axis} has length {length}, which does not divide into {count} "
                "equal parts; give a divisor, or a list of indices"
            )
        return split_sizes(ary, (length // count,) * count, axis)
    cuts = integers("SplitV", "indices_or_sections", indices_or_sections)
    parts = [slice(start, stop) for start, stop in itertools.pairwise([0, *cuts, length])]
    sizes = tuple(len(range(length)[part]) for part in parts)
    if sum(sizes) != length:  # the indices go backwards, so parts overlap
        return [ary[on_axis(axis, part)] for part in parts]
    return split_sizes(ary, sizes, axis)


def split_sizes(x: TensorLike, sizes: Shape, axis: int) -> list[Tensor]:
    """Cut a tensor into parts of these lengths, which add up to that of the axis."""
    parts: list[Tensor] = record_all(SPLIT(sizes=sizes, axis=axis), (x,))
    return parts


permute_dims = transpose
concat = concatenate
