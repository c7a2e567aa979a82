"""Draws of bools, integers and elements."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops import shapes
from gradtape.ops.arrays.keys import on_axis
from gradtape.ops.arrays.manipulation import reshape
from gradtape.ops.arrays.sorting import stable_order
from gradtape.ops.bounds import require_within
from gradtape.ops.conversion import as_dtype, astype, operand
from gradtape.ops.define import FLOAT64, INT64, define
from gradtape.ops.elementwise.logic import less
from gradtape.ops.random import bits
from gradtape.ops.random.arguments import draw_shape, shape_of
from gradtape.ops.random.continuous import UNIFORM, standard_gumbel
from gradtape.ops.random.state import next_key
from gradtape.ops.shapes import ShapeLike
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Op, Shape, Spec, spec_of
from gradtape.tape.record import record, record_many
from gradtape.tape.tensor import Operand

__all__ = ["bernoulli", "integers", "categorical", "permutation", "choice"]


def _integers(xp: Any, key: Array, low: Array, last: Array, shape: Shape) -> Array:
    high_word, count = bits.words(xp, key, shape), last - low + np.uint64(1)
    offset = bits.below(high_word, bits.words(xp, key, shape, block=1), count)
    return low + xp.where(count == 0, high_word, offset)  # a count of 2**64 wraps around to 0


def _shuffle(xp: Any, key: Array, count: int) -> Array:
    """Sort random words whose low bits hold their positions, which is quicker than `argsort`."""
    width = count.bit_length()
    tagged = bits.words(xp, key, (count,)) >> width << width | xp.arange(count, dtype=bits.KEY)
    return (xp.sort(tagged) & np.uint64(2**width - 1)).astype(INT64)


def _race(xp: Any, key: Array, logits: Array, shape: Shape) -> Array:
    """Add Gumbel noise to logits. The largest sum is a draw from their softmax."""
    return logits + standard_gumbel(xp, key, shape, FLOAT64)


def _evidence(valid: Array) -> Array:
    return valid.astype(INT64).reshape(1)


def _categorical(xp: Any, key: Array, logits: Array, shape: Shape) -> tuple[Array, Array]:
    top = logits.max(-1, keepdims=True)
    sums = _race(xp, key, logits - top, (*shape, logits.shape[-1]))
    return xp.argmax(sums, -1), _evidence(xp.isfinite(top).all())


def _weighted(xp: Any, key: Array, p: Array, shape: Shape, replace: bool) -> tuple[Array, Array]:
    count = math.prod(shape)
    enough = (p > 0).sum() >= (1 if replace else count)
    valid = _evidence((p >= 0).all() & xp.isfinite(p.sum()) & enough)
    if not replace:
        ranking = stable_order(xp, -_race(xp, key, xp.log(p), p.shape), 0)
        return ranking[:count].reshape(shape), valid
    totals = xp.cumsum(p)
    levels = bits.open_fraction(bits.words(xp, key, shape), FLOAT64) * totals[-1]
    return xp.searchsorted(totals, levels).astype(INT64), valid


def _with_check(name: str, compute: Any, complaint: str) -> Op:
    """Define a draw from weights, whose second result says whether they were valid."""

    def infer(key: Spec, weights: Spec, shape: Shape, **attrs: Any) -> tuple[Spec, Spec]:
        return spec_of(shape, INT64), spec_of((1,), INT64)

    def verify(valid: Any, **attrs: Any) -> None:
        if not np.all(valid):
            raise ValueError(complaint)

    return define(name, compute, infer, lambda *_, **attrs: [bits.KEY, FLOAT64], verify=verify)


INTEGERS = define("RandomUniformInt", _integers, lambda *_, shape: spec_of(shape, bits.KEY))
SHUFFLE = define("RandomShuffle", _shuffle, lambda key, count: spec_of((count,), INT64))
CATEGORICAL = _with_check(
    "Multinomial",
    _categorical,
    "categorical: a row of logits holds NaN, +inf or only -inf; give each row a finite maximum",
)
WEIGHTED = _with_check(
    "RandomChoice",
    _weighted,
    "choice: p has a negative or non-finite weight, or too few positive ones; give one positive "
    "weight, or one per draw if replace=False",
)


def bernoulli(shape: ShapeLike, p: TensorLike = 0.5) -> Tensor:
    """Draw bools, each True with probability `p`."""
    shape = draw_shape("bernoulli", shape, p=shape_of(p))
    require_within("bernoulli", "p", p, 0, 1)
    # In float32 no probability could be below 6e-8.
    return less(record(UNIFORM(shape=shape, dtype=FLOAT64), next_key()), p)


def integers(
    shape: ShapeLike, low: int, high: int | None = None, dtype: DTypeLike = np.int64
) -> Tensor:
    """Draw evenly from `low` to `high - 1`, or from 0 to `low - 1` if `high` is not given."""
    shape, dtype = draw_shape("integers", shape), as_dtype("integers", dtype)
    if dtype.kind not in "iu":
        raise TypeError(f"integers: dtype is {dtype}; use an integer dtype")
    low, high = shapes.integers("integers", "the range", (0, low) if high is None else (low, high))
    limits = np.iinfo(dtype)
    if not limits.min <= low < high <= limits.max + 1:
        raise ValueError(
            f"integers: cannot draw {dtype} values from [{low}, {high}); use low < high, and a "
            "dtype that holds the range"
        )
    ends = np.uint64(low % 2**64), np.uint64((high - 1) % 2**64)
    return astype(record(INTEGERS(shape=shape), next_key(), *ends), dtype)


def categorical(shape: ShapeLike, logits: TensorLike) -> Tensor:
    """Draw class indices from `softmax(logits)`. The rows of `logits` broadcast to `shape`."""
    logits = operand(logits)
    if not logits.ndim or not logits.shape[-1]:
        raise ValueError(
            f"categorical: the logits have shape {logits.shape}; give them a last axis of classes"
        )
    shape = draw_shape("categorical", shape, **{"the batch of logits": logits.shape[:-1]})
    return record_many(CATEGORICAL(shape=shape), next_key(), logits)[0]


def _population(name: str, a: TensorLike, axis: int) -> tuple[Operand | None, int, int]:
    """Return the tensor to draw from (None for a range), the axis, and its length."""
    if isinstance(a, int | np.integer):
        return None, shapes.normalize_axis(name, axis, 1), draw_shape(name, int(a))[0]
    a = operand(a)
    axis = shapes.normalize_axis(name, axis, a.ndim)
    return a, axis, a.shape[axis]


def _pick(population: Operand | None, axis: int, indices: Tensor) -> Tensor:
    return indices if population is None else population[on_axis(axis, indices)]


def permutation(x: TensorLike, axis: int = 0) -> Tensor:
    """Return `x` shuffled along `axis`. An integer stands for `arange(x)`."""
    population, axis, length = _population("permutation", x, axis)
    return _pick(population, axis, record(SHUFFLE(count=length), next_key()))


def choice(
    shape: ShapeLike,
    a: TensorLike,
    replace: bool = True,
    p: TensorLike | None = None,
    axis: int = 0,
) -> Tensor:
    """Draw elements of `a` along `axis`, with weights `p`. An integer stands for `arange(a)`."""
    shape = draw_shape("choice", shape)
    population, axis, length = _population("choice", a, axis)
    count = math.prod(shape)
    if not length or (count > length and not replace):
        raise ValueError(
            f"choice: cannot draw {count} of {length} elements with replace={replace}; give more"
        )
    if p is not None:
        p = operand(p)
        if p.shape != (length,):
            raise ValueError(f"choice: p has shape {p.shape}; give {length} weights, in a vector")
        indices = record_many(WEIGHTED(shape=shape, replace=bool(replace)), next_key(), p)[0]
    elif replace:
        indices = integers(shape, length)
    else:
        indices = reshape(permutation(length)[:count], shape)
    return _pick(population, axis, indices)
