"""Questions about dtypes. Each function takes a tensor in place of its dtype."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import DTypeLike

from gradtape.ops.conversion import as_dtype, asarray, operand
from gradtape.tape import Tensor, TensorLike, promotion
from gradtape.tape.engine import DType, Spec, spec_of
from gradtape.tape.engine.spec import SCALAR_SPECS

__all__ = ["result_type", "can_cast", "finfo", "iinfo", "isdtype"]


def _spec(op_name: str, x: Any) -> Spec:
    if isinstance(x, np.dtype | type | str):
        return spec_of((), as_dtype(op_name, x))
    return SCALAR_SPECS.get(type(x)) or operand(x)._spec


def result_type(*arrays_and_dtypes: TensorLike | DTypeLike) -> DType:
    """Return the dtype of a sum of these. Unlike in NumPy, an integer never widens a float."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: got no arguments; give at least one tensor or dtype")
    return promotion.promote(*[_spec("result_type", x) for x in arrays_and_dtypes])


def in_common_dtype(values: Iterable[TensorLike]) -> list[Tensor]:
    """Make tensors of one dtype, which a Python scalar among the values does not widen."""
    values = list(values)
    dtype = result_type(*values) if values else None
    return [asarray(x, dtype) for x in values]


def can_cast(from_: TensorLike | DTypeLike, to: DTypeLike, casting: Any = "safe") -> bool:
    """Say whether one dtype converts to another under NumPy's rule; by default, without loss."""
    return np.can_cast(_spec("can_cast", from_).dtype, as_dtype("can_cast", to), casting)


def finfo(dtype: TensorLike | DTypeLike, /) -> Any:
    """Return the limits of a float or complex dtype: `eps`, `max`, `smallest_normal` and so on."""
    return jnp.finfo(_spec("finfo", dtype).dtype)  # NumPy's own does not know bfloat16


def iinfo(dtype: TensorLike | DTypeLike, /) -> Any:
    """Return the limits of an integer dtype: `min`, `max` and `bits`."""
    return np.iinfo(_spec("iinfo", dtype).dtype)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Say whether a dtype is of a kind, such as "real floating" or "integral", or of several."""
    return bool(jnp.isdtype(as_dtype("isdtype", dtype), kind))
