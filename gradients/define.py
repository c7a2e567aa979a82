"""How a built-in gradient is declared.

A formula takes the upstream gradient `g`, the op's inputs, its output, and its attrs as keywords.
It returns the gradient of one input, in the shape and dtype that come naturally: the backward pass
undoes broadcasting and promotion. Formulas use our own ops, so they can be differentiated again.
They may branch on shapes, dtypes and attrs but never on values, since they are memoised.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gradtape import ops
from gradtape.tape import ForwardOperation, Tensor, default_registry, masks
from gradtape.tape.operation import GradientFunction
from gradtape.tape.registry import Factory, PureFactory

Formula = Callable[..., Tensor]


def factory(name: str) -> Callable[[Factory], Factory]:
    """Register a whole factory, for an op with several outputs or any number of inputs."""
    return lambda function: default_registry.register(name, PureFactory(function))


def formulas(name: str, *per_input: Formula | None) -> None:
    """Register one formula per input. None, or the end of the list, means no gradient."""

    @factory(name)
    def _(operation: ForwardOperation) -> GradientFunction:
        skip = operation.skip_input_indices
        values, attrs = operation.inputs + operation.outputs, operation.attrs.as_keywords()
        return lambda g: (
            [
                None if formula is None or index in skip else formula(g, *values, **attrs)
                for index, formula in enumerate(per_input)
            ]
            + [None] * (len(operation.inputs) - len(per_input))
        )


def holomorphic(name: str, *per_input: Formula | None) -> None:
    """Like `formulas`, for formulas written as for real numbers: `g` times the derivative.

    A complex gradient points uphill, which makes it `g` times the derivative's conjugate.
    """

    def uphill(formula: Formula) -> Formula:
        def conjugated(g: Tensor, *values: Tensor, **attrs: Any) -> Tensor:
            if g._spec.kind != "c":
                return formula(g, *values, **attrs)
            return ops.conj(formula(ops.conj(g), *values, **attrs))

        return conjugated

    formulas(name, *[formula and uphill(formula) for formula in per_input])


def piecewise_constant(*names: str) -> None:
    """Register ops whose gradient is zero wherever it exists."""
    for name in names:
        factory(name)(lambda operation: lambda *_: [masks.dead(x) for x in operation.inputs])


def not_differentiable(*names: str) -> None:
    """Register ops that cut the path of a gradient, such as those with integer results."""
    for name in names:
        default_registry.register_not_differentiable(name)
