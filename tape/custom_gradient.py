"""`custom_gradient`: a function that brings its own backward pass."""

from __future__ import annotations

import functools
from collections.abc import Callable
from itertools import chain
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine.op import Op
from gradtape.tape.engine.trace import thread
from gradtape.tape.nests import dict_keys, is_none, unsorted_keys
from gradtape.tape.operation import ForwardOperation, GradientFunction
from gradtape.tape.record import record_many
from gradtape.tape.recording import Recording
from gradtape.tape.replay import Closure, attach
from gradtape.tape.sections import descendants
from gradtape.tape.table import definitions, ops
from gradtape.tape.tensor import Operand, Tensor
from gradtape.tape.variable import Variable

CUSTOM_GRADIENT = definitions["CustomGradient"] = Op(
    "CustomGradient",
    lambda xp, *operands, arguments, function: operands[arguments:],
    lambda *specs, arguments, function: specs[arguments:],
)
"""Takes the tensors that a function used, then its results, and passes the results on."""


def custom_gradient(function: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
    """Decorate a function that returns `(value, backward)`, so that `backward` is its gradient.

    >>> @gt.custom_gradient
    ... def clip_gradient(x):
    ...     return x, lambda g: gt.minimum(g, 1.0)
    >>> gt.grad(lambda x: 5 * clip_gradient(x))(2.0).item()
    1.0

    `backward` takes one gradient per tensor in `value`, and returns one gradient, or None, per
    positional argument (per leaf, for nested ones, and for a dict under the same keys). Higher
    orders differentiate `backward`. The function must receive as a positional argument every
    tracked tensor that its value depends on.
    """
    name = getattr(function, "__name__", type(function).__name__)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten(args, is_leaf=is_none)
        # Fresh tensors, so that a use of the argument is told from a use of the same tensor
        # through a closure.
        indices = [i for i, x in enumerate(leaves) if isinstance(x, Operand | np.ndarray)]
        for index in indices:
            leaves[index] = ops.identity(leaves[index])
        arguments = [leaves[index] for index in indices]

        probe = _Probe(arguments)
        if thread.trace.readers or thread.trace.tracing:
            probe.open()
        try:
            returned = function(*structure.unflatten(leaves), **kwargs)
            if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
                raise TypeError(f"custom_gradient: {name} must return (value, backward function)")
            values, value_structure = jax.tree.flatten(returned[0])
            values = [ops.identity(value) for value in values]
        finally:
            probe.close()
        backward = returned[1]
        unsorted = len(values) > 1 and unsorted_keys(returned[0])
        captures = probe.captures(values)
        # Which of them a tape outside a traced function tracks is known only in its backward pass.
        for tensor, what in captures:
            if probe.is_tracked(tensor):
                raise _dropped(name, what)

        def factory(operation: ForwardOperation) -> GradientFunction:
            for index, (_, what) in enumerate(captures, len(arguments)):
                if index not in operation.skip_input_indices:
                    raise _dropped(name, what)
            if unsorted:
                raise ValueError(
                    f"custom_gradient: {name} returns a dict with the keys {unsorted}, and its "
                    "backward function would get their gradients in sorted order; write the keys "
                    "in that order, or return a tuple"
                )
            return gradient_function

        def gradient_function(*upstream: Tensor) -> list[Any]:
            nest = backward(*upstream)
            nest = tuple(nest) if type(nest) is list else nest  # as the arguments are
            gradients, nesting = jax.tree.flatten(nest, is_leaf=is_none)
            if len(gradients) != structure.num_leaves:
                raise ValueError(
                    f"custom_gradient: the backward function of {name} returned {len(gradients)} "
                    f"gradient(s) for {structure.num_leaves} argument(s); return one for each, "
                    "with None for no gradient"
                )
            if len(gradients) > 1 and nesting != structure:
                _check_keys(
                    name, dict_keys(structure.unflatten(leaves)), dict_keys(nest), gradients
                )
            own = [None if gradients[i] is None else ops.asarray(gradients[i]) for i in indices]
            return own + [None] * (len(captures) + len(upstream))

        used = [*arguments, *(tensor for tensor, _ in captures)]
        results = record_many(CUSTOM_GRADIENT(arguments=len(used), function=name), *used, *values)
        attach(results, Closure((), factory))
        return value_structure.unflatten(results)

    return wrapper


def _check_keys(name: str, expected: list[Any], given: list[Any], gradients: list[Any]) -> None:
    """Raise if only the sorting of a dict's keys would decide which leaf gets which gradient."""
    unlike = [index for index, keys in enumerate(given) if keys != expected[index]]
    several = len({(expected[index], given[index]) for index in unlike}) > 1
    if several and any(gradients[index] is not None for index in unlike):
        raise ValueError(
            f"custom_gradient: the arguments of {name} have the dict keys {[*chain(*expected)]}, "
            f"and the gradients from its backward function have {[*chain(*given)]}, so they could "
            "be swapped; return a dict with the same keys for each dict, and only for those"
        )


class _Probe(Recording):
    """Follows a function, to find the tracked values that it takes from outside its arguments."""

    def __init__(self, arguments: list[Tensor]) -> None:
        super().__init__(watch_accessed_variables=False)
        self._tapes = list(thread.trace.readers)
        for tape in self._tapes:
            tape.catch_up()
        for argument in arguments:
            self.watch(argument)
        self._tracked: set[int] = set()

    def adopts(self, tensor: Tensor, variable: Variable | None) -> bool:
        if any(id(tensor) in t.places or t.adopts(tensor, variable) for t in self._tapes):
            self._tracked.add(id(tensor))
        return self.is_tracked(tensor) or bool(thread.trace.tracing and tensor._spec.inexact)

    def is_tracked(self, tensor: Tensor) -> bool:
        return id(tensor) in self._tracked

    def captures(self, values: list[Tensor]) -> list[tuple[Tensor, str]]:
        """Return the adopted tensors that `values` depend on, each with a description."""
        results = {place for value in values for place in self.places_of(value)}
        owners = {p: f"variable {v.name!r}" for v, own in self.variables.items() for p in own}
        return [
            (self.values[place], owners.get(place, "a tensor"))
            for section, _ in self.sections
            for _, place in section.adopted
            if results & descendants(self.entries(), [place])
        ]


def _dropped(name: str, what: str) -> ValueError:
    return ValueError(
        f"custom_gradient: {name} uses {what} that a tape is tracking, without receiving it as a "
        "positional argument, so its gradient would be dropped. Pass it as an argument, or wrap "
        "it in gt.stop_gradient"
    )
