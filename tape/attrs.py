"""`AttrBuilder`: the typed, constant parameters of an op."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Self

import jax.numpy as jnp
import numpy as np


class AttrBuilder(Mapping[str, Any]):
    """An op's attrs: strings, ints, floats, bools, dtypes, shapes, and lists of those.

    Attrs are equal only if their types are too: 1, 1.0 and True are three different attrs. Once
    hashed, or once their op has run, they no longer change.
    """

    def __init__(self, /, **attrs: Any) -> None:
        self._values: Mapping[str, Any] = {}
        self._frozen = False
        for name, value in attrs.items():
            self.set(name, value)

    @classmethod
    def of_op(cls, attrs: Mapping[str, Any]) -> AttrBuilder:
        """Wrap the attrs of an op that has run."""
        builder = cls.__new__(cls)
        builder._values, builder._frozen = attrs, True
        return builder

    def set(self, name: str, value: Any) -> Self:
        """Set an attr, and return the builder."""
        if self._frozen:
            raise RuntimeError(f"cannot set attr {name!r}: these attrs are in use; make new ones")
        self._values = {**self._values, name: _checked(name, value)}
        return self

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            raise KeyError(f"no attr named {name!r}; the op has {sorted(self._values)}")
        value = self._values[name]
        return copy.deepcopy(value) if type(value) is list else value

    def as_keywords(self) -> Mapping[str, Any]:
        """Return the attrs in the form that is quickest to pass with `**`."""
        return self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _key(self) -> Hashable:
        return frozenset((name, _typed(value)) for name, value in self._values.items())

    def __hash__(self) -> int:
        self._frozen = True
        return hash(self._key())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, AttrBuilder):
            return self._key() == other._key()
        return super().__eq__(other)

    def __repr__(self) -> str:
        return f"AttrBuilder({', '.join(f'{k}={v!r}' for k, v in self._values.items())})"


def _checked(name: str, value: Any) -> Any:
    if isinstance(value, np.bool_ | np.integer | np.floating):
        return value.item()
    if isinstance(value, str | int | float | np.dtype):
        return value
    if isinstance(value, type) and (jnp.issubdtype(value, jnp.number) or np.dtype(value) == bool):
        return np.dtype(value)
    if isinstance(value, list):
        return [_checked(name, item) for item in value]
    if isinstance(value, tuple):
        return tuple(_checked(name, item) for item in value)
    raise TypeError(
        f"attr {name!r} cannot be a {type(value).__name__}: use a string, int, float, bool, "
        "dtype, shape or a list of those, and pass arrays as positional inputs"
    )


def _typed(value: Any) -> tuple[Any, Any]:
    if isinstance(value, list | tuple):
        return type(value), tuple(map(_typed, value))
    # A float goes by its text, because 0.0 equals -0.0 and NaN equals nothing.
    return type(value), repr(value) if isinstance(value, float) else value
