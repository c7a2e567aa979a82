"""The dtype rules of primitives, for functions that are composed of several."""

from __future__ import annotations

from gradtape.ops.conversion import astype, operand
from gradtape.ops.define import CastRule
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.engine import DType
from gradtape.tape.engine.spec import SCALAR_SPECS


def result_dtype(name: str, rule: CastRule, *operands: TensorLike) -> DType:
    """Return the dtype that `rule` gives these operands, or raise an error that names `name`."""
    try:
        return rule(*[SCALAR_SPECS.get(type(x)) or operand(x)._spec for x in operands])[0]
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def promoted(name: str, rule: CastRule, x: TensorLike) -> Tensor:
    """Convert `x` as an op with this `rule` would."""
    x = operand(x)
    return astype(x, result_dtype(name, rule, x))
