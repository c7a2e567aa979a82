"""Making tensors of other things, changing their dtype, and passing them on unchanged."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.define import ANY, define, elementwise, real_dtype
from gradtape.tape import Tensor, TensorLike, Variable
from gradtape.tape.engine import Array, DType, backend, spec_of
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.engine.trace import thread
from gradtape.tape.record import counted, from_host, record, record_many
from gradtape.tape.sections import STOP_GRADIENT
from gradtape.tape.table import ops
from gradtape.tape.tensor import Operand, wrap

__all__ = [
    "asarray", "array", "astype", "copy", "identity", "identity_n", "stop_gradient", "real", "imag",
    "conj", "conjugate",
]  # fmt: skip

Device = object
"""A JAX device, the name of its platform, or None."""


def _cast(xp: Any, x: Array, *, dtype: DType) -> Array:
    if KINDS[x.dtype] == "f" and KINDS[dtype] in "iu" and xp is np:
        # XLA saturates and turns NaN into 0, where NumPy's result is undefined.
        limits, x = np.iinfo(dtype), np.asarray(x, np.float64)
        inside = np.where((x > limits.min) & (x < limits.max), x, 0).astype(dtype)
        return np.where(x >= limits.max, limits.max, np.where(x <= limits.min, limits.min, inside))
    return x.astype(dtype)


CAST = define("Cast", _cast, lambda x, dtype: spec_of(x.shape, dtype))
IDENTITY = define("Identity", lambda xp, x: x, lambda x: x)
IDENTITY_N = define("IdentityN", lambda xp, *xs: xs, lambda *specs: specs)
STOP = define(STOP_GRADIENT, lambda xp, x: x, lambda x: x)
REAL = elementwise("Real", "real", ANY, real_dtype)
IMAG = elementwise("Imag", "imag", ANY, real_dtype)
CONJ = elementwise("Conj", "conj", ANY)


def as_dtype(op_name: str, dtype: DTypeLike) -> DType:
    """Return a supported NumPy dtype, or raise."""
    try:
        return spec_of((), np.dtype(dtype)).dtype
    except TypeError as error:
        raise TypeError(f"{op_name}: {error}") from None


def check_device(op_name: str, device: Device) -> None:
    """Refuse any `device=` but the one that ops run on, which is JAX's default."""
    if device is not None and device not in (backend.default_device(), jax.default_backend()):
        raise ValueError(
            f"{op_name}: device is {device!r}, but ops run on {backend.default_device()}. Choose "
            "that device with JAX_PLATFORMS or CUDA_VISIBLE_DEVICES, use several with gt.parallel, "
            "or store a value elsewhere with x.to_device(device)"
        )


def operand(x: TensorLike) -> Operand:
    """Like `asarray`, but leave a variable as it is, so that nothing is recorded."""
    return x if isinstance(x, Operand) else asarray(x)


def asarray(
    obj: TensorLike,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
    copy: bool | None = None,
) -> Tensor:
    """Make a tensor of a number, an array, a variable, or nested lists of those.

    Arrays are copied and a variable gives its present value, so the tensor never changes.
    Gradients flow to the tensors and variables in `obj`.
    """
    if device is not None:
        check_device("asarray", device)
    if copy is False and not (isinstance(obj, Tensor) and (dtype is None or dtype == obj.dtype)):
        raise ValueError("asarray: this conversion has to copy; leave out copy=False")
    if isinstance(obj, Tensor):
        # An op with nothing to do ends here. A paused tape must not go on tracking its result.
        tensor = identity(obj) if copy or obj._spec.weak or thread.trace.pauses else obj
    elif type(obj) is np.ndarray and dtype is None and obj.dtype in KINDS:
        return from_host(obj)
    elif isinstance(obj, Variable):
        tensor = identity(obj)
    elif isinstance(obj, list | tuple) and _holds_tensors(obj):
        tensor = ops.stack(obj)
    elif isinstance(obj, jax.core.Tracer):
        raise TypeError(
            "asarray: this array is being traced by JAX. Wrap gradtape code in gt.to_jax to call "
            "it from JAX, and give a function under gt.from_jax its tensors as arguments"
        )
    elif isinstance(obj, jax.Array) and backend.is_here(obj):  # others come by way of the host
        with backend.own_scope():
            tensor = counted(wrap(backend.device_copy(obj)))
    elif isinstance(obj, np.ma.MaskedArray):
        raise TypeError("asarray: a masked array's mask would be ignored; call .filled() first")
    elif hasattr(obj, "__pandas_priority__"):
        return asarray(_from_pandas(obj), dtype)
    else:
        host = np.asarray(obj, None if dtype is None else as_dtype("asarray", dtype))
        return from_host(np.asarray(host, as_dtype("asarray", host.dtype.newbyteorder("="))))
    return tensor if dtype is None else astype(tensor, dtype)


