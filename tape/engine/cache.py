"""A dictionary of bounded weight, for what the engine remembers about programs."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, TypeVar

V = TypeVar("V")


class Cache(Generic[V]):
    """A cache that empties itself when its entries outweigh its budget.

    Entries differ in size by orders of magnitude, so each is weighed, in ops. Emptying is cruder
    than evicting the least recently used, but a hit stays a bare `dict.get`, and what matters is
    back after a step or two.
    """

    _instances: ClassVar[list[Cache[Any]]] = []

    def __init__(self, budget: int) -> None:
        self.entries: dict[Any, V] = {}
        self.get = self.entries.get
        self.budget = budget
        self.weight = 0
        self._instances.append(self)

    def put(self, key: Any, value: V, weight: int, keep: bool = True) -> V:
        """Remember `value`, unless `keep` is false, and return it."""
        if not keep:
            return value
        if self.weight + weight > self.budget:
            self.clear()
        self.weight += weight
        self.entries[key] = value
        return value

    def clear(self) -> None:
        self.entries.clear()
        self.weight = 0


def clear_caches() -> None:
    """Forget every program seen so far, compiled ones included."""
    for cache in Cache._instances:
        cache.clear()
