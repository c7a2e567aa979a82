"""`GradientRegistry`: from the name of an op to the factory of its gradient function."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self, TypeAlias, overload

from gradtape.tape.engine.displayed import Displayed
from gradtape.tape.operation import ForwardOperation, GradientFunction

Factory: TypeAlias = Callable[[ForwardOperation], GradientFunction]


@dataclass(frozen=True)
class PureFactory:
    """A factory that looks only at shapes, dtypes and attrs, as all the built-in ones do.

    What its gradient function records is the same each time, so the backward pass may replay that
    instead of calling it again.
    """

    factory: Factory

    def __call__(self, operation: ForwardOperation) -> GradientFunction:
        return self.factory(operation)


NOT_DIFFERENTIABLE = PureFactory(lambda operation: lambda *_: [None] * len(operation.inputs))


class GradientRegistry(Displayed):
    """Maps op names to gradient-function factories.

    A factory takes a `ForwardOperation` and returns the gradient function, which takes one
    upstream gradient per output and returns one gradient, or None, per input. Tapes use
    `gt.default_registry`, unless they are given another or are used inside `with registry:`.
    """

    def __init__(self) -> None:
        self.factories: dict[str, Factory] = {}
        self.version = object()
        """Replaced at each change, so that memoised backward passes do not outlive a rule."""
        _registries.add(self)

    @overload
    def register(
        self, op_name: str, factory: None = None, override: bool = False
    ) -> Callable[[Factory], Factory]: ...

    @overload
    def register(self, op_name: str, factory: Factory, override: bool = False) -> Factory: ...

    def register(
        self, op_name: str, factory: Factory | None = None, override: bool = False
    ) -> Factory | Callable[[Factory], Factory]:
        """Register `factory` for an op. Without a factory, return a decorator that does."""
        if not isinstance(op_name, str):
            raise TypeError(f"register: the op's name must be a string, not {op_name!r}")
        if factory is None:

            def decorator(factory: Factory) -> Factory:
                return self.register(op_name, factory, override)

            return decorator
        if not callable(factory):
            raise TypeError(f"register: the factory for {op_name!r} is {factory!r}, not a function")
        if op_name in self.factories and not override:
            raise ValueError(
                f"register: op {op_name!r} already has a gradient; pass override=True to replace it"
            )
        self.factories[op_name] = factory
        self.version = object()
        return factory

    def register_not_differentiable(self, op_name: str, override: bool = False) -> None:
        """Declare that no gradient flows through an op."""
        self.register(op_name, NOT_DIFFERENTIABLE, override)

    def lookup(self, operation: ForwardOperation) -> GradientFunction:
        """Return the gradient function of a recorded operation."""
        name = operation.op_name
        if name not in self.factories:
            raise LookupError(
                f"op {name!r} has no gradient in this registry; give it one with "
                f"register({name!r}, factory), or call register_not_differentiable({name!r})"
            )
        return self.factories[name](operation)

    def is_pure(self, op_name: str) -> bool:
        """Say whether an op's gradient function may be memoised."""
        return type(self.factories.get(op_name)) is PureFactory

    def copy(self) -> GradientRegistry:
        """Return a registry with the same entries, which can then change independently."""
        copy = GradientRegistry()
        copy.factories.update(self.factories)
        return copy

    def __contains__(self, op_name: object) -> bool:
        return op_name in self.factories

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.factories))

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])


_registries: weakref.WeakSet[GradientRegistry] = weakref.WeakSet()
_entered: ContextVar[tuple[GradientRegistry, ...]] = ContextVar("registries", default=())

default_registry = GradientRegistry()
"""The built-in gradients, and those of users' ops."""


def entered_registry() -> GradientRegistry | None:
    """Return the registry of the innermost `with registry:` block, if there is one."""
    entered = _entered.get()
    return entered[-1] if entered else None


def forget_everywhere(op_name: str) -> None:
    """Drop an op's gradient from every registry, because the op has been redefined."""
    for registry in _registries:
        if registry.factories.pop(op_name, None):
            registry.version = object()
