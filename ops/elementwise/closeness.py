"""Comparisons to within a tolerance."""

from __future__ import annotations

import numpy as np

from gradtape.ops.conversion import asarray, astype, imag, operand, real
from gradtape.ops.define import QUOTIENT
from gradtape.ops.elementwise.logic import isfinite, isnan
from gradtape.ops.elementwise.operands import result_dtype
from gradtape.ops.reductions.basic import all
from gradtape.tape import Tensor, TensorLike

__all__ = ["isclose", "allclose", "real_if_close"]


def isclose(
    a: TensorLike,
    b: TensorLike,
    rtol: TensorLike = 1e-5,
    atol: TensorLike = 1e-8,
    equal_nan: bool = False,
) -> Tensor:
    """Say where `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    dtype = result_dtype("isclose", QUOTIENT, a, b)
    a, b = astype(a, dtype), astype(b, dtype)
    close: Tensor = ((abs(a - b) <= abs(b) * rtol + atol) & isfinite(b)) | (a == b)
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    a: TensorLike,
    b: TensorLike,
    rtol: TensorLike = 1e-5,
    atol: TensorLike = 1e-8,
    equal_nan: bool = False,
) -> Tensor:
    """Say whether `isclose` holds everywhere, as a 0-d tensor."""
    return all(isclose(a, b, rtol, atol, equal_nan))


def real_if_close(a: TensorLike, tol: float = 100) -> Tensor:
    """Return the real parts if every imaginary part is below `tol`, and otherwise `a`.

    A `tol` above 1 counts machine epsilons. The result's dtype depends on values, so they are read.
    """
    a = operand(a)
    if a._spec.kind != "c":
        return asarray(a)
    limit = tol * np.finfo(a.dtype).eps if tol > 1 else tol
    return real(a) if all(abs(imag(a)) < limit) else asarray(a)
