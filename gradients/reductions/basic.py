"""Gradients of reductions."""

from __future__ import annotations

import math

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import formulas, not_differentiable
from gradtape.ops.shapes import reduced_shape
from gradtape.tape import Tensor

Axis = tuple[int, ...]


def kept(y: Tensor, x: Tensor, axis: Axis) -> Tensor:
    """Give a reduction of `x` its reduced axes back, at length 1, so that it broadcasts."""
    return ops.reshape(y, reduced_shape(x.shape, axis, keepdims=True)) if y.ndim else y


def _sum(g: Tensor, x: Tensor, out: Tensor, axis: Axis, keepdims: bool) -> Tensor:
    return ops.broadcast_to(kept(g, x, axis), x.shape)


def _mean(g: Tensor, x: Tensor, out: Tensor, axis: Axis, keepdims: bool) -> Tensor:
    return _sum(share(g, math.prod(x.shape[i] for i in axis)), x, out, axis, keepdims)


def share(g: Tensor, count: Tensor | int) -> Tensor:
    """Divide by a count, which may be too large for half precision."""
    return (g.astype("float32") if g.dtype.itemsize == 2 else g) / count


def _extremum(g: Tensor, x: Tensor, out: Tensor, axis: Axis, keepdims: bool) -> Tensor:
    winners = (x == kept(out, x, axis)) | ops.isnan(x)
    # Counting in int64, as a plain `sum` would, takes twice as long.
    ties = ops.sum(winners, axis, "float32" if x.dtype.itemsize < 8 else x.dtype, keepdims=True)
    return masks.select(winners, share(kept(g, x, axis), ties))


formulas("Sum", _sum)
formulas("Mean", _mean)
formulas("Max", _extremum)
formulas("Min", _extremum)
not_differentiable("ArgMax", "ArgMin", "Any", "All")

masks.moves("Sum", "Mean")
