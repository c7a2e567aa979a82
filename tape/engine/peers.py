"""The other processes: check, before each joint run, that all are about to do the same thing.

A collective pairs up with whichever collective comes next on the other side. If the programs
differ, the result is a hang or a wrong number. So every meeting starts with one exchange that
always has the same shape, and in which each process says what it has come for.
"""

from __future__ import annotations

import functools
import queue
import threading
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine.mesh import placement
from gradtape.tape.engine.spec import Array

timeout: float | None = None
"""How many seconds to wait for the others. None unless this process has joined any."""

meetings = 0
"""How many times the processes have met, which is the same in all."""

_lost: str | None = None
_tags: dict[int, int] = {}


def digest(*things: object) -> int:
    """Return 32 bits that depend on the things' text alone, and so are equal in any process."""
    return zlib.crc32(repr(things).encode())


def checksum(array: Array) -> int:
    """Return 32 bits that depend on an array's elements."""
    return zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def tag(array: Array, number: int) -> Array:
    """Note a number that stands for a device array's elements, so that nobody has to read them."""
    if id(array) not in _tags:
        weakref.finalize(array, _tags.pop, id(array))
    _tags[id(array)] = number
    return array


def fingerprint(array: Array, trust_tags: bool = True) -> int:
    """Return a number that is equal in two processes only if their arrays are."""
    if not isinstance(array, jax.Array):
        return checksum(array)
    if array.is_fully_addressable and not (trust_tags and id(array) in _tags):
        tag(array, checksum(array))
    return _tags.get(id(array), 0)


@functools.cache
def _to_everyone() -> Any:
    return jax.jit(lambda rows: rows, out_shardings=placement(everyone=True))


def _all_gather(numbers: Sequence[int]) -> Any:
    # One row per device, so that this opens the very connections that a training step will use.
    rows = np.tile(np.array(numbers, np.uint32), (jax.local_device_count(), 1))
    split = jax.make_array_from_process_local_data(placement(everyone=True, split=True), rows)
    # JAX does not promise that each process's devices are listed together, or are equally many.
    _, firsts = np.unique([device.process_index for device in jax.devices()], return_index=True)
    return np.asarray(_to_everyone()(split))[firsts]


def exchange(numbers: Sequence[int]) -> Any:
    """Return a table with each process's numbers as a row. All must give equally many."""
    global _lost
    if _lost:
        raise RuntimeError(_lost)
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def ask() -> None:
        try:
            replies.put(_all_gather(numbers))
        except Exception as error:
            replies.put(error)

    # A collective cannot be cancelled, so another thread does the waiting.
    threading.Thread(target=ask, daemon=True).start()
    try:
        reply = replies.get(timeout=timeout)
    except queue.Empty:
        reply = TimeoutError(f"no answer in {timeout} s, which is gt.parallel.initialize's timeout")
    if isinstance(reply, Exception):
        _lost = (
            "parallel: lost contact with another process, which has died, is stuck, or did not "
            f"come to this step; restart all of them from a checkpoint ({reply})"
        )
        raise RuntimeError(_lost)
    return reply


def meet(purpose: int, program: int = 0, inputs: int = 0) -> tuple[bool, bool]:
    """Wait for all processes, and say whether they have the same `program`, and `inputs`."""
    global meetings
    table = exchange([purpose, program, inputs])
    meetings += 1
    same_purpose, same_program, same_inputs = (table == table[0]).all(0)
    if not same_purpose:
        raise out_of_step(table[:, 0])
    return bool(same_program), bool(same_inputs)


@contextmanager
def awaited(name: str) -> Iterator[None]:
    """Leave the block only when all processes have finished it, and raise in all if any failed."""
    failed = True
    try:
        yield
        failed = False
    finally:
        if timeout and not all(meet(digest(name), inputs=failed)) and not failed:
            raise RuntimeError(f"{name}: it failed in another process, whose error says why")


def out_of_step(column: Any) -> RuntimeError:
    """Return the error for processes whose entries in `column` differ."""
    return RuntimeError(
        f"parallel: processes 0 and {np.argmax(column != column[0])} are out of step: they have "
        "come to different computations. From gt.parallel.shard to optimizer.step, every process "
        "must run the same ops on the same shapes and read the same values, and every process "
        "must call gt.save. Move what only one process does, such as printing, after the step"
    )


def require_same(names: Sequence[str], arrays: Sequence[Array]) -> None:
    """Raise in every process, unless each array has the same elements in all."""
    table = exchange([fingerprint(array, trust_tags=False) for array in arrays])
    different = [name for name, same in zip(names, (table == table[0]).all(0)) if not same]
    if different:
        more = f" and {len(different) - 3} more" * (len(different) > 3)
        raise RuntimeError(
            f"parallel: the processes have different values of {', '.join(different[:3])}{more}. "
            "Give all of them the same seeds, weights, numbers and batches. Data that each one "
            "loads for itself goes through gt.parallel.shard(batch, per_process=True)"
        )
