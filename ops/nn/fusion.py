"""Keeping XLA from merging, on the CPU, what is quicker apart."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gradtape.ops.reductions.basic import _sum
from gradtape.tape.engine import Array, backend

_FEWEST_ELEMENTS = 1 << 12  # below this, anything is quick


def _matters(xp: Any, x: Array) -> bool:
    return xp is not np and backend.on_cpu() and x.size >= _FEWEST_ELEMENTS


def summed(xp: Any, x: Array, axis: tuple[int, ...]) -> Array:
    """Sum, keeping the axes. Several leading ones are ten times quicker to sum as one."""
    if not (_matters(xp, x) and len(axis) > 1 and axis[-1] == len(axis) - 1):
        return _sum(xp, x, axis, True)
    # Without the barrier, XLA would fold the reshape back into the sum.
    rows = jax.lax.optimization_barrier(x.reshape(math.prod(x.shape[: len(axis)]), -1))
    return rows.sum(0).reshape((1,) * len(axis) + x.shape[len(axis) :])


def unfused(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Make a kernel read its operands from memory, and write its results there.

    XLA takes slices and products to be cheap, and so repeats them inside whatever reads them. For
    a kernel that reads each element many times, that can multiply a step's time. An optimization
    barrier does not stop it, being removed before fusion; but the branch that one hides does.
    """

    @functools.wraps(kernel)
    def apart(xp: Any, *arrays: Array, **attrs: Any) -> Any:
        run = functools.partial(kernel, xp, **attrs)
        if not _matters(xp, arrays[0]):
            return run(*arrays)

        def never(*arrays: Array) -> Any:
            return jax.tree.map(jnp.zeros_like, jax.eval_shape(run, *arrays))

        return jax.lax.cond(jax.lax.optimization_barrier(np.True_), run, never, *arrays)

    return apart
