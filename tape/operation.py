"""`ForwardOperation`: one entry of a tape, as gradient functions and users see it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gradtape.tape.attrs import AttrBuilder
from gradtape.tape.tensor import Tensor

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
