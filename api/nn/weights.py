"""What layers share: making their weights, and bringing an input to the weights' dtype."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.nn.module import Module
from gradtape.ops.conversion import operand
from gradtape.ops.random.continuous import uniform
from gradtape.tape import TensorLike, Variable
from gradtape.tape.engine import Shape
from gradtape.tape.tensor import Operand


def require_sizes(layer: Module, **sizes: Any) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"{type(layer).__name__}: {name} is {size!r}; give a positive integer")


def require_divides(layer: Module, name: str, divisor: int, **sizes: int) -> None:
    for what, size in sizes.items():
        if size % divisor:
            raise ValueError(
                f"{type(layer).__name__}: {name} is {divisor}; it must divide {what}, {size}"
            )


def drawn(layer: Module, name: str, shape: Shape, fan_in: int, dtype: DTypeLike) -> Variable:
    """Make a weight as PyTorch does: evenly between plus and minus `1 / sqrt(fan_in)`."""
    bound = float(fan_in) ** -0.5
    return Variable(uniform(shape, -bound, bound, dtype), name=f"{type(layer).__name__}.{name}")


def filled(
    layer: Module, name: str, size: int, value: float, dtype: DTypeLike, trainable: bool = True
) -> Variable:
    return Variable(np.full(size, value, dtype), trainable, f"{type(layer).__name__}.{name}")


def as_input(layer: Module, x: TensorLike, weight: Operand, features: int) -> Operand:
    """Return `x` in the dtype of `weight`, after checking the length of its last axis."""
    x = operand(x)
    spec, dtype = x._spec, weight._spec.dtype
    if not spec.shape or spec.shape[-1] != features:
        raise ValueError(
            f"{type(layer).__name__}: the input has shape {spec.shape}; its last axis must have "
            f"length {features}, since features and channels come last"
        )
    if spec.dtype == dtype:
        return x
    if spec.kind == "c" and weight._spec.kind != "c":
        raise TypeError(
            f"{type(layer).__name__}: the input is {spec.dtype} and the weights are {dtype}; "
            "pass its real and imaginary parts as separate features"
        )
    return x.astype(dtype)
