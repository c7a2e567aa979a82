"""`Variable`: a name for a succession of tensors."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gradtape.tape.engine.flush import flush, read
from gradtape.tape.engine.trace import Cell, Trace, lock, thread
from gradtape.tape.promotion import RANK
from gradtape.tape.scopes import no_grad
from gradtape.tape.table import ops
from gradtape.tape.tensor import Operand, Tensor, TensorLike, wrap

_serials = itertools.count()

_SLOTS_PER_ROUND = 512
"""A loop of updates without a tape is flushed between rounds, in pieces of at least this size."""


class Variable(Operand, Cell):
    """A mutable tensor of fixed shape and dtype, usable wherever a tensor is.

    Tapes watch a trainable variable as soon as it is used. Assigning to a variable never changes
    what was already recorded. Variables are hashed by identity.
    """

    __slots__ = ("_serial", "trainable", "name")

    _value: Tensor
    """Its own value. While an `Overlay` is entered, the thread sees another."""

    def __init__(self, value: TensorLike, trainable: bool = True, name: str | None = None) -> None:
        if not isinstance(trainable, bool | np.bool_):
            raise TypeError(
                f"Variable: the second argument is `trainable`, and got {trainable!r}; give a "
                "bool. Pass a name as name=, and choose a dtype with gt.asarray(value, dtype)"
            )
        value = ops.operand(value)
        if trainable and value._taped():
            raise ValueError(
                "Variable: a gradient cannot flow into a trainable variable's initial value, and "
                "this one is tracked by a tape. Pass gt.stop_gradient(value)"
            )
        self.trainable = trainable
        self._serial = next(_serials)
        trace = thread.trace
        self.name = trace.scope + (f"Variable_{self._serial}" if name is None else name)
        tensor = value._tensor()
        pending = type(tensor._source) is Trace
        if pending and trace.tracing:  # its value is known only once the traced function has run
            self._value = wrap(np.zeros(tensor.shape, tensor.dtype))
            assign_together([self], lambda: [version(tensor, tensor.dtype)])
        else:
            self._value = version(tensor, tensor.dtype) if pending else wrap(read(tensor))
            trace.step_ended |= pending and not trace.depth  # its making is no part of a step
        if trace.tracing:
            trace.overlay.made_variables = True

    def _tensor(self) -> Tensor:
        overlay = thread.trace.overlay
        return overlay.value_of(self) if overlay else self._value

    if not TYPE_CHECKING:

        @property
        def _spec(self):
            return self._tensor()._spec if thread.trace.overlay else self._value._spec

    def assign(self, value: TensorLike) -> Self:
        """Replace the value with one of the same shape, cast to the variable's dtype."""
        if type(value) is int and self._spec.kind in "iu":
            value = np.array(value, self.dtype)  # which refuses a number that does not fit
        return self._update("assign", lambda _, new: ops.operand(new), value)

    def assign_add(self, delta: TensorLike) -> Self:
        """Add to the value."""
        return self._update("assign_add", ops.add, delta)

    def assign_sub(self, delta: TensorLike) -> Self:
        """Subtract from the value."""
        return self._update("assign_sub", ops.subtract, delta)

    def _update(self, name: str, combine: Callable[..., Tensor], operand: TensorLike) -> Self:
        if not isinstance(operand, int | float | complex):
            operand = ops.operand(operand)
            refuse_tracked(name, self, operand)

        def new_values() -> list[Tensor]:
            value = combine(self, operand)
            if value.shape != self.shape:
                raise ValueError(
                    f"{name}: variable {self.name!r} has shape {self.shape}, and cannot take a "
                    f"value of shape {value.shape}; reshape or broadcast the value"
                )
            if RANK[value._spec.kind] > RANK[self._spec.kind]:
                raise TypeError(
                    f"{name}: variable {self.name!r} is {self.dtype}, and cannot take a "
                    f"{value.dtype} value; convert it with .astype() if the loss is intended"
                )
            return [version(value, self.dtype)]

        assign_together([self], new_values)
        return self

    def __iadd__(self, other: TensorLike) -> Any:
        return self.assign_add(other)

    def __isub__(self, other: TensorLike) -> Any:
        return self.assign_sub(other)

    def __imul__(self, other: TensorLike) -> Any:
        return self._update("*=", ops.multiply, other)

    def __itruediv__(self, other: TensorLike) -> Any:
        return self._update("/=", ops.divide, other)

    def __ifloordiv__(self, other: TensorLike) -> Any:
        return self._update("//=", ops.floor_divide, other)

    def __imod__(self, other: TensorLike) -> Any:
        return self._update("%=", ops.remainder, other)

    def __ipow__(self, other: TensorLike) -> Any:
        return self._update("**=", ops.power, other)

    def __imatmul__(self, other: TensorLike) -> Any:
        return self._update("@=", ops.matmul, other)

    def __iand__(self, other: TensorLike) -> Any:
        return self._update("&=", ops.bitwise_and, other)

    def __ior__(self, other: TensorLike) -> Any:
        return self._update("|=", ops.bitwise_or, other)

    def __ixor__(self, other: TensorLike) -> Any:
        return self._update("^=", ops.bitwise_xor, other)

    def __ilshift__(self, other: TensorLike) -> Any:
        return self._update("<<=", ops.left_shift, other)

    def __irshift__(self, other: TensorLike) -> Any:
        return self._update(">>=", ops.right_shift, other)

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = type(self), self._read(), self.trainable, self.name
        return _rebuild, arguments, getattr(self, "__dict__", None)


