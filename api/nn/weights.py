"""What layers share: making their weights, and bringing an input to the weights' dtype."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gradtape.nn.module import Module
from gradtape.ops.conversion import operand
from gradtape.ops.random.continuous import uniform
from gradtape.tape import TensorLike, Variable
from gradtape.tape.engine import Shape
from gradtape.tape.tensor import Operand

_numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))


def label(layer: Module) -> str:
    """Return what tells a layer from the others of its class, such as `Linear_2` for the second."""
    kind, attributes = type(layer).__name__, vars(layer)
    if "_numbered_name" not in attributes:
        attributes["_numbered_name"] = f"{kind}_{next(_numbers[kind])}"
    return str(attributes["_numbered_name"])


def require_sizes(layer: Module, **sizes: Any) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int | np.integer) or size < 1:
            raise ValueError(f"{type(layer).__name__}: {name} is {size!r}; give a positive integer")


def require_flag(layer: Module, name: str, value: Any, otherwise: str) -> None:
    """Refuse what is only truthy: in its place, another library's layer takes something else."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(
            f"{type(layer).__name__}: {name} is {value!r}; give True or False. {otherwise}"
        )


def require_divides(layer: Module, name: str, divisor: int, **sizes: int) -> None:
    for what, size in sizes.items():
        if size % divisor:
            raise ValueError(
                f"{type(layer).__name__}: {name} is {divisor}; it must divide {what}, {size}"
            )


def drawn(layer: Module, name: str, shape: Shape, fan_in: int, dtype: DTypeLike) -> Variable:
    """Make a weight as PyTorch does: evenly between plus and minus `1 / sqrt(fan_in)`."""
    bound = float(fan_in) ** -0.5
    return Variable(uniform(shape, -bound, bound, dtype), name=f"{label(layer)}.{name}")


def filled(
    layer: Module, name: str, size: int, value: float, dtype: DTypeLike, trainable: bool = True
) -> Variable:
    return Variable(np.full(size, value, dtype), trainable, f"{label(layer)}.{name}")


def as_input(layer: Module, x: TensorLike, weight: Operand, features: int) -> Operand:
    """Return `x` in the dtype of `weight`, after checking the length of its last axis."""
    x = operand(x)
    spec, dtype = x._spec, weight._spec.dtype
    if not spec.shape or spec.shape[-1] != features:
        raise ValueError(
            f"{label(layer)}: the input has shape {spec.shape}; its last axis must have "
            f"length {features}, since features and channels come last"
        )
    if spec.dtype == dtype:
        return x
    if spec.kind == "c" and weight._spec.kind != "c":
        raise TypeError(
            f"{label(layer)}: the input is {spec.dtype} and the weights are {dtype}; "
            "pass its real and imaginary parts as separate features"
        )
    return x.astype(dtype)
