"""Keeping XLA from merging, on the CPU, what is quicker apart."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gradtape.tape.engine import Array, backend

_FEWEST_ELEMENTS = 1 << 12  # below this, anything is quick


def unfused(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Make a kernel read its operands from memory, and write its results there.

    XLA takes slices and products to be cheap, and so repeats them inside whatever reads them. For
    a kernel that reads each element many times, that can multiply a step's time. An optimization
    barrier does not stop it, being removed before fusion; but the branch that one hides does.
    """

    @functools.wraps(kernel)
    def apart(xp: Any, *arrays: Array, **attrs: Any) -> Any:
        run = functools.partial(kernel, xp, **attrs)
        if xp is np or arrays[0].size < _FEWEST_ELEMENTS or not backend.on_cpu():
            return run(*arrays)

        def never(*arrays: Array) -> Any:
            return jax.tree.map(jnp.zeros_like, jax.eval_shape(run, *arrays))

        return jax.lax.cond(jax.lax.optimization_barrier(np.True_), run, never, *arrays)

    return apart
