"""Adding, moving and broadcasting axes, composed of the ops in `manipulation.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gradtape.ops import shapes
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import broadcast_to, reshape, transpose
from gradtape.ops.conversion import asarray, operand
from gradtape.ops.shapes import ShapeLike, lengths, normalize_axes, normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Shape
from gradtape.tape.tensor import Operand

__all__ = [
    "shape", "ndim", "size", "ravel", "atleast_1d", "atleast_2d", "atleast_3d", "moveaxis",
    "rollaxis", "swapaxes", "broadcast_arrays", "broadcast_shapes",
]  # fmt: skip


def shape(a: TensorLike) -> Shape:
    """Return the length of each axis."""
    return operand(a).shape


def ndim(a: TensorLike) -> int:
    """Return the number of axes."""
    return operand(a).ndim


def size(a: TensorLike, axis: int | None = None) -> int:
    """Return the number of elements, in all or along an axis."""
    a = operand(a)
    return a.size if axis is None else a.shape[normalize_axis("size", axis, a.ndim)]


def ravel(a: TensorLike, order: str = "C") -> Tensor:
    """Return the elements along one axis, in row-major ("C") or column-major ("F") order."""
    return reshape(a, -1, order)


def flat_unless_axis(op_name: str, a: TensorLike, axis: int | None) -> tuple[Tensor, int]:
    """Return a tensor and an axis counted from the front. With no axis, flatten the tensor."""
    if axis is None:
        return ravel(a), 0
    a = asarray(a)
    return a, normalize_axis(op_name, axis, a.ndim)


def with_ndim(a: TensorLike, at_least: int) -> Tensor:
    """Add leading axes of length 1 until there are this many."""
    a = operand(a)
    return reshape(a, (1,) * (at_least - a.ndim) + a.shape)


def laid_along(values: TensorLike, axis: int, ndim: int) -> Tensor:
    """Lay the elements of `values` along one of `ndim` axes, ready to broadcast."""
    values = operand(values)
    return reshape(values, [values.size if i == axis else 1 for i in range(ndim)])


def _each(function: Callable[[TensorLike], Tensor], arys: Sequence[TensorLike]) -> Any:
    return function(arys[0]) if len(arys) == 1 else tuple(map(function, arys))


def atleast_1d(*arys: TensorLike) -> Any:
    """Give a scalar one axis. Several arguments give a tuple."""
    return _each(lambda a: with_ndim(a, 1), arys)


def atleast_2d(*arys: TensorLike) -> Any:
    """Make a row of a scalar or a vector. Several arguments give a tuple."""
    return _each(lambda a: with_ndim(a, 2), arys)


def atleast_3d(*arys: TensorLike) -> Any:
    """Make shape (1, n, 1) of (n,), and (m, n, 1) of (m, n). Several arguments give a tuple."""

    def deepened(a: TensorLike) -> Tensor:
        a = with_ndim(a, 2)
        return reshape(a, (*a.shape, 1)) if a.ndim == 2 else a

    return _each(deepened, arys)


def _reordered(a: TensorLike, order: list[int]) -> Tensor:
    return asarray(a) if order == sorted(order) else transpose(a, order)


def moveaxis(a: TensorLike, source: ShapeLike, destination: ShapeLike) -> Tensor:
    """Move axes to new positions. The others keep their order."""
    a = operand(a)
    moved = normalize_axes("moveaxis", source, a.ndim)
    places = normalize_axes("moveaxis", destination, a.ndim)
    if len(moved) != len(places):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length; give one "
            "destination for each axis"
        )
    arriving, others = dict(zip(places, moved)), (i for i in range(a.ndim) if i not in moved)
    return _reordered(a, [arriving[i] if i in arriving else next(others) for i in range(a.ndim)])


def rollaxis(a: TensorLike, axis: int, start: int = 0) -> Tensor:
    """Move an axis until it lies before the one that is now at `start`."""
    a = operand(a)
    axis = normalize_axis("rollaxis", axis, a.ndim)
    start = start if start == a.ndim else normalize_axis("rollaxis", start, a.ndim)
    return moveaxis(a, axis, start - 1 if axis < start else start)


def swapaxes(a: TensorLike, axis1: int, axis2: int) -> Tensor:
    """Exchange two axes."""
    a = operand(a)
    first, second = (normalize_axis("swapaxes", axis, a.ndim) for axis in (axis1, axis2))
    return _reordered(a, [{first: second, second: first}.get(i, i) for i in range(a.ndim)])


def broadcast_shapes(*args: ShapeLike) -> Shape:
    """Return the shape that these shapes broadcast to."""
    return shapes.broadcast_shapes(*[lengths("broadcast_shapes", each) for each in args])


def broadcast_arrays(*args: TensorLike) -> tuple[Tensor, ...]:
    """Broadcast tensors to their common shape."""
    operands = list(map(operand, args))
    common = shapes.broadcast_shapes(*[x.shape for x in operands])
    return tuple(broadcast_to(x, common) for x in operands)


def along(x: Operand, axis: int, start: int | None, stop: int | None) -> Tensor:
    """Slice one axis, which is counted from the front."""
    return x[on_axis(axis, slice(start, stop))]
