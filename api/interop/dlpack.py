"""Taking in another library's array through DLPack. The way out is `Tensor.__dlpack__`."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from gradtape.ops.conversion import Device, asarray, check_device
from gradtape.tape import Tensor
from gradtape.tape.engine import Array, backend
from gradtape.tape.tensor import Operand, wrap

__all__ = ["from_dlpack"]

_HOST_MEMORY = (1, 3)
"""DLPack's device types for plain host memory, and for host memory that CUDA has pinned."""


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Tensor:
    """Make a tensor of any array that speaks DLPack, such as PyTorch's, JAX's or NumPy's.

    >>> gt.from_dlpack(np.arange(3.0)).tolist()
    [0.0, 1.0, 2.0]

    The array is copied. With `copy=False` the tensor shares its memory instead, and nothing may
    write to that memory any more: pending ops and tapes would see the change.
    """
    check_device("from_dlpack", device)
    if isinstance(x, Operand):
        return asarray(x, copy=copy)
    if not hasattr(x, "__dlpack__"):
        raise TypeError(
            f"from_dlpack: a {type(x).__name__} has no __dlpack__ method; pass the array itself, "
            "or use gt.asarray"
        )
    if hasattr(x, "is_neg") and x.is_neg():  # PyTorch would export it with the sign missing
        raise BufferError("from_dlpack: this tensor is a negated view; call .resolve_neg() first")
    if copy is not False:
        return asarray(x if isinstance(x, np.ndarray | jax.Array) else _view(x, copy=None))
    view = _view(x, copy=False)
    if not (backend.on_cpu() if isinstance(view, np.ndarray) else backend.is_here(view)):
        raise BufferError(
            f"from_dlpack: the array is not on {backend.default_device()}, where tensors are, so "
            "it has to be copied; leave out copy=False"
        )
    tensor = wrap(view)
    backend.keep_from_donation(tensor, view)
    return tensor


def _view(x: Any, copy: bool | None) -> Array:
    # NumPy takes any strides, but knows neither accelerators nor bfloat16.
    kind, _ = x.__dlpack_device__()
    if kind in _HOST_MEMORY and "bfloat16" not in str(getattr(x, "dtype", "")):
        return np.from_dlpack(x, copy=copy)
    backend.require_xla()
    with backend.own_scope():
        return jax.numpy.from_dlpack(x, copy=copy)
