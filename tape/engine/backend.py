"""The engine's dealings with JAX: which device, which options, and in which scope."""

from __future__ import annotations

import functools
import os
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.extend.core import find_top_trace

from gradtape.tape.engine.spec import Array

LIBRARY_FUSIONS = "xla_cpu_experimental_ynn_fusion_type"

# With XLA's default library fusions, `max` and `min` lose NaNs from 4,096 elements on (JAX 0.10).
# The library's convolution uses only one core, so that leaves its matrix product.
_CPU_OPTIONS = {
    LIBRARY_FUSIONS: "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    "xla_cpu_prefer_vector_width": 512,  # where the processor has it; the default is 256
}

LOST = (
    "this value was lost: a compiled step failed after taking over its memory. Assign the "
    "variable a new value, or gt.restore it, to go on"
)

_SECONDS_OF_POLLING = 200e-6
_LARGEST_BLOCK_KEPT = 31 << 20

forked = False
"""True in a child forked after XLA had started, where any call into XLA would hang."""


@functools.cache
def on_cpu() -> bool:
    """Say whether JAX's default device is the CPU. The first call starts the backend."""
    os.register_at_fork(after_in_child=_note_fork)
    # glibc keeps freed memory for reuse only up to the size of the largest block that it has freed.
    # Until it has seen this one, a cold step spends a third of its time getting fresh pages.
    np.empty(_LARGEST_BLOCK_KEPT, np.uint8)
    return bool(jax.default_backend() == "cpu")


def default_device() -> Any:
    """Return the device that this process's tensors are on."""
    return jax.local_devices()[0]


@functools.cache
def memory_bytes() -> int:
    """Return the memory of all the devices together, which no tensor can exceed."""
    if on_cpu():
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * int(jax.process_count())
    # An allocator that takes memory as it goes reports no limit.
    limit = (default_device().memory_stats() or {}).get("bytes_limit") or sys.maxsize
    return int(limit * jax.device_count())


def is_here(array: Array) -> bool:
    """Say whether a JAX array is on that device, at least in part."""
    return default_device() in array.devices()


def _note_fork() -> None:
    global forked
    forked = True


def require_xla() -> None:
    """Raise where a call into XLA would hang."""
    if forked:
        raise RuntimeError(
            "this op needs XLA, which cannot run in a process that was forked after gradtape had "
            "been used; start workers with multiprocessing.get_context('spawn')"
        )


def own_scope() -> Any:
    """Return the scope, local to this thread, in which we call JAX.

    There it leaves 64-bit values alone. It also computes at once while a user's `jax.jit` is
    tracing, when it would otherwise give us tracers to store in variables. Always asking for
    that would cost the smallest steps a tenth of their time.
    """
    return jax.enable_x64(True) if find_top_trace(()) is _NOT_TRACING else _outside_the_trace()


@contextmanager
def _outside_the_trace() -> Iterator[None]:
    with jax.enable_x64(True), jax.core.eval_context():
        yield


with jax.core.eval_context():
    _NOT_TRACING = find_top_trace(())


def is_full_width() -> bool:
    """Say whether a kernel may use 64-bit values. Under a user's `jax.jit` it often may not."""
    return bool(jax.dtypes.canonicalize_dtype(np.float64) == np.float64)


def jit(
    function: Callable[..., Any],
    donate: Sequence[int] = (),
    cpu_options: Mapping[str, object] | None = None,
) -> Any:
    """Wrap `function` for compilation. Call the result inside `own_scope()`."""

    def program(*arrays: Array) -> Any:
        # A GPU would otherwise round float32 factors to TF32. JAX's own setting opts in to that.
        precision = jax.config.values["jax_default_matmul_precision"] or "highest"
        with jax.default_matmul_precision(precision), jax.numpy_rank_promotion("allow"):
            return function(*arrays)

    options = {**_CPU_OPTIONS, **(cpu_options or {})} if on_cpu() else None
    return jax.jit(program, donate_argnums=tuple(donate), compiler_options=options)


def unwrap_interrupt(error: Exception) -> None:
    """Raise Ctrl-C again, if it struck inside JAX's caches and came out as this error."""
    if "KeyboardInterrupt" in str(error):
        raise KeyboardInterrupt from None


def to_host(array: Array) -> Array:
    """Wait for an array, and return it as NumPy's. The result may share its memory."""
    if not (isinstance(array, (np.ndarray, np.generic)) or array.is_ready()):
        # Going to sleep and being woken adds 50 us, which is as long as a small step takes.
        deadline = time.perf_counter() + _SECONDS_OF_POLLING
        while not array.is_ready() and time.perf_counter() < deadline:
            pass
    try:
        return np.asarray(array)
    except jax.errors.JaxRuntimeError as error:
        raise RuntimeError(f"{LOST}. The failure was: {error}") from None
    except RuntimeError:
        if array.is_fully_addressable or array.is_fully_replicated:
            raise
        raise RuntimeError(
            "this tensor's rows are in several processes; call gt.parallel.gather(x) in all of them"
        ) from None


def device_copy(array: Array) -> Array:
    """Copy an array to a device buffer that shares memory with nothing."""
    # JAX may alias a NumPy array whatever `may_alias` says, but it does copy one of its own.
    own = array if isinstance(array, jax.Array) else jax.device_put(array)
    return jax.device_put(own, may_alias=False).block_until_ready()


def keep_from_donation(value: object, array: Array) -> None:
    """Hold a value's array for as long as the value lives: a shared array is never donated."""
    weakref.finalize(value, id, array)
