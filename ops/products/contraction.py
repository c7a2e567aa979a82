"""Sums of products of tensors with labelled axes, composed onto `MatMul`.

`einsum`, `tensordot`, `dot` and `inner` differ only in how they label their operands' axes.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from gradtape.ops.arrays.manipulation import RESHAPE, TRANSPOSE
from gradtape.ops.conversion import astype
from gradtape.ops.products.matmul import matmul
from gradtape.ops.reductions.basic import sum as sum_over
from gradtape.tape import Tensor
from gradtape.tape.engine import Op, Shape
from gradtape.tape.record import record
from gradtape.tape.tensor import Operand

Labels = tuple[Hashable, ...]
"""One label per axis, none of them twice. Axes with the same label have the same length."""


class _Plan(NamedTuple):
    """How to make a product of two tensors. Each list of ops only moves elements."""

    prepare_a: list[Op]
    prepare_b: list[Op]
    transposed: tuple[bool, bool] | None
    """The attrs of the `MatMul`, or None if the product is elementwise."""
    summed: tuple[int, ...]
    """The axes that are summed after an elementwise product."""
    finish: list[Op]


def contract(a: Operand, a_labels: Labels, b: Operand, b_labels: Labels, out: Labels) -> Tensor:
    """Multiply `a` by `b`, summing over the labels that both have and `out` lacks."""
    plan = _plan(a_labels, a.shape, b_labels, b.shape, out)
    a, b = _apply(plan.prepare_a, a), _apply(plan.prepare_b, b)
    if plan.transposed:
        product = matmul(a, b, transpose_a=plan.transposed[0], transpose_b=plan.transposed[1])
    else:
        product = sum_in_dtype(a * b, plan.summed)
    for op in plan.finish:
        product = record(op, product)
    return product


def sum_in_dtype(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Sum as a matrix product does: integers are not widened, and bools are or-ed."""
    return astype(sum_over(x, axes), x.dtype) if axes else x


def _apply(moves: list[Op], x: Operand) -> Operand:
    for op in moves:
        x = record(op, x)
    return x


@lru_cache(maxsize=1024)
def _plan(a: Labels, a_shape: Shape, b: Labels, b_shape: Shape, out: Labels) -> _Plan:
    length = dict(zip(a + b, a_shape + b_shape))
    batch = tuple(label for label in a if label in b and label in out)
    inner = tuple(label for label in a if label not in out)
    rows = tuple(label for label in a if label not in b)
    columns = tuple(label for label in b if label not in a)

    def lengths(labels: Labels) -> Shape:
        return tuple(length[label] for label in labels)

    def arranged(labels: Labels, order: Labels, shape: Shape) -> list[Op]:
        return _transposing(labels, order) + _reshaping(lengths(order), shape)

    if not inner or (batch and not rows and not columns):
        # Outer products, and batches of dot products, are far slower as matrix products.
        full = a + columns if inner else out
        prepare_a, prepare_b = (
            arranged(
                labels,
                tuple(label for label in full if label in labels),
                tuple(length[label] if label in labels else 1 for label in full),
            )
            for labels in (a, b)
        )
        finish = _transposing(batch, out) if inner else []
        return _Plan(prepare_a, prepare_b, None, tuple(map(full.index, inner)), finish)

    def matrices(labels: Labels, first: Labels, second: Labels) -> tuple[list[Op], bool]:
        # `MatMul` swaps the two groups for free, where `Transpose` would copy the elements.
        swapped = bool(first and second) and labels[-1] in first
        first, second = (second, first) if swapped else (first, second)
        shape = (*lengths(batch), math.prod(lengths(first)), math.prod(lengths(second)))
        return arranged(labels, batch + first + second, shape), swapped

    prepare_a, transpose_a = matrices(a, rows, inner)
    prepare_b, transpose_b = matrices(b, inner, columns)
    shape = (*lengths(batch), math.prod(lengths(rows)), math.prod(lengths(columns)))
    order = batch + rows + columns
    finish = _reshaping(shape, lengths(order)) + _transposing(order, out)
    return _Plan(prepare_a, prepare_b, (transpose_a, transpose_b), (), finish)


def _transposing(old: Labels, new: Labels) -> list[Op]:
    return [] if old == new else [TRANSPOSE(perm=tuple(map(old.index, new)))]


def _reshaping(old: Shape, new: Shape) -> list[Op]:
    return [] if old == new else [RESHAPE(shape=new)]
