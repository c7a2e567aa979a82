"""Private copies of NumPy inputs, in memory that XLA can read where it lies."""

from __future__ import annotations

import sys
from collections import deque

import numpy as np

from gradtape.tape.engine.spec import Array

_LARGE_BYTES = 1 << 16
"""From this size on, an array's copy costs more than the bookkeeping that avoids it."""

_ALIGNMENT = 64
_LARGEST_REUSED = 16 << 20

_recent: deque[Array] = deque(maxlen=8)
"""Memory for the next batches. Fresh pages from the system take longer than the copy itself."""


def host_copy(array: Array) -> Array:
    """Copy a NumPy array. A large copy is aligned."""
    return array.copy() if array.nbytes < _LARGE_BYTES else aligned_copy(array)


def aligned_copy(array: Array) -> Array:
    """Copy an array to host memory that XLA can use as it is."""
    memory = _memory(array.nbytes + _ALIGNMENT)
    copy = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % _ALIGNMENT)
    copy[...] = array
    return copy


def _memory(size: int) -> Array:
    # Taking one out of the queue claims it, and an array that lies in it keeps a reference to it.
    probe = np.empty(0)
    for _ in range(len(_recent)):
        try:
            memory = _recent.popleft()
        except IndexError:  # another thread has taken the rest
            break
        free = memory.size == size and sys.getrefcount(memory) == sys.getrefcount(probe)
        _recent.append(memory)
        if free:
            return memory
    memory = np.empty(size, np.uint8)
    if size <= _LARGEST_REUSED:
        _recent.append(memory)
    return memory
