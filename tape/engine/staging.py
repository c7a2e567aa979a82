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


def _holders(candidates: list[Array]) -> list[int]:
    return list(map(sys.getrefcount, candidates))


_HOLDERS_WHEN_FREE = _holders([object()])[0] + 1  # the queue is one more


def _memory(size: int) -> Array:
    # An array that lies in some memory keeps a reference to it, and so does a thread that has just
    # chosen it. Choosing the first that is free keeps few in use, and those in the cache.
    candidates = list(_recent)
    for memory, holders in zip(candidates, _holders(candidates)):
        # If another thread had pushed it out of the queue, a user could pass for the queue.
        free = memory.size == size and holders == _HOLDERS_WHEN_FREE
        if free and id(memory) in map(id, list(_recent)):
            return memory
    memory = np.empty(size, np.uint8)
    if size <= _LARGEST_REUSED:
        _recent.append(memory)
    return memory
