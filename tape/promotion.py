"""Which dtype an op computes in.

The rules are NumPy 2's, with two exceptions that keep float32 programs in float32: an integer or
bool tensor never widens a float one, and NumPy's float scalars are as weak as Python's.
"""

from __future__ import annotations

import numpy as np

from gradtape.tape.engine.spec import BFLOAT16, KINDS, DType, Spec

RANK = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
"""Converting a value to a kind of lower rank loses something."""


def promote(*specs: Spec) -> DType:
    """Return the dtype that operands of these specs have in common."""
    rank = max(RANK[spec.kind] for spec in specs)
    # Only operands of the top category count, floats and complex numbers being one category.
    top = [spec for spec in specs if min(RANK[spec.kind], 2) == min(rank, 2)]
    deciding = {spec.dtype for spec in top if not spec.weak} or {spec.dtype for spec in top}
    if rank == RANK["c"]:
        deciding.add(np.dtype(np.complex64))
    if BFLOAT16 in deciding and len(deciding) > 1:
        deciding = deciding - {BFLOAT16} | {np.dtype(np.float32)}
    return np.result_type(*deciding)


def inexact(dtype: DType) -> DType:
    """Return the dtype of `sin(x)`: the smallest float that holds an integer `dtype` exactly."""
    return dtype if KINDS[dtype] in "fc" else np.result_type(dtype, np.float16)
