"""Powers and chains of matrices, and the array API's stricter forms of NumPy's products."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops import surface as ops
from gradtape.ops.conversion import operand
from gradtape.ops.linalg.matrices import matrices, on_diagonal, square
from gradtape.ops.linalg.systems import inv
from gradtape.ops.shapes import integer
from gradtape.ops.surface import matmul, matrix_transpose, tensordot, vecdot
from gradtape.tape import Tensor, TensorLike

__all__ = [
    "matrix_power", "multi_dot", "outer", "cross", "diagonal", "trace", "matmul",
    "matrix_transpose", "tensordot", "vecdot",
]  # fmt: skip


def matrix_power(a: TensorLike, n: int) -> Tensor:
    """Raise each matrix to an integer power. A negative one is a power of the inverse."""
    a, n = square("matrix_power", a), integer("matrix_power", "n", n)
    if n == 0:  # selected over `a`, so that the gradient is zero rather than missing
        return ops.where(True, on_diagonal(a), a)
    result = base = inv(a) if n < 0 else ops.asarray(a)
    for bit in f"{abs(n):b}"[1:]:  # each binary digit doubles the exponent so far, and may add 1
        result = result @ result
        if bit == "1":
            result = result @ base
    return result


def _cheapest_cuts(sides: Sequence[int]) -> dict[tuple[int, int], int]:
    """Say where to cut each run of a chain whose matrix `i` is `sides[i]` by `sides[i + 1]`."""
    costs = dict.fromkeys(itertools.pairwise(range(len(sides))), 0)
    cuts = {}
    for length in range(2, len(sides)):
        for start in range(len(sides) - length):
            stop = start + length
            size = sides[start] * sides[stop]
            costs[start, stop], cuts[start, stop] = min(
                (costs[start, cut] + costs[cut, stop] + size * sides[cut], cut)
                for cut in range(start + 1, stop)
            )
    return cuts


def multi_dot(arrays: Sequence[TensorLike]) -> Tensor:
    """Multiply a chain of matrices in the cheapest order. The first and last may be vectors."""
    chain = [ops.asarray(x) for x in arrays]
    if len(chain) < 2:
        raise ValueError(f"multi_dot: the chain has {len(chain)} array(s); give two or more")
    if len(chain) == 2:
        return ops.dot(*chain)
    first, *middle, last = chain
    if any(x.ndim != 2 for x in middle) or not {first.ndim, last.ndim} <= {1, 2}:
        raise np.linalg.LinAlgError(
            f"multi_dot: shapes {[x.shape for x in chain]} are no chain of matrices; give each "
            "two axes, or the first and last one"
        )
    rows = first.shape[0] if first.ndim == 2 else 1
    columns = last.shape[1] if last.ndim == 2 else 1
    cuts = _cheapest_cuts([rows, *(x.shape[0] for x in chain[1:]), columns])

    def product(start: int, stop: int) -> Tensor:
        if stop == start + 1:
            return chain[start]
        return product(start, cuts[start, stop]) @ product(cuts[start, stop], stop)

    return product(0, len(chain))


def outer(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the outer product of two vectors."""
    x1, x2 = operand(x1), operand(x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(
            f"linalg.outer: shapes {x1.shape} and {x2.shape} are not both vectors; gt.outer "
            "flattens them"
        )
    return ops.outer(x1, x2)


def cross(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    """Return the cross products of the vectors of length 3 along `axis`."""
    return ops.cross(x1, x2, axis=axis)


def diagonal(x: TensorLike, /, *, offset: int = 0) -> Tensor:
    """Return a diagonal of each matrix: the main one, or that `offset` above it."""
    return ops.diagonal(matrices("diagonal", x), offset, -2, -1)


def trace(x: TensorLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """Add up a diagonal of each matrix: the main one, or that `offset` above it."""
    return ops.trace(matrices("trace", x), offset, -2, -1, dtype)
