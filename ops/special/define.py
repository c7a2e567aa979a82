"""How a special function is defined: SciPy runs it cold, and JAX's namesake compiles it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax.scipy.special
import numpy as np
import scipy.special

from gradtape.ops.define import REAL_QUOTIENT, elementwise, half_in_float32
from gradtape.tape.engine import Array, Op


def library(xp: Any) -> Any:
    """Return the module of special functions that goes with an array namespace."""
    return scipy.special if xp is np else jax.scipy.special


def special(name: str, compute: str | Callable[..., Array]) -> Op:
    """Create a real elementwise op from a kernel, or from the name of a function of `library`."""

    def kernel(xp: Any, *arrays: Array, **attrs: Any) -> Array:
        if isinstance(compute, str):
            return getattr(library(xp), compute)(*arrays)
        return compute(xp, *arrays, **attrs)

    return elementwise(name, half_in_float32(kernel), REAL_QUOTIENT)
