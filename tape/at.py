"""`x.at[key]`, which stands in for assignment to the elements of an immutable tensor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gradtape.tape.table import ops

if TYPE_CHECKING:
    from gradtape.tape.tensor import Tensor, TensorLike


@dataclass(frozen=True, eq=False, slots=True)
class At:
    """What `x.at` returns. Index it with any key that `x[key]` takes."""

    _x: Any

    def __getitem__(self, key: Any) -> Elements:
        return Elements(self._x, key)


@dataclass(frozen=True, eq=False, slots=True)
class Elements:
    """What `x.at[key]` returns. Its methods leave `x` as it is, and keep its dtype."""

    _x: Any
    _key: Any

    def set(self, values: TensorLike) -> Tensor:
        """Return `x` with these elements replaced. If an index repeats, the last value wins."""
        return ops.updated(self._x, self._key, values, "set")

    def add(self, values: TensorLike) -> Tensor:
        """Return `x` with `values` added to these elements, as often as each is named."""
        return ops.updated(self._x, self._key, values, "add")
