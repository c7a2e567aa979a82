"""How masks start, and how the linear ops pass them on. `tape/masks.py` says why they exist.

Each rule keeps one invariant: a masked gradient is exactly zero wherever it is not live.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from gradtape import ops
from gradtape.tape import Tensor
from gradtape.tape.engine import Op
from gradtape.tape.masks import Masked, plain, rules
from gradtape.tape.record import record


def select(condition: Tensor, g: Tensor) -> Tensor:
    """Return `g` where `condition` holds. Elsewhere it is dead, and stays zero whatever follows."""
    selected = ops.where(condition, plain(g), 0)
    return Masked(selected, lambda: condition & g.live if isinstance(g, Masked) else condition, g)


def all_live(g: Tensor) -> Tensor:
    """Give `g` a mask if it has none, so that the zeros that an op pads it with are dead."""
    return g if isinstance(g, Masked) else Masked(g, lambda: True)


def live(g: Any) -> Any:
    """Return the mask of an operand: True if it has none, unless it is the literal 0."""
    return g.live if isinstance(g, Masked) else not (type(g) is int and g == 0)


def unmasked(op: Op, operands: Sequence[Any]) -> Any:
    """Record an op as if its operands had no masks."""
    return record(op, *map(plain, operands))


def preserves_zeros(*names: str) -> None:
    """Declare elementwise ops whose result is zero wherever their first operand is."""

    def rule(op: Op, operands: Sequence[Any]) -> Tensor:
        result, g = unmasked(op, operands), operands[0]
        keeps = isinstance(g, Masked) and result._spec.inexact
        return Masked(result, lambda: g.live, g) if keeps else result

    rules.update(dict.fromkeys(names, rule))


def scales(*names: str, linear_in: int = 1) -> None:
    """Declare elementwise ops that multiply their first `linear_in` operands by something.

    That something may be infinite or NaN, so the result is cleaned. The `where` is recorded like
    any op, and starts the same mask when this gradient is differentiated in its turn.
    """

    def rule(op: Op, operands: Sequence[Any]) -> Tensor:
        result: Tensor = unmasked(op, operands)
        factors = [x.live for x in operands[:linear_in] if isinstance(x, Masked)]
        return select(functools.reduce(ops.logical_and, factors), result) if factors else result

    rules.update(dict.fromkeys(names, rule))


def adds(*names: str) -> None:
    """Declare ops that add or subtract their operands. A sum is live where any term is."""

    def rule(op: Op, operands: Sequence[Any]) -> Tensor:
        result: Tensor = unmasked(op, operands)
        if not all(isinstance(x, Masked) for x in operands):
            return result
        return Masked(
            result, lambda: functools.reduce(ops.logical_or, map(live, operands)), *operands
        )

    rules.update(dict.fromkeys(names, rule))


def moves(*names: str, data: slice = slice(0, 1)) -> None:
    """Declare ops that only move, repeat or sum the elements of their `data` operands.

    Such an op does to the masks what it does to the data. It must accept bools.
    """

    def rule(op: Op, operands: Sequence[Any]) -> Any:
        results = unmasked(op, operands)
        if not any(isinstance(x, Masked) for x in operands[data]):
            return results

        @functools.cache
        def moved() -> Any:
            masks = list(map(plain, operands))
            masks[data] = [
                ops.broadcast_to(live(x), getattr(x, "shape", ())) for x in operands[data]
            ]
            return record(op, *masks)

        def masked(result: Tensor, index: int | None) -> Tensor:
            return Masked(
                result,
                lambda: ops.astype(moved() if index is None else moved()[index], bool),
                *operands,
            )

        if isinstance(results, list):
            return [masked(result, index) for index, result in enumerate(results)]
        return masked(results, None)

    rules.update(dict.fromkeys(names, rule))


rules["*"] = unmasked
