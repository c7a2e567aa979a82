"""Trigonometry for large float32 arrays on the CPU, where XLA calls libm once per element.

These kernels have no calls and no branches, so XLA vectorises them. They work in float64 and round
once, which keeps every result within 0.53 of a unit in the last place.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from gradtape.ops.elementwise.series import polynomial, sin_pi
from gradtape.tape.engine import Array, backend

_WORTH_COMPILING = 512
"""Elements. Below this the saving is a microsecond or two, and the kernel is slower to compile."""

# The binary digits of 1 / (2 pi), 28 at a time: each piece times a float32 is exact in float64.
_DIGITS = (0x28BE60D, 0xB939105, 0x4A7F09D, 0x5F47D4D, 0x377036D, 0x8A5664F, 0x10E4107)
_TURNS_PER_RADIAN = [digits * 2.0 ** (-28 * (i + 1)) for i, digits in enumerate(_DIGITS)]
_SINE_TERMS = 7
_ARCTAN_SERIES = [(-1) ** k / (2 * k + 1) for k in range(10)]


def _wave(x: Array, first_zero: float) -> Array:
    """Return the sine wave that rises through 0 at `first_zero` half turns."""
    turns = [x * piece for piece in _TURNS_PER_RADIAN]
    fractions = [turn - jnp.rint(turn) for turn in turns]
    half_turns = jnp.rint(2 * sum(fractions) - first_zero)
    # Summing again, from the nearest zero, keeps the digits of a result that is close to it.
    offset = sum(fractions, -0.5 * (half_turns + first_zero))
    value = sin_pi(2 * offset, _SINE_TERMS)
    return jnp.where(jnp.floor(half_turns / 2) == half_turns / 2, value, -value)


def _sin(x: Array) -> Array:
    return jnp.where(x == 0, x, _wave(x, 0))  # for the sign of -0.0


def _cos(x: Array) -> Array:
    return _wave(x, -0.5)


def _arctan2(y: Array, x: Array) -> Array:
    # By symmetry, find the angle in the first octant, from whichever of its edges is nearer.
    low, high = jnp.minimum(abs(x), abs(y)), jnp.maximum(abs(x), abs(y))
    upper = low > math.tan(math.pi / 8) * high
    slope = jnp.where(upper, low - high, low) / jnp.where(upper, low + high, high)
    angle = slope * polynomial(_ARCTAN_SERIES, slope * slope) + jnp.where(upper, math.pi / 4, 0)
    angle = jnp.where(high == 0, 0, jnp.where(low == math.inf, math.pi / 4, angle))
    angle = jnp.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return jnp.copysign(jnp.where(jnp.signbit(x), math.pi - angle, angle), y)


_KERNELS: dict[str, Callable[..., Array]] = {
    "sin": _sin,
    "cos": _cos,
    "tan": lambda x: _sin(x) / _cos(x),
    "arcsin": lambda x: _arctan2(x, jnp.sqrt(1 - x * x)),
    "arccos": lambda x: _arctan2(jnp.sqrt(1 - x * x), x),
    "arctan": lambda x: _arctan2(x, jnp.ones_like(x)),
    "arctan2": _arctan2,
}


def _applies(arrays: tuple[Array, ...]) -> bool:
    return (
        arrays[0].dtype == np.float32
        and max(x.size for x in arrays) >= _WORTH_COMPILING
        and backend.on_cpu()
        and backend.is_full_width()
    )


def vectorised(name: str) -> Callable[..., Array]:
    """Return a kernel that uses this file's function of that name, where that is faster."""

    def kernel(xp: Any, *arrays: Array) -> Array:
        if xp is np or not _applies(arrays):
            return getattr(xp, name)(*arrays)
        return _KERNELS[name](*[x.astype(np.float64) for x in arrays]).astype(np.float32)

    return kernel
