"""Jacobians: one backward pass, traced once and mapped over the rows of an identity matrix."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from gradtape.tape.engine.spec import Spec, spec_of
from gradtape.tape.masks import Masked
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor
from gradtape.tape.tracing import Tracing

_INDEX = spec_of((), np.dtype(np.int64))


def jacobians(
    name: str,
    pull_back: Callable[[Tensor], Sequence[Tensor | None]],
    target: Spec,
    batch_axes: int = 0,
) -> list[Tensor | None]:
    """Return a target's Jacobian for each source, given the backward pass from a seed.

    The first `batch_axes` axes count examples, which all take their row at once.
    """
    if target.kind == "c":
        raise TypeError(
            f"{name}: the result is {target}, and a complex Jacobian is ambiguous; differentiate "
            "gt.real and gt.imag of it"
        )
    shape = target.shape[batch_axes:]
    count = math.prod(shape)
    if count == 1:
        gradients = pull_back(ops.ones(target.shape, target.dtype))
        return [
            g if g is None else ops.reshape(g, target.shape + g.shape[batch_axes:])
            for g in gradients
        ]
    connected: list[bool] = []

    def row(index: Tensor) -> list[Tensor]:
        chosen = ops.broadcast_to(ops.reshape(ops.arange(count) == index, shape), target.shape)
        seed = ops.astype(chosen, target.dtype)
        # The seed's zeros select nothing, so they are a mask. But masks under a map are slow, and
        # they only ever remove NaNs. So a row is done again with its mask only if it has any.
        quick, careful = pull_back(seed), pull_back(Masked(seed, chosen))
        connected[:] = [gradient is not None for gradient in quick]
        return [gradient for gradient in (*quick, *careful) if gradient is not None]

    tracing = Tracing(name, row, [_INDEX])
    rows = iter(ops.map_rows(tracing, [ops.arange(count)], count, patched=True))

    def block(x: Tensor) -> Tensor:
        x = ops.moveaxis(x, 0, batch_axes) if batch_axes else x
        return ops.reshape(x, target.shape + x.shape[1 + batch_axes :])

    return [block(next(rows)) if is_connected else None for is_connected in connected]
