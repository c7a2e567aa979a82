"""What all optimizers share: checking gradients, and recording an update as one op."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from gradtape.ops.conversion import operand
from gradtape.tape import Tensor, TensorLike, Variable
from gradtape.tape.engine import DType, spec_of
from gradtape.tape.engine.trace import thread
from gradtape.tape.masks import plain
from gradtape.tape.promotion import RANK
from gradtape.tape.subprogram import Subprogram
from gradtape.tape.variable import assign_together, refuse_tracked

_SCALAR = spec_of((), np.dtype(np.float64))
_MAX_UPDATES = 64


class Optimizer:
    """Updates a nest of variables from their gradients.

    A subclass gives its numbers in `_hyperparameters`, its state in `_state`, and its formula in
    `_update`. The formula is traced once. The numbers are data, so they can change at every step.
    """

    def __init__(self, variables: Any, lr: TensorLike) -> None:
        self._name = type(self).__name__
        if isinstance(variables, Iterator):
            variables = list(variables)
        self.variables: list[Variable]
        self.variables, self._structure = jax.tree.flatten(variables)
        self._check_variables()
        self._require("lr", lr, not isinstance(lr, int | float) or lr >= 0, "0 or more")
        self.lr = lr
        """The learning rate. Set it at any time."""
        self._updates: dict[Hashable, tuple[Subprogram, list[Variable]]] = {}

    def _check_variables(self) -> None:
        if not self.variables:
            raise ValueError(f"{self._name}: there are no variables to optimize; give at least one")
        seen = set()
        for v in self.variables:
            if not isinstance(v, Variable):
                raise TypeError(f"{self._name}: got a {type(v).__name__}; wrap it in gt.Variable")
            if not v._spec.inexact:
                raise TypeError(f"{self._name}: variable {v.name!r} is {v.dtype}; make it a float")
            if v in seen:
                raise ValueError(f"{self._name}: variable {v.name!r} is given twice; list it once")
            seen.add(v)

    def _require(self, keyword: str, value: Any, holds: bool, allowed: str) -> None:
        if not holds:
            raise ValueError(f"{self._name}: {keyword} is {value!r}; it must be {allowed}")

    def _hyperparameters(self) -> tuple[Any, ...]:
        """Return the numbers that `_update` takes."""
        raise NotImplementedError

    def _options(self) -> Hashable:
        """Return whatever else `_update` looks at. A change traces it again."""
        raise NotImplementedError

    def _state(self, active: Sequence[int]) -> list[Variable]:
        """Return the state that is updated along with the variables at these positions."""
        raise NotImplementedError

    def _update(
        self,
        active: Sequence[int],
        weights: Sequence[Tensor],
        gradients: Sequence[Tensor],
        state: Sequence[Tensor],
        numbers: Sequence[Tensor],
    ) -> list[Tensor]:
        """Return the new weights, followed by the new state."""
        raise NotImplementedError

    def step(self, gradients: Any) -> None:
        """Update the variables, all together. `gradients` is nested as they were, or a flat list.

        A variable whose gradient is None is left as it is, and so is its state.
        """
        active, gradients = self._checked(gradients)
        if not active:
            return
        numbers = self._hyperparameters()
        key = (active, self._options())
        update, written = self._updates.get(key) or self._trace(key, active, len(numbers))
        assign_together(written, lambda: update((*written, *gradients, *numbers)))

    def _checked(self, nest: Any) -> tuple[tuple[int, ...], list[Any]]:
        """Return the positions of the variables that have a gradient, and those gradients."""
        try:
            flat = isinstance(nest, list | tuple) and len(nest) == len(self.variables)
            if not (flat and all([type(g) is Tensor or g is None for g in nest])):
                nest = self._structure.flatten_up_to(nest)
        except ValueError as error:
            if not flat:
                raise ValueError(
                    f"{self._name}.step: give one gradient for each of the {len(self.variables)} "
                    f"variable(s), nested as {self._structure}"
                ) from error
        active, gradients = [], []
        for position, (v, g) in enumerate(zip(self.variables, nest)):
            if g is None:
                continue
            if type(g) is not Tensor or g._spec is not v._spec:
                g = plain(operand(g))
                if g.shape != v.shape or RANK[g._spec.kind] > RANK[v._spec.kind]:
                    raise ValueError(
                        f"{self._name}.step: variable {v.name!r} is {v._spec} and its gradient is "
                        f"{g._spec}; give the gradients in the order of the variables"
                    )
            if thread.trace.readers:
                refuse_tracked(f"{self._name}.step", v, g)
            active.append(position)
            gradients.append(g)
        return tuple(active), gradients

    def _trace(
        self, key: Hashable, active: Sequence[int], number_count: int
    ) -> tuple[Subprogram, list[Variable]]:
        weights, state = [self.variables[i] for i in active], self._state(active)
        written = weights + state

        def update(*stand_ins: Tensor) -> list[Tensor]:
            old, rest = stand_ins[: len(written)], stand_ins[len(written) :]
            n = len(weights)
            new = self._update(active, old[:n], rest[:n], old[n:], rest[n:])
            return [value.astype(v.dtype) for value, v in zip(new, written)]

        specs = [v._spec for v in written + weights] + [_SCALAR] * number_count
        if len(self._updates) >= _MAX_UPDATES:
            self._updates.clear()
        self._updates[key] = Subprogram(f"{self._name}.step", update, specs), written
        return self._updates[key]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_updates": {}}


def working_dtype(x: Tensor | Variable) -> DType:
    """Return the dtype of an update's arithmetic and state: half precision is too coarse."""
    return np.dtype(np.float32) if x.dtype.itemsize == 2 else x.dtype


def zeros_for(variable: Variable, what: str) -> Variable:
    """Return a piece of optimizer state for a variable."""
    zeros = np.zeros(variable.shape, working_dtype(variable))
    return Variable(zeros, trainable=False, name=f"{variable.name}/{what}")
