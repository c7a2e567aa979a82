"""How arrays lie on several devices: split by rows, or as one copy on each."""

from __future__ import annotations

import functools
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from gradtape.tape.engine.spec import Array

_AXES = ("gradtape_batch",)


@functools.cache
def placement(*, everyone: bool, split: bool = False) -> Any:
    """Return the sharding that copies or splits an array: over our devices, or all processes'."""
    devices = jax.devices() if everyone else jax.local_devices()
    mesh = Mesh(np.array(devices), _AXES, axis_types=(AxisType.Auto,))
    return NamedSharding(mesh, PartitionSpec(*_AXES) if split else PartitionSpec())


def on_mesh(source: Any) -> bool:
    """Say whether a value's source is an array on several devices, or placed as if it were."""
    if not isinstance(source, jax.Array):
        return False
    sharding = source.sharding
    ours = isinstance(sharding, NamedSharding) and sharding.mesh.axis_names == _AXES
    return ours or len(sharding.device_set) > 1


def spread(array: Array) -> Array:
    """Put a copy of an array on each of our devices, unless it is on the mesh already."""
    return array if on_mesh(array) else jax.device_put(array, placement(everyone=False))


def seen_as(array: Array, *, everyone: bool) -> Array:
    """Return the same buffers, as our own copies of an array or as part of all processes'."""
    buffers = [shard.data for shard in array.addressable_shards]
    sharding = placement(everyone=everyone)
    return jax.make_array_from_single_device_arrays(array.shape, sharding, buffers)
