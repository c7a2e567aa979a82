"""`Scalar`: what a Python float becomes while a function is traced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from gradtape.tape.engine.op import Op, kernel_for
from gradtape.tape.engine.spec import SCALAR_SPECS, DType, spec_of
from gradtape.tape.engine.trace import thread
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor


class Scalar(Tensor):
    """A 0-d tensor that is as weak as the number it stands for: it never widens another tensor.

    Arithmetic among numbers gives a number, so `x * (1 - rate)` is float32 if `x` is.
    """

    __slots__ = ("plain", "_casts")

    def __init__(self, plain: Tensor) -> None:
        self.plain = plain
        self._spec = spec_of((), plain.dtype, True)
        self._casts: dict[Hashable, Tensor] = {}

    def cast(self, dtype: DType) -> Tensor:
        """Return the number in a dtype: the same tensor each time, unless a tape has to see it."""
        key = thread.trace, dtype
        if key not in self._casts or thread.trace.readers:
            self._casts[key] = ops.astype(self.plain, dtype)
        return self._casts[key]

    def _tensor(self) -> Tensor:
        return self.plain


def _staying_weak(method: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*operands: Any, **options: Any) -> Any:
        result = method(*operands, **options)
        values = [x for x in operands if not isinstance(x, np.ufunc | str)]
        numbers = all(type(x) is Scalar or type(x) in SCALAR_SPECS for x in values)
        return Scalar(result) if numbers and type(result) is Tensor else result

    return wrapper


_BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
for _name in [*_BINARY, *(f"r{name}" for name in _BINARY), "neg", "pos", "abs", "array_ufunc"]:
    setattr(Scalar, f"__{_name}__", _staying_weak(getattr(Tensor, f"__{_name}__")))


def settled(op: Op, operands: Sequence[Any]) -> list[Any]:
    """Cast each `Scalar` among an op's operands to the dtype that a number would take there."""
    kernel = kernel_for(op, tuple(SCALAR_SPECS.get(type(x)) or x._spec for x in operands))
    return [
        x.cast(spec.dtype) if type(x) is Scalar else x for x, spec in zip(operands, kernel.operands)
    ]
