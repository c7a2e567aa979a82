"""Composed functions compute in at least single precision, and round once at the end."""

from __future__ import annotations

import numpy as np

from gradtape.ops.conversion import astype, operand
from gradtape.tape import Tensor, TensorLike, promotion
from gradtape.tape.engine import DType
from gradtape.tape.tensor import Operand


def widened(name: str, x: TensorLike) -> tuple[Operand, DType]:
    """Return `x` in the dtype to compute in, and the dtype of the result."""
    x = operand(x)
    if x._spec.kind == "c":
        raise TypeError(f"{name}: takes real operands, not {x.dtype}; pass the real part")
    dtype = promotion.inexact(x.dtype)
    wide = dtype if dtype.itemsize > 2 else np.dtype(np.float32)
    return x if x.dtype == wide else astype(x, wide), dtype


def rounded(y: Tensor, dtype: DType) -> Tensor:
    """Undo `widened`. A result that another operand made wider still stays so."""
    return astype(y, dtype) if dtype.itemsize == 2 and y.dtype == np.float32 else y
