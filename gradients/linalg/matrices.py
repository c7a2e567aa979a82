"""What the gradients of linear algebra share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradtape import ops
from gradtape.gradients import masks
from gradtape.ops.linalg.matrices import adjoint, on_diagonal
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, rules


def row(x: Tensor) -> Tensor:
    return ops.expand_dims(x, -2)


def column(x: Tensor) -> Tensor:
    return ops.expand_dims(x, -1)


def as_matrix(x: Tensor) -> Tensor:
    """Give one number per matrix two more axes, so that it broadcasts."""
    return ops.expand_dims(x, (-2, -1))


def triangle(g: Tensor, lower: bool, unit_diagonal: bool = False) -> Tensor:
    """Keep the gradient of the triangle that was read. The rest is dead."""
    read = ops.tri(g.shape[-1], k=-int(unit_diagonal), dtype=bool)
    return masks.select(read if lower else read.mT, g)


def onto_lower(g: Tensor) -> Tensor:
    """Turn the gradient of a Hermitian matrix into that of the lower triangle it was read from."""
    return triangle(ops.where(on_diagonal(g), ops.real(g), g + adjoint(g)), lower=True)


def largest(x: Tensor, axis: int | tuple[int, ...]) -> Tensor:
    """Return the largest magnitude along `axis`, which is kept."""
    return ops.linalg.vector_norm(x, axis=axis, keepdims=True, ord=math.inf)


def resolution(x: Tensor) -> float:
    """Return the relative size below which what a factorisation gives is mostly rounding."""
    # Some 4,000 roundings in double precision. Single precision can spare only 16.
    return 1e-12 if np.finfo(x.dtype).bits == 64 else 2e-6


def resolved(divisor: Tensor, scale: Tensor) -> Tensor:
    """Return `divisor`, with NaN where it is lost in the rounding of numbers of size `scale`.

    Equal eigenvalues seldom come out exactly equal. Dividing one rounding error by another would
    give a gradient that is finite and wrong.
    """
    return nan_where(ops.abs(divisor) <= resolution(divisor) * scale, divisor)


def nan_where(condition: Tensor, x: Tensor) -> Tensor:
    """Put NaN into `x` by multiplying. Selecting it would make the next derivative zero."""
    return x * ops.where(condition, math.nan, ops.ones((), x.dtype))


def mixes(*names: str, axis: int | tuple[int, ...]) -> None:
    """Declare ops that are linear in each operand but the first, and mix its elements along `axis`.

    So what is wholly dead there stays dead, and a bad matrix spoils no other of its stack.
    """

    def rule(op: Op, operands: Sequence[Any]) -> Tensor:
        result: Tensor = masks.unmasked(op, operands)
        for g in operands[1:]:
            if isinstance(g, Masked):
                result = masks.select(ops.any(g.live, axis, keepdims=True), result)
        return result

    rules.update(dict.fromkeys(names, rule))