def array(
    object: TensorLike, dtype: DTypeLike | None = None, *, copy: bool | None = None, ndmin: int = 0
) -> Tensor:
    """Like `asarray`, adding leading axes of length 1 until there are `ndmin`."""
    tensor = asarray(object, dtype, copy=copy)
    return ops.reshape(tensor, (1,) * (ndmin - tensor.ndim) + tensor.shape)


def _from_pandas(table: Any) -> Array:
    """Return the numbers of a column or a frame, by position. A missing number becomes NaN."""
    host = np.asarray(table)
    if host.dtype in KINDS:
        return host
    if host.ndim == 2 and host.shape[1]:  # as a whole, unlike or nullable columns give objects
        return np.stack([_from_pandas(column) for _, column in table.items()], axis=1)
    raise TypeError(
        f"asarray: pandas column {getattr(table, 'name', None)!r} converts to {host.dtype}, not to "
        "numbers; fill its missing values with .fillna(), or convert it with .astype(float)"
    )


def _holds_tensors(items: Sequence[Any]) -> bool:
    return any(
        isinstance(x, Operand) or (isinstance(x, list | tuple) and _holds_tensors(x)) for x in items
    )


def astype(x: TensorLike, dtype: DTypeLike, *, copy: bool = True, device: Device = None) -> Tensor:
    """Convert to another dtype. Complex to real keeps the real part; float to int saturates.

    Tensors are immutable, so `copy` makes no difference.
    """
    check_device("Cast", device)
    x, dtype = operand(x), as_dtype("Cast", dtype)
    if x._spec.kind == "c" and KINDS[dtype] not in "cb":
        x = real(x)
    return asarray(x) if x.dtype == dtype else record(CAST(dtype=dtype), x)


def identity(x: TensorLike) -> Tensor:
    """Return a new tensor with the same value, which a tape can tell from `x`.

    This is TensorFlow's `identity`. NumPy's, which makes a matrix, is `eye` here.
    """
    return record(IDENTITY, x)


def copy(a: TensorLike) -> Tensor:
    """Return a tensor with the same value. Gradients flow through it."""
    return identity(a)


def identity_n(tensors: Sequence[TensorLike]) -> list[Tensor]:
    """Return new tensors with the same values, as one op. Gradients pass slot by slot."""
    return record_many(IDENTITY_N, *tensors) if len(tensors) else []


def stop_gradient(x: TensorLike) -> Tensor:
    """Return the same value, as a constant to every tape."""
    return record(STOP, x)


def real(val: TensorLike) -> Tensor:
    """Return the real part of each element."""
    val = operand(val)
    return record(REAL, val) if val._spec.kind == "c" else asarray(val)


def imag(val: TensorLike) -> Tensor:
    """Return the imaginary part of each element."""
    return record(IMAG, val)


def conj(x: TensorLike) -> Tensor:
    """Return the complex conjugate of each element."""
    x = operand(x)
    return record(CONJ, x) if x._spec.kind == "c" else asarray(x)


conjugate = conj
