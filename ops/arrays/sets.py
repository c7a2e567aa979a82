"""Which elements are nonzero, distinct, or members of a set, and how often each occurs.

Except for `isin`, the shape of the result depends on the values. So these functions read them, and
cannot be used inside a transform that traces, such as `vmap`.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gradtape.ops.arrays.axes import ravel
from gradtape.ops.arrays.creation import full, zeros
from gradtape.ops.arrays.sorting import searchsorted, sort
from gradtape.ops.arrays.taking import take
from gradtape.ops.bounds import in_range
from gradtape.ops.conversion import asarray, astype, operand
from gradtape.ops.define import float64_if_exact
from gradtape.ops.shapes import integer, lengths, normalize_axis
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine.spec import BFLOAT16

__all__ = [
    "nonzero", "flatnonzero", "argwhere", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "bincount", "isin",
]  # fmt: skip


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def nonzero(a: TensorLike) -> tuple[Tensor, ...]:
    """Return the key of the nonzero elements: a vector of indices for each axis."""
    a = operand(a)
    if not a.ndim:
        raise ValueError("nonzero: a 0-d tensor has no indices; use atleast_1d first")
    return tuple(map(asarray, np.nonzero(a._read())))


def flatnonzero(a: TensorLike) -> Tensor:
    """Return the positions of the nonzero elements, in flat order."""
    return asarray(np.flatnonzero(operand(a)._read()))


def argwhere(a: TensorLike) -> Tensor:
    """Return the indices of the nonzero elements, one element to a row."""
    return asarray(np.argwhere(operand(a)._read()))


def unique(
    ar: TensorLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """Return the distinct elements, or slices along an axis, in sorted order.

    With any flag the result is a tuple, which goes on with where each first occurs, the indices
    that rebuild `ar`, and how often each occurs. The first occurrence gets the gradient.
    """
    ar = operand(ar)
    axis = None if axis is None else normalize_axis("unique", axis, ar.ndim)
    # NumPy sorts bfloat16 without regard for NaN.
    values = ar._read().astype(np.float32) if ar.dtype == BFLOAT16 else ar._read()
    _, first, inverse, counts = np.unique(values, True, True, True, axis, equal_nan=equal_nan)
    wanted = zip((first, inverse, counts), (return_index, return_inverse, return_counts))
    distinct, extras = take(ar, first, axis), [asarray(x) for x, flag in wanted if flag]
    return (distinct, *extras) if extras else distinct


def unique_all(x: TensorLike, /) -> UniqueAllResult:
    """Return all that `unique` can. Each NaN is distinct."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: TensorLike, /) -> UniqueCountsResult:
    """Return the distinct elements, and how often each occurs. Each NaN is distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: TensorLike, /) -> UniqueInverseResult:
    """Return the distinct elements, and the indices that rebuild `x`. Each NaN is distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: TensorLike, /) -> Tensor:
    """Return the distinct elements, sorted. Each NaN is distinct."""
    return asarray(unique(x, equal_nan=False))


def bincount(x: TensorLike, /, weights: TensorLike | None = None, minlength: int = 0) -> Tensor:
    """Count how often each integer from 0 up occurs in a vector, or add up its weights."""
    x = operand(x)
    if x.ndim != 1 or (weights is not None and operand(weights).shape != x.shape):
        raise ValueError(f"bincount: x has shape {x.shape}; give a vector, and a weight for each")
    x = astype(x, int) if x.dtype == bool or not x.size else x
    (at_least,) = lengths("bincount", integer("bincount", "minlength", minlength), "minlength")
    bins = max(at_least, int(x._read().max(initial=0)) + 1) if x.size else at_least
    terms = asarray(1 if weights is None else weights)
    dtype = terms.dtype if weights is None else float64_if_exact(terms.dtype)
    return zeros(bins, dtype).at[in_range("bincount: value", x, 0, bins)].add(terms)


def isin(
    element: TensorLike,
    test_elements: TensorLike,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    """Say whether each element is among `test_elements`. `assume_unique` makes no difference."""
    element, members = operand(element), sort(ravel(test_elements))
    if not members.size:
        return full(element.shape, bool(invert))
    nearest = take(members, searchsorted(members, element), mode="clip")
    found: Tensor = nearest != element if invert else nearest == element
    return found
