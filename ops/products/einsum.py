"""`einsum`: simplify each operand, then multiply them two at a time in a cheap order."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.arrays.diagonals import diagonal
from gradtape.ops.arrays.manipulation import transpose
from gradtape.ops.conversion import astype, operand
from gradtape.ops.products import subscripts as notation
from gradtape.ops.products.contraction import Labels, contract, sum_in_dtype
from gradtape.tape import Tensor, promotion
from gradtape.tape.engine import Shape

__all__ = ["einsum"]

_MOST_OPERANDS_SEARCHED = 5  # trying every order takes factorial time

Order = str | tuple[tuple[int, ...], ...]


class _Simplification(NamedTuple):
    diagonals: list[tuple[int, int]]
    """Pairs of axes with one label. Each is replaced by its diagonal, as the last axis."""
    summed: tuple[int, ...]
    """Then the axes that only this operand has, or that it broadcasts."""


class _Product(NamedTuple):
    """One step. Its result joins the end of the list that `a` and `b` index."""

    a: int
    a_labels: Labels
    b: int
    b_labels: Labels
    out: Labels


def einsum(
    *operands: Any, optimize: bool | str | Sequence[Any] = True, dtype: DTypeLike | None = None
) -> Tensor:
    """Sum products of elements in Einstein's notation: `einsum("ij,jk->ik", a, b)`.

    NumPy's other form, `einsum(a, [0, 1], b, [1, 2], [0, 2])`, works too. Three or more operands
    are multiplied in a cheap order, unless `optimize` is False (left to right) or a path from
    `np.einsum_path`.
    """
    if operands and isinstance(operands[0], str):
        subscripts, given = operands[0], operands[1:]
    elif len(operands) >= 2:
        output = operands[-1] if len(operands) % 2 else None
        subscripts, given = notation.from_sublists(operands[1::2], output), operands[:-1:2]
    else:
        raise ValueError('einsum: give subscripts and then operands: einsum("ij,j->i", a, x)')
    tensors: list[Any] = [operand(x) for x in given]
    shapes = tuple([x.shape for x in tensors])
    simplifications, products, perm = _plan(subscripts, shapes, _order(optimize, len(shapes)))

    dtype = promotion.promote(*[x._spec for x in tensors]) if dtype is None else dtype
    for index, (diagonals, summed) in enumerate(simplifications):
        x = tensors[index] if tensors[index].dtype == dtype else astype(tensors[index], dtype)
        for axes in diagonals:
            x = diagonal(x, 0, *axes)
        tensors[index] = sum_in_dtype(x, summed)
    for a, a_labels, b, b_labels, out in products:
        tensors.append(contract(tensors[a], a_labels, tensors[b], b_labels, out))
    result: Tensor = tensors[-1]
    return result if products else transpose(result, perm)


def _order(optimize: bool | str | Sequence[Any], count: int) -> Order:
    """Return the name of a search, or a path."""
    if optimize is True:
        return "optimal" if count <= _MOST_OPERANDS_SEARCHED else "greedy"
    if not optimize:
        return (tuple(range(count)),)
    if isinstance(optimize, str):
        if optimize in ("greedy", "optimal"):
            return optimize
    elif isinstance(optimize, list | tuple) and optimize[0] == "einsum_path":
        return tuple(map(tuple, optimize[1:]))
    raise ValueError(
        f"einsum: optimize is {optimize!r}; give a bool, 'greedy', 'optimal', or a path from "
        "np.einsum_path"
    )


@lru_cache(maxsize=1024)
def _plan(
    subscripts: str, shapes: tuple[Shape, ...], order: Order
) -> tuple[list[_Simplification], list[_Product], tuple[int, ...]]:
    """Return what to do to each operand, their products, and how to transpose a lone operand."""
    inputs, output = notation.parse(subscripts, shapes)
    lengths = notation.lengths_of(inputs, shapes)
    # An operand takes part in a label unless it only broadcasts along it.
    spanned = [
        {label for label, n in zip(labels, shape) if n == lengths[label]}
        for labels, shape in zip(inputs, shapes)
    ]
    simplifications, terms = [], []
    for index, labels in enumerate(inputs):
        needed = spanned[index] & set(output).union(*spanned[:index], *spanned[index + 1 :])
        diagonals, labels = _diagonals(labels)
        summed = tuple(axis for axis, label in enumerate(labels) if label not in needed)
        simplifications.append(_Simplification(diagonals, summed))
        terms.append(tuple(label for label in labels if label in needed))
    if len(terms) == 1:
        return simplifications, [], tuple(map(terms[0].index, output))
    path = _search(terms, output, lengths, order) if isinstance(order, str) else order
    return simplifications, _products(terms, output, path), ()


def _diagonals(labels: Labels) -> tuple[list[tuple[int, int]], Labels]:
    """Return the diagonals that leave no label twice, and the labels after taking them."""
    diagonals = []
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            pair = first, labels.index(label, first + 1)
            diagonals.append(pair)
            labels = (*[other for axis, other in enumerate(labels) if axis not in pair], label)
    return diagonals, labels


def _search(
    terms: list[Labels], output: Labels, lengths: dict[Any, int], method: str
) -> Sequence[tuple[int, ...]]:
    """Ask NumPy for a cheap order, showing it stand-ins that take no memory."""
    number = {label: index for index, label in enumerate(lengths)}
    arguments: list[Any] = []
    for labels in terms:
        stand_in = np.broadcast_to(0.0, [lengths[label] for label in labels])
        arguments += stand_in, [number[label] for label in labels]
    arguments.append([number[label] for label in output])
    # By default it allows no intermediate larger than the operands, however much that would save.
    return np.einsum_path(*arguments, optimize=(method, sys.maxsize))[0][1:]


def _products(
    terms: list[Labels], output: Labels, path: Sequence[tuple[int, ...]]
) -> list[_Product]:
    """Follow a path. Each entry takes some of the waiting terms, and appends their product."""
    labels, waiting, products = list(terms), list(range(len(terms))), []
    for entry in path:
        group = [term for position, term in enumerate(waiting) if position in entry]
        if not entry or len(group) != len(entry):
            break
        a, *others = group
        for b in others:
            waiting = [term for term in waiting if term not in (a, b)]
            needed = set(output).union(*[labels[term] for term in waiting])
            # Shared labels first is the order in which `MatMul` leaves them.
            shared = [label for label in labels[a] if label in labels[b]]
            kept = tuple(x for x in dict.fromkeys((*shared, *labels[a], *labels[b])) if x in needed)
            labels.append(kept if waiting else output)
            products.append(_Product(a, labels[a], b, labels[b], labels[-1]))
            a = len(labels) - 1
        waiting = [*(term for term in waiting if term != a), a]
    else:
        if len(waiting) == 1:
            return products
    raise ValueError(
        f"einsum: the path {list(path)} does not combine {len(terms)} operands into one; get one "
        "from np.einsum_path for the same subscripts"
    )
