"""Noticing that an array or a random generator has changed in place."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

import numpy as np


def unchanged(array: Any) -> Callable[[], bool]:
    """Return the function that says whether an array still holds what it holds now."""
    shape, dtype = np.shape(array), np.asarray(array).dtype
    snapshot = bytearray(np.asarray(array).tobytes())

    def check() -> bool:
        now = np.asarray(array, order="C")
        # A bytearray compares itself with any buffer by `memcmp`, which needs no copy.
        data: Any = now.tobytes() if dtype.hasobject else now.ravel().view("B").data
        return (now.shape, now.dtype) == (shape, dtype) and bool(snapshot == data)

    return check


def generator_state(generator: Any) -> str:
    """Return something that changes whenever a generator, NumPy's or Python's, is drawn from."""
    if isinstance(generator, random.Random):
        return str(hash(generator.getstate()))
    if isinstance(generator, np.random.RandomState):
        _, key, *rest = generator.get_state()
        return str((hash(np.asarray(key).tobytes()), rest))
    return str(generator.bit_generator.state)


def global_generators() -> tuple[str, str]:
    """Return something that changes whenever NumPy's or Python's global generator is drawn from."""
    owners: Any = (np.random.random, random.random)
    return generator_state(owners[0].__self__), generator_state(owners[1].__self__)
