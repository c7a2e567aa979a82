"""The ops behind `std` and `gt.linalg.norm`. They scale their operand, to stay in range."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradtape.ops.define import QUOTIENT, define, elementwise, real_dtype
from gradtape.ops.reductions.basic import summed
from gradtape.ops.reductions.lowering import reduced
from gradtape.ops.shapes import reduced_shape
from gradtape.tape.engine import Array, Spec, spec_of

Axis = tuple[int, ...]


def _magnitudes(xp: Any, x: Array) -> Array:
    return xp.abs(x.astype(xp.float32) if x.dtype.itemsize == 2 else x)


def _euclidean_norm(xp: Any, x: Array, axis: Axis, keepdims: bool) -> Array:
    x = _magnitudes(xp, x)
    largest = reduced(xp, "max" if x.size else "sum", x, axis, True)  # of nothing, it is 0
    # Scaling by a power of two is exact, and it is needed only towards the ends of the range.
    # The shift keeps the squares of all that it applies to well inside that range.
    exponent, one = np.finfo(x.dtype).maxexp, x.dtype.type(1)
    edge, shift = 2.0 ** (exponent // 4), one * 2.0 ** (exponent * 5 // 8)
    scale = xp.where(largest > edge, 1 / shift, xp.where(largest < 1 / edge, shift, one))
    result = xp.sqrt(summed(xp, xp.square(x * scale), axis, True)) / scale
    return result if keepdims else result.squeeze(axis)


def _p_norm(xp: Any, x: Array, axis: Axis, keepdims: bool, p: float) -> Array:
    x = _magnitudes(xp, x)
    extreme, initial = (x.max, 0) if p > 0 else (x.min, math.inf)
    dominant = extreme(axis, keepdims=True, initial=initial)
    ratios = x / xp.where(x == 0, 1, dominant)
    result = dominant * (ratios**p).sum(axis, keepdims=True) ** (1 / p)
    result = xp.where((dominant == 0) | xp.isinf(dominant), dominant, result)
    return result if keepdims else result.squeeze(axis)


def _norm_spec(x: Spec, axis: Axis, keepdims: bool, **attrs: Any) -> Spec:
    return spec_of(reduced_shape(x.shape, axis, keepdims), real_dtype(x.dtype))


EUCLIDEAN_NORM = define("EuclideanNorm", _euclidean_norm, _norm_spec, QUOTIENT)
P_NORM = define("PNorm", _p_norm, _norm_spec, QUOTIENT)
# `x / norm`, but 0 at the origin. Unlike a `where`, it keeps the infinite derivative there.
DIV_BY_NORM = elementwise("DivByNorm", lambda xp, x, norm: x / xp.where(x == 0, 1, norm), QUOTIENT)
