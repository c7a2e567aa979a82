"""Handing a value to another library through DLPack."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from gradtape.tape.engine import backend, mesh, staging
from gradtape.tape.engine.flush import read
from gradtape.tape.engine.spec import BFLOAT16
from gradtape.tape.engine.trace import Value

_CPU = (1, 0)
"""DLPack's device type and device number for host memory."""


def device() -> tuple[int, int]:
    """Return DLPack's name for the device that tensors are on."""
    kind, number = _CPU if backend.on_cpu() else jax.device_put(np.int8(0)).__dlpack_device__()
    return kind, number


def export(value: Value, copy: bool | None, **options: Any) -> Any:
    """Return a capsule of a copy of the value; or with `copy=False`, of its own memory."""
    array = read(value)
    if copy is not False and mesh.on_mesh(array):  # a capsule describes one device's memory
        array = backend.to_host(array)
    if copy is not False and backend.on_cpu() and array.dtype != BFLOAT16:
        return staging.aligned_copy(backend.to_host(array)).__dlpack__(**options)
    backend.require_xla()
    with backend.own_scope():
        if copy is not False:
            return backend.device_copy(array).__dlpack__(**options)
        if not isinstance(array, jax.Array):
            # A cold result may be a broadcast, or a view of a cached constant. It moves, once, to
            # a buffer of its own.
            stored, array = array, backend.device_copy(array)
            if value._source is stored:  # and not pending in another thread
                value._source = array
        backend.keep_from_donation(value, array)
        return array.__dlpack__(copy=False, **options)
