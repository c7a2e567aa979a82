"""`ForwardOperation`: one entry of a tape, as gradient functions and users see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, SupportsIndex, TypeAlias, overload

from gradtape.tape.attrs import AttrBuilder
from gradtape.tape.engine.displayed import Displayed
from gradtape.tape.tensor import Tensor
from gradtape.tape.variable import Variable

GradientFunction: TypeAlias = Callable[..., Sequence[Any]]
"""Takes one upstream gradient per output. Returns one gradient, or None, per input."""


@dataclass(eq=False, slots=True)
class ForwardOperation:
    """An op that was recorded, with the tensors that it took and gave."""

    op_name: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    skip_input_indices: list[int] = field(default_factory=list)
    """The inputs whose gradient nobody needs. A gradient function may return None for them."""
    attrs: AttrBuilder = field(default_factory=AttrBuilder)
    attachment: Any = field(default=None, repr=False)
    """What came with this very call: a custom gradient, or the body of a `scan` or the like."""
    name: str = ""
    """Unique in `tape.operations`: any `name_scope`s, the op's name, and a number if needed."""


class Operations(Displayed, list[ForwardOperation]):
    """A tape's operations: a list that also takes a name as an index, and shows as a table."""

    def __init__(
        self, operations: Iterable[ForwardOperation], variables: Mapping[int, Variable]
    ) -> None:
        super().__init__(operations)
        self.variables = variables
        """The watched variable that each input was read from, by the input's `id`."""

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> ForwardOperation: ...

    @overload
    def __getitem__(self, key: slice) -> Operations: ...

    def __getitem__(self, key: SupportsIndex | str | slice) -> ForwardOperation | Operations:
        if isinstance(key, slice):
            return Operations(super().__getitem__(key), self.variables)
        if not isinstance(key, str):
            return super().__getitem__(key)
        for operation in self:
            if operation.name == key:
                return operation
        names = [operation.name for operation in self[:1000]]
        closest = get_close_matches(key, names, cutoff=0)
        raise KeyError(f"no operation is named {key!r}; the closest names are {closest}")
