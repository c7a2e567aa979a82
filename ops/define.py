"""How a built-in op is defined, and the dtype rules that most ops share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gradtape.ops.shapes import broadcast_shapes
from gradtape.tape import promotion
from gradtape.tape.engine import Array, DType, Op, Spec, spec_of
from gradtape.tape.engine.spec import KINDS
from gradtape.tape.table import definitions

CastRule = Callable[..., list[DType]]

BOOL = np.dtype(np.bool_)
INT8 = np.dtype(np.int8)
INT64 = np.dtype(np.int64)
FLOAT64 = np.dtype(np.float64)


def define(
    name: str,
    compute: str | Callable[..., Any],
    infer: Callable[..., Spec | tuple[Spec, ...]] | None = None,
    cast: CastRule | None = None,
    **options: Any,
) -> Op:
    """Create a built-in op. `Op` describes the arguments."""
    assert name not in definitions, f"two ops are named {name}"
    definitions[name] = Op(name, compute, infer, cast, **options)
    return definitions[name]


def elementwise(
    name: str,
    compute: str | Callable[..., Any],
    cast: CastRule,
    result: Callable[[DType], DType] = lambda dtype: dtype,
    **options: Any,
) -> Op:
    """Create an op that broadcasts its operands. `result` maps their dtype to the output's."""

    def infer(*specs: Spec, **attrs: Any) -> Spec:
        return spec_of(broadcast_shapes(*[x.shape for x in specs]), result(specs[-1].dtype))

    return define(name, compute, infer, cast, **options)


def half_in_float32(kernel: Callable[..., Array]) -> Callable[..., Array]:
    """Make a kernel of several steps compute half precision in float32, and round only once."""

    def widened(xp: Any, *arrays: Array, **attrs: Any) -> Array:
        wide = [x.astype(np.float32) if x.dtype.itemsize == 2 else x for x in arrays]
        return kernel(xp, *wide, **attrs)  # half precision runs on XLA, which casts the result

    return widened


def common(kinds: str = "biufc", then: Callable[[DType], DType] = lambda dtype: dtype) -> CastRule:
    """Return the rule that casts all operands to `then(their common dtype)`, if of these kinds."""

    def cast(*specs: Spec, **attrs: Any) -> list[DType]:
        dtype = promotion.promote(*specs)
        if KINDS[dtype] not in kinds:
            names = {"b": "bool", "i": "integer", "f": "float", "c": "complex"}
            takes = " or ".join(names[kind] for kind in kinds if kind in names)
            raise TypeError(f"takes {takes} operands, not {dtype}; convert them with .astype()")
        return [then(dtype)] * len(specs)

    return cast


def floating(kinds: str) -> CastRule:
    """Return the rule of `sin` and `hypot`: the smallest float dtype that holds each operand."""
    usual = common(kinds, then=promotion.inexact)

    def cast(*specs: Spec, **attrs: Any) -> list[DType]:
        if {spec.kind for spec in specs} == {"i", "u"}:
            # Their common integer dtype is wider than either, and may need a wider float.
            specs = tuple(x if x.weak else spec_of((), promotion.inexact(x.dtype)) for x in specs)
        return usual(*specs)

    return cast


def index_dtypes(x: Spec, *indices: Spec, **attrs: Any) -> list[DType]:
    """Widen the indices: an int8 could not hold the length that is added to a negative one."""
    return [x.dtype] + [INT64] * len(indices)


def float64_if_exact(dtype: DType) -> DType:
    """Return the dtype of a quotient or a mean."""
    return dtype if KINDS[dtype] in "fc" else FLOAT64


def int8_if_bool(dtype: DType) -> DType:
    """Return the dtype of a power, a remainder or a shift, which NumPy never leaves as bool."""
    return INT8 if dtype == BOOL else dtype


def real_dtype(dtype: DType) -> DType:
    """Return the dtype of a real part."""
    return np.finfo(dtype).dtype if KINDS[dtype] == "c" else dtype


def boolean(dtype: DType) -> DType:
    return BOOL


ANY = common()
NUMERIC = common("iufc")
REAL = common("biuf")
INEXACT = floating("biufc")
REAL_INEXACT = floating("biuf")
QUOTIENT = common(then=float64_if_exact)
REAL_QUOTIENT = common("biuf", then=float64_if_exact)
