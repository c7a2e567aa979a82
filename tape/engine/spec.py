"""What is known about a value before it is computed: its shape and dtype."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np

Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = Any
"""A NumPy array or scalar, a JAX array, or a JAX tracer: whatever a kernel is handed."""

BOOL = np.dtype(np.bool_)
BFLOAT16 = np.dtype(jnp.bfloat16)

KINDS: dict[DType, str] = {np.dtype(code): np.dtype(code).kind for code in "?bhiqBHIQefdFD"}
KINDS[BFLOAT16] = "f"
"""Every supported dtype, with its kind: b(ool), i(nt), u(nsigned), f(loat) or c(omplex)."""


@dataclass(frozen=True, eq=False, slots=True)
class Spec:
    """A shape and a dtype. Get one from `spec_of`, so that cache keys can hash it by identity."""

    shape: Shape
    dtype: DType
    weak: bool
    """True for a scalar operand that adopts the dtype of the tensor it is combined with."""
    kind: str
    size: int
    inexact: bool

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


@lru_cache(maxsize=8192)
def spec_of(shape: Shape, dtype: DType, weak: bool = False) -> Spec:
    """Return the shared `Spec` of a shape and a dtype."""
    if dtype not in KINDS:
        raise TypeError(
            f"dtype {dtype} is not supported; convert the data to a bool, integer, float or "
            "complex dtype"
        )
    kind = KINDS[dtype]
    return Spec(shape, dtype, weak, kind, math.prod(shape), kind in "fc")


def broadcasts_to(small: Shape, large: Shape) -> bool:
    """Say whether one shape broadcasts to another, without changing it."""
    return len(small) <= len(large) and all(a in (1, b) for a, b in zip(small[::-1], large[::-1]))


SCALAR_SPECS: dict[type, Spec] = {
    **{dtype.type: spec_of((), dtype, kind in "fc") for dtype, kind in KINDS.items()},
    **{kind: spec_of((), np.dtype(kind), True) for kind in (bool, int, float, complex)},
}
"""The spec of each type of scalar. Python's scalars and NumPy's inexact ones are weak."""
