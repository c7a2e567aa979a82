"""Keeping a value on another device than the one that ops run on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax

from gradtape.tape.engine import backend
from gradtape.tape.engine.flush import read
from gradtape.tape.engine.trace import Away
from gradtape.tape.table import ops

if TYPE_CHECKING:
    from gradtape.tape.tensor import Tensor


def device_of(x: Any) -> Any:
    source = x._tensor()._source
    return source.array.device if type(source) is Away else backend.default_device()


def moved(x: Any, device: Any) -> Tensor:
    """Return a tensor equal to `x` that is stored on a device. Gradients flow through it."""
    target = _resolved(device)
    if target == device_of(x):
        return ops.asarray(x)
    y = ops.identity(x)
    if target != backend.default_device():
        array = read(y)
        backend.require_xla()
        with backend.own_scope():
            y._source = Away(jax.device_put(array, target))
    return y


def _resolved(device: Any) -> Any:
    try:
        found = jax.local_devices(backend=device)[0] if isinstance(device, str) else device
    except RuntimeError:  # JAX has no such platform here
        found = None
    if not (isinstance(found, jax.Device) and found.process_index == jax.process_index()):
        raise ValueError(
            f"to_device: device is {device!r}; give 'cpu' or one of {jax.local_devices()}"
        )
    return found
