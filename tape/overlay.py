"""`Overlay`: one thread's private view of the variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from gradtape.tape.engine.trace import thread

if TYPE_CHECKING:
    from gradtape.tape.tensor import Tensor
    from gradtape.tape.variable import Variable


class Overlay:
    """While one is entered, the thread reads and assigns its values, and not the variables' own.

    Tracing uses it to put a stand-in for each variable, and the gradient checker to perturb them.
    """

    def __init__(self) -> None:
        self.outer: Overlay | None = thread.trace.overlay
        self.values: dict[Variable, Tensor] = {}
        self.written: dict[Variable, Tensor] = {}
        """The variables that were assigned, each with the value that it had before."""
        self.ends_step = False
        """Whether any of those assignments was an update, rather than a random draw."""

    def first_value(self, variable: Variable) -> Tensor:
        """Return the value that a variable has here until it is assigned."""
        return self.outer.value_of(variable) if self.outer else variable._value

    def value_of(self, variable: Variable) -> Tensor:
        if variable not in self.values:
            self.values[variable] = self.first_value(variable)
        return self.values[variable]

    def assign(self, variables: Sequence[Variable], values: Sequence[Tensor]) -> None:
        for variable, value in zip(variables, values):
            self.written.setdefault(variable, self.value_of(variable))
            self.values[variable] = value

    def __enter__(self) -> Self:
        thread.trace.overlay = self
        return self

    def __exit__(self, *exception: object) -> None:
        thread.trace.overlay = self.outer
