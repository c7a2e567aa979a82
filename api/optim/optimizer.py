"""What all optimizers share: checking gradients, and recording an update as one op."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import jax
import numpy as np

from gradtape import ops
from gradtape.ops.conversion import operand
from gradtape.optim.nesting import dotted_paths, has_one_order, without_modules
from gradtape.optim.state import Running, State
from gradtape.tape import Tensor, TensorLike, Variable
from gradtape.tape.engine import sharded, spec_of
from gradtape.tape.engine.flush import flush
from gradtape.tape.engine.trace import thread
from gradtape.tape.masks import plain
from gradtape.tape.promotion import RANK
from gradtape.tape.scalar import Scalar
from gradtape.tape.subprogram import Subprogram
from gradtape.tape.tensor import Operand, wrap
from gradtape.tape.tracing import Tracing
from gradtape.tape.variable import assign_together, refuse_tracked, version

_SCALAR = spec_of((), np.dtype(np.float64))
_MAX_UPDATES = 64


class Optimizer:
    """Updates a nest of variables and modules from their gradients.

    A subclass gives its numbers in `_hyperparameters` and its formula in `_update`. The formula is
    traced once. The numbers are data, so they can change at every step.
    """

    def __init__(self, variables: Any, lr: TensorLike) -> None:
        self._name = type(self).__name__
        if isinstance(variables, Iterator):
            variables = list(variables)
        self.variables = without_modules(variables)
        """The variables, nested as they were given. A module is the list of its trainable ones."""
        self._flat: list[Variable]
        self._flat, self._structure = jax.tree.flatten(self.variables)
        self._paths = dotted_paths(variables)
        self._takes_flat = has_one_order(self.variables)
        self._check_variables()
        self.lr_variable = Variable(0.0, trainable=False, name="lr")
        """Holds `lr`, which is therefore data to `gt.function`."""
        self.lr = lr
        self._states: list[State] = []
        self._counters: list[Variable] = []
        self._updates: dict[Hashable, tuple[Subprogram, list[Variable]]] = {}

    @property
    def lr(self) -> Any:
        """The learning rate. Set it at any time: to a number, a tensor, or a variable to follow."""
        variable = self.lr_variable
        return Scalar(ops.asarray(variable)) if thread.trace.tracing else variable.item()

    @lr.setter
    def lr(self, value: Any) -> None:
        if type(value) is Tensor and isinstance(value._source, np.ndarray) and not value.shape:
            value = value.item()  # which costs nothing, since it is on the host already
        if isinstance(value, int | float | np.number):
            self._require("lr", value, bool(value >= 0), "0 or more")
            if not thread.trace.overlay:  # no op is recorded, so the step's program stays the same
                self.lr_variable._value = wrap(np.array(value, self.lr_variable.dtype))
                return
        self._require(
            "lr", value, not callable(value), "a number: set lr = schedule(step) each step"
        )
        value = operand(value)
        self._require("lr's shape", value.shape, not value.shape, "(): one number")
        if isinstance(value, Variable):
            self.lr_variable = value
        else:
            self.lr_variable.assign(value)

    def _check_variables(self) -> None:
        if not self._flat:
            raise ValueError(f"{self._name}: there are no variables to optimize; give at least one")
        seen = set()
        for v in self._flat:
            if not isinstance(v, Variable):
                raise TypeError(
                    f"{self._name}: got a {type(v).__name__}; give modules or gt.Variables first, "
                    f"as in {self._name}(model, lr=1e-3)"
                )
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

    def _update(
        self,
        gradients: Mapping[int, Tensor],
        weights: list[Tensor],
        states: list[Running],
        counters: list[Tensor],
        numbers: Sequence[Tensor],
    ) -> None:
        """Update the states and the lists, for the variables at the positions in `gradients`."""
        raise NotImplementedError

    def step(self, gradients: Any) -> None:
        """Update the variables, all together. `gradients` is nested as `variables` is.

        A flat list will do if that nest holds no dict. A variable whose gradient is None is left
        as it is, and so is its state.
        """
        given = self._checked(gradients)
        if not given:
            return
        numbers = [x if type(x) is float else self._number(x) for x in self._hyperparameters()]
        key = (self._options(), *given)
        if key not in self._updates:
            if len(self._updates) >= _MAX_UPDATES:
                self._updates.clear()
            self._updates[key] = self._trace(list(given), len(numbers))
        update, written = self._updates[key]
        assign_together(written, lambda: update((*written, *given.values(), *numbers)))
        if sharded.active and not thread.trace.tracing:
            flush(thread.trace)  # all processes come here, and then any one can read the results

    def _number(self, x: Any) -> Any:
        if isinstance(x, int | np.number):
            return float(x)
        x = operand(x)
        self._require("a hyperparameter's shape", x.shape, not x.shape, "(): one number")
        return x if x._spec is _SCALAR else x.astype(np.float64)

    def _checked(self, nest: Any) -> dict[int, Any]:
        """Return the gradients that are not None, by the position of their variable."""
        flat = self._takes_flat and type(nest) in (list, tuple) and len(nest) == len(self._flat)
        if not (flat and {Tensor, type(None)}.issuperset(map(type, nest))):
            try:
                nest = self._structure.flatten_up_to(nest)
            except ValueError as error:
                if not flat:
                    raise ValueError(
                        f"{self._name}.step: give one gradient for each of the "
                        f"{len(self._flat)} variable(s), nested as {self._structure}. "
                        "tape.gradient(loss, optimizer.variables) does"
                    ) from error
        gradients = {}
        recording = thread.trace.readers
        for position, (v, g) in enumerate(zip(self._flat, nest)):
            if g is None:
                continue
            if type(g) is not Tensor or g._spec is not v._spec:
                g = operand(g)
                if g.shape != v.shape or RANK[g._spec.kind] > RANK[v._spec.kind]:
                    raise ValueError(
                        f"{self._name}.step: variable {v.name!r} is {v._spec} and its gradient is "
                        f"{g._spec}; give the gradients in the order of the variables"
                    )
                g = plain(g.astype(v.dtype))
            if recording:
                refuse_tracked(f"{self._name}.step", v, g)
            gradients[position] = g
        return gradients

    def _trace(self, active: list[int], number_count: int) -> tuple[Subprogram, list[Variable]]:
        variables = [self._flat[position] for position in active]
        buffers = [buffer for state in self._states for buffer in state.buffers]
        written = variables + buffers + self._counters

        def update(*stand_ins: Tensor) -> list[Tensor]:
            rest = iter(stand_ins)
            weights: list[Any] = [None] * len(self._flat)
            for position in active:
                weights[position] = next(rest)
            states = [Running(s, list(islice(rest, len(s.buffers)))) for s in self._states]
            counters = list(islice(rest, len(self._counters)))
            self._update(dict(zip(active, rest)), weights, states, counters, list(rest))
            packed = [buffer for state in states for buffer in state.buffers]
            values = [*(weights[position] for position in active), *packed, *counters]
            return [value.astype(v.dtype) for value, v in zip(values, written)]

        specs = [v._spec for v in written + variables] + [_SCALAR] * number_count
        return Subprogram(Tracing(f"{self._name}.step", update, specs)), written

    def state_dict(self) -> dict[str, Tensor]:
        """Return all that a run needs to resume, besides the variables' own values.

        The names are `lr`, and `<state>.<path of the variable>`, such as `mean.0` for a list or
        `steps.encoder.weight` for a module. They are the same in every release.
        """
        entries = {"lr": ops.asarray(self.lr_variable)}
        for state in self._states:
            arrays = state.unpack(list(map(ops.asarray, state.buffers)))
            entries.update(zip(self._names(state.name), arrays))
        return entries | self._counter_entries()

    def load_state_dict(self, entries: Mapping[str, TensorLike]) -> None:
        """Take over what `state_dict` returned. If any name or shape differs, nothing changes."""
        current, given = self.state_dict(), {name: operand(x) for name, x in entries.items()}
        faults = [f"{name!r} is missing" for name in current if name not in given]
        for name, x in given.items():
            if name not in current:
                faults.append(f"{name!r} is extra")
            elif x.shape != current[name].shape:
                faults.append(f"{name!r} has shape {x.shape}, not {current[name].shape}")
        if faults:
            raise ValueError(
                f"{self._name}.load_state_dict: {', '.join(faults)}; build the optimizer as the "
                "one that was saved, with the same variables"
            )
        variables, values = [self.lr_variable], [given["lr"]]
        for state in self._states:
            variables += state.buffers
            values += state.pack([given[name]._tensor() for name in self._names(state.name)])
        variables += self._counters
        values += self._counters_from(given)
        assign_together(
            variables, lambda: [version(x._tensor(), v.dtype) for x, v in zip(values, variables)]
        )

    def _names(self, state: str) -> list[str]:
        return [f"{state}.{path}" for path in self._paths]

    def _counter_entries(self) -> dict[str, Tensor]:
        """Name the counters' values. Unless overridden, a counter has an element per variable."""
        rows = [zip(self._names("steps"), ops.unstack(counter)) for counter in self._counters]
        return {name: count for row in rows for name, count in row}

    def _counters_from(self, entries: Mapping[str, Operand]) -> list[Operand]:
        """Undo `_counter_entries`."""
        return [ops.stack([entries[name] for name in self._names("steps")]) for _ in self._counters]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_updates": {}}
