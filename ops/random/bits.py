"""Where random bits come from: SplitMix64, written out in integer arithmetic.

A key is one uint64. Word `i` of its stream is a hash of `key + (i + 1) * GAMMA`, so all the words
can be computed at once, and NumPy and XLA agree on every bit. The hash is two multiplications,
which XLA fuses into whatever uses the words.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gradtape.tape.engine import Array, DType, Shape

KEY = np.dtype(np.uint64)
GAMMA = np.uint64(0x9E3779B97F4A7C15)
_LOW_HALF = np.uint64(0xFFFFFFFF)


def scramble(z: Array) -> Array:
    """Hash uint64 words. No two words have the same hash."""
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> 31)


def words(xp: Any, key: Array, shape: Shape, block: int = 0) -> Array:
    """Return the first words of a key's stream, or a later `block` of as many."""
    count = math.prod(shape)
    start = key + np.uint64((block * count + 1) * int(GAMMA) % 2**64)
    return scramble(start + xp.arange(count, dtype=KEY).reshape(shape) * GAMMA)


def fraction(bits: Array, dtype: DType, digits: int) -> Array:
    """Return the top `digits` bits of each word as a number in [0, 1)."""
    # Processors convert signed integers to floats faster than unsigned ones, and narrow faster.
    top = (bits >> (64 - digits)).astype(np.int32 if digits < 32 else np.int64)
    return top.astype(dtype) * 2.0**-digits


def open_fraction(bits: Array, dtype: DType) -> Array:
    """Return each word as a number strictly between 0 and 1, whose logarithm is finite."""
    digits = np.finfo(dtype).nmant
    return fraction(bits, dtype, digits) + 2.0 ** -(digits + 1)


def below(high: Array, low: Array, limit: Array) -> Array:
    """Scale the 128-bit fraction `high.low` to an integer below `limit`.

    One word modulo `limit` would favour small results, by up to a factor of two.
    """
    middle = high * limit
    carry = middle + _high_word(low, limit) < middle
    return _high_word(high, limit) + carry.astype(KEY)


def _high_word(a: Array, b: Array) -> Array:
    """Return the top 64 bits of the 128-bit product."""
    a1, a0, b1, b0 = a >> 32, a & _LOW_HALF, b >> 32, b & _LOW_HALF
    cross = a1 * b0 + (a0 * b0 >> 32)
    return a1 * b1 + (cross >> 32) + (a0 * b1 + (cross & _LOW_HALF) >> 32)
