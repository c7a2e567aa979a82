"""Diagonals and triangles of matrices. Diagonal `k` is where the column less the row is `k`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.axes import moveaxis, ravel
from gradtape.ops.arrays.gathering import GATHER, SCATTER
from gradtape.ops.arrays.ranges import arange
from gradtape.ops.conversion import Device, asarray, astype, check_device, operand
from gradtape.ops.define import define
from gradtape.ops.elementwise.selection import where
from gradtape.ops.shapes import integer, lengths
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import Array, Shape, spec_of
from gradtape.tape.record import record

__all__ = [
    "eye", "tri", "tril", "triu", "diagonal", "diag", "diagflat", "diag_indices", "tril_indices",
    "triu_indices",
]  # fmt: skip

_INT32 = np.dtype(np.int32)


def _diagonal_numbers(xp: Any, shape: Shape) -> Array:
    return xp.arange(shape[1], dtype=_INT32) - xp.arange(shape[0], dtype=_INT32)[:, None]


DIAGONAL_NUMBERS = define(
    "DiagonalNumbers", _diagonal_numbers, lambda shape: spec_of(shape, _INT32)
)


def _numbers(op_name: str, rows: int, columns: int | None) -> Tensor:
    """Return a matrix that says which diagonal each of its elements is on."""
    shape = lengths(op_name, (rows, rows if columns is None else columns))
    return record(DIAGONAL_NUMBERS(shape=shape))


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Tensor:
    """Return an N by M matrix with ones on diagonal `k`. `eye(n)` is NumPy's `identity(n)`."""
    check_device("eye", device)
    return astype(
        _numbers("eye", N, M) == integer("eye", "k", k), float if dtype is None else dtype
    )


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """Return an N by M matrix with ones on and below diagonal `k`."""
    return astype(
        _numbers("tri", N, M) <= integer("tri", "k", k), float if dtype is None else dtype
    )


def _numbers_of(op_name: str, shape: Shape) -> Tensor:
    if not shape:
        raise ValueError(f"{op_name}: a 0-d tensor has no triangle; give a matrix")
    rows = shape[-2] if len(shape) > 1 else shape[0]  # a vector is repeated, to make a square
    return _numbers(op_name, rows, shape[-1])


def tril(m: TensorLike, k: int = 0) -> Tensor:
    """Zero what is above diagonal `k` of the last two axes."""
    m = operand(m)
    # False is the zero that widens no dtype.
    return where(_numbers_of("tril", m.shape) <= integer("tril", "k", k), m, False)


def triu(m: TensorLike, k: int = 0) -> Tensor:
    """Zero what is below diagonal `k` of the last two axes."""
    m = operand(m)
    return where(_numbers_of("triu", m.shape) >= integer("triu", "k", k), m, False)


def _positions(count: int, k: int) -> tuple[Tensor, Tensor]:
    """Return the rows and the columns of the first elements of diagonal `k`."""
    steps = arange(count)
    return steps - k if k < 0 else steps, steps + k if k > 0 else steps


def diagonal(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """Replace two axes with a last one, which runs along one of their diagonals."""
    a, k = operand(a), integer("diagonal", "offset", offset)
    if a.ndim < 2:
        raise ValueError(f"diagonal: shape {a.shape} is not a matrix; give two axes or more")
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    count = min(a.shape[-2] + min(k, 0), a.shape[-1] - max(k, 0))
    return record(GATHER(pattern=".ii"), a, *_positions(count, k))


def diag(v: TensorLike, k: int = 0) -> Tensor:
    """Return diagonal `k` of a matrix, or a matrix that has a vector on diagonal `k`."""
    v = operand(v)
    if v.ndim not in (1, 2):
        raise ValueError(f"diag: shape {v.shape} is no vector or matrix; use diagonal or diagflat")
    return diagonal(v, k) if v.ndim == 2 else diagflat(v, k)


def diagflat(v: TensorLike, k: int = 0) -> Tensor:
    """Return a square matrix with the elements of `v` on diagonal `k`, and zeros elsewhere."""
    v, k = ravel(v), integer("diagflat", "k", k)
    side = v.size + abs(k)
    return record(SCATTER(pattern="ii", shape=(side, side)), v, *_positions(v.size, k))


def diag_indices(n: int, ndim: int = 2) -> tuple[Tensor, ...]:
    """Return the key of the main diagonal of a tensor whose `ndim` axes have length `n`."""
    return (arange(n),) * ndim


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    """Return the key of the elements of an n by m matrix that are on or below diagonal `k`."""
    return tuple(map(asarray, np.tril_indices(n, k, m)))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Tensor, ...]:
    """Return the key of the elements of an n by m matrix that are on or above diagonal `k`."""
    return tuple(map(asarray, np.triu_indices(n, k, m)))
