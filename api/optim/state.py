"""An optimizer's per-variable state, such as Adam's running means."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence

import numpy as np

from gradtape import ops
from gradtape.ops.arrays.manipulation import split_sizes
from gradtape.tape import Tensor, Variable
from gradtape.tape.engine import DType
from gradtape.tape.tensor import Operand

_SMALL = 32_768


def working_dtype(x: Operand) -> DType:
    """Return the dtype of an update's arithmetic and state: half precision is too coarse."""
    return np.dtype(np.float32) if x.dtype.itemsize == 2 else x.dtype


def step_counter(count: int, start: float = 0.0) -> Variable:
    """Make the variable that counts the updates of each of `count` variables."""
    return Variable(np.full(count, start, np.float64), trainable=False, name="steps")


def counted(steps: Tensor, updated: Container[int]) -> Tensor:
    """Return a `step_counter`'s next value, given the positions that are updated."""
    return steps + np.array([position in updated for position in range(len(steps))])


class State:
    """One array of each variable's shape, starting at zero.

    Every array that goes into a step and comes out again costs some 4 us, which is more than a
    small one's arithmetic. So the small ones lie end to end in one buffer per dtype.
    """

    def __init__(self, name: str, variables: Sequence[Variable]) -> None:
        self.name, self.count = name, len(variables)
        self._shapes = [v.shape for v in variables]
        self._sizes = [v.size for v in variables]
        groups: dict[object, list[int]] = {}
        for index, v in enumerate(variables):
            groups.setdefault(working_dtype(v) if v.size <= _SMALL else v, []).append(index)
        self._groups = list(groups.values())
        self.buffers = [
            Variable(
                ops.zeros(self._shape_of(group), working_dtype(variables[group[0]])),
                trainable=False,
                name=f"{name}_{number}",
            )
            for number, group in enumerate(self._groups)
        ]

    def _shape_of(self, group: list[int]) -> tuple[int, ...]:
        return self._shapes[group[0]] if len(group) == 1 else (sum(self._sizes[i] for i in group),)

    def unpack(self, buffers: Sequence[Tensor]) -> list[Tensor]:
        """Return each variable's array, given the values of the buffers."""
        arrays: dict[int, Tensor] = {}
        for group, buffer in zip(self._groups, buffers):
            sizes = tuple(self._sizes[index] for index in group)
            arrays.update(zip(group, split_sizes(buffer, sizes, 0) if group[1:] else [buffer]))
        return [ops.reshape(arrays[index], shape) for index, shape in enumerate(self._shapes)]

    def pack(self, arrays: Sequence[Tensor]) -> list[Tensor]:
        """Return the values of the buffers, given each variable's array."""
        return [
            ops.concatenate([arrays[index] for index in group], None)
            if group[1:]
            else arrays[group[0]]
            for group in self._groups
        ]


class Running:
    """A state's buffers in the course of one update."""

    def __init__(self, state: State, buffers: Sequence[Tensor]) -> None:
        self._state, self.buffers = state, list(buffers)

    def advance(
        self, formula: Callable[[Tensor, Tensor], Tensor], terms: Mapping[int, Tensor]
    ) -> list[Tensor]:
        """Set each array that has a term to the elementwise `formula(array, term)`. Return all."""
        state = self._state
        if len(terms) == state.count:  # then a whole buffer takes one kernel, and no copy
            packed = state.pack([terms[index] for index in range(state.count)])
            self.buffers = list(map(formula, self.buffers, packed))
        else:
            arrays = enumerate(state.unpack(self.buffers))
            self.buffers = state.pack(
                [formula(x, terms[i]) if i in terms else x for i, x in arrays]
            )
        return state.unpack(self.buffers)
