"""Piecewise linear interpolation."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops.arrays.manipulation import concatenate
from gradtape.ops.arrays.sorting import argsort, searchsorted
from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import INEXACT, elementwise
from gradtape.ops.elementwise.arithmetic import abs
from gradtape.ops.elementwise.logic import isnan
from gradtape.ops.elementwise.selection import clip, minimum, where
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array
from gradtape.tape.record import record

__all__ = ["interp"]


def _lerp(xp: Any, t: Array, start: Array, end: Array) -> Array:
    """Go a fraction `t` of the way. The ends are exact, even beside an infinite value."""
    between = start + t * xp.where(xp.isinf(start), end, end - start)
    return xp.where(t == 0, start, xp.where(t == 1, end, between))


LERP = elementwise("Lerp", _lerp, INEXACT)


def interp(
    x: TensorLike,
    xp: TensorLike,
    fp: TensorLike,
    left: TensorLike | None = None,
    right: TensorLike | None = None,
    period: TensorLike | None = None,
) -> Tensor:
    """Evaluate at `x` the line that joins the points `(xp, fp)`. `xp` must be increasing.

    Beyond the ends, the result is `left` or `right`, by default the nearest `fp`; unless the points
    repeat with a `period`. Every argument is differentiable. At one of the points, the gradient is
    that of the segment to its right, or of the last segment. Like NumPy's, the result is 64-bit.
    """
    x, xp, fp = operand(x), operand(xp), operand(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"interp: xp has shape {xp.shape} and fp {fp.shape}; give two vectors of one length, "
            "with at least one point"
        )
    if "c" in (x._spec.kind, xp._spec.kind):
        raise TypeError(f"interp: x is {x.dtype} and xp {xp.dtype}; only fp may be complex")
    x, xp = astype(x, np.float64), astype(xp, np.float64)
    fp = astype(fp, np.complex128 if fp._spec.kind == "c" else np.float64)
    if period is not None:
        return interp(*_within_one_period(x, xp, fp, period))

    last = xp.size - 1
    start = clip(searchsorted(xp, x, "right") - 1, 0, max(last - 1, 0))
    end = minimum(start + 1, last)
    lower, upper = xp[start], xp[end]
    # The last segment may have no width. Any other such segment is never looked up.
    t = where((lower == upper) & ~isnan(x), 1.0, (x - lower) / (upper - lower))
    inside = record(LERP, t, fp[start], fp[end])
    below, above = fp[0] if left is None else left, fp[last] if right is None else right
    return where(x < xp[0], below, where(x > xp[last], above, inside))


def _within_one_period(
    x: Tensor, xp: Tensor, fp: Tensor, period: TensorLike
) -> tuple[Tensor, Tensor, Tensor]:
    """Wrap the coordinates, and repeat the last point before the first and the first after."""
    if isinstance(period, int | float | np.number) and period == 0:
        raise ValueError("interp: period is 0; give a nonzero period, or None")
    period = abs(period)
    xp = xp % period
    order = argsort(xp)
    xp, fp = xp[order], fp[order]
    xp = concatenate([xp[-1:] - period, xp, xp[:1] + period])
    return x % period, xp, concatenate([fp[-1:], fp, fp[:1]])