def _rebuild(kind: type[Variable], value: TensorLike, trainable: bool, name: str) -> Variable:
    """Make a copied or unpickled variable, of the same class and name in any name scope."""
    variable = kind.__new__(kind)
    Variable.__init__(variable, value, trainable)
    variable.name = name
    return variable


def version(value: Tensor, dtype: Any) -> Tensor:
    """Return a tensor equal to `value` that no tape tracks and nobody else holds."""
    with no_grad():
        return ops.identity(value) if value.dtype == dtype else ops.astype(value, dtype)


def refuse_tracked(name: str, variable: Variable, value: Operand) -> None:
    """Raise if storing `value` in `variable` would silently cut a gradient that may be wanted."""
    recordings = thread.trace.readers
    wanted = variable.trainable or any(recording.tracks(variable) for recording in recordings)
    if wanted and any(recording.tracks(value) for recording in recordings):
        raise ValueError(
            f"{name}: a gradient cannot flow through variable {variable.name!r}, and the value "
            "is tracked by a tape that is still recording. Update it after the `with` block, or "
            "pass gt.stop_gradient(value)"
        )


def assign_together(
    variables: Sequence[Variable],
    new_values: Callable[[], Sequence[Tensor]],
    ends_step: bool = True,
) -> None:
    """Give the variables the fresh tensors that `new_values` records: all of them, or none.

    An update ends a step, so the next tape flushes it. A random draw belongs to the step ahead.
    """
    trace = thread.trace
    if trace.overlay:
        with no_grad():
            trace.overlay.assign(variables, new_values())
        trace.overlay.ends_step |= ends_step
        return None
    if trace.readers:
        with no_grad():
            return assign_together(variables, new_values, ends_step)
    again = variables[0]._value._source is trace
    if again and len(trace.log) > _SLOTS_PER_ROUND and not trace.depth:
        flush(trace)
    with lock:
        values = new_values()
        if trace.observer:
            trace.observer.assigning(variables, values)
        olds = [trace.slot_of(v._value) or v._value for v in variables]
        trace.assignments.append((len(trace.log), variables, olds))
        trace.step_ended |= ends_step
        # One C-level loop, which Ctrl-C cannot interrupt halfway.
        deque(map(setattr, variables, itertools.repeat("_value"), values), maxlen=0)
