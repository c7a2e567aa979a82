"""Reverse mode as function transforms: a tape, opened and closed for you."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from gradtape import ops
from gradtape.ops.conversion import operand
from gradtape.tape import GradientTape, Tensor, Variable
from gradtape.tape.engine import Shape
from gradtape.transforms.nests import paths


class Taped:
    """One call of a function under a tape of its own, to be differentiated by its arguments."""

    def __init__(
        self,
        name: str,
        f: Callable[..., Any],
        primals: Sequence[Any],
        has_aux: bool = False,
        persistent: bool = False,
    ) -> None:
        """Call `f(*primals)`. Errors start with `name`."""
        self._name = name
        self._tape = GradientTape(persistent, watch_accessed_variables=False)
        given, self._structure = jax.tree.flatten(tuple(primals))
        self._variables = {i: x for i, x in enumerate(given) if isinstance(x, Variable)}
        with self._tape as tape:
            # A fresh identity each, so that `f(x, x)` has two gradients and nesting is sound.
            try:
                self._arguments = [ops.identity(x) for x in given]
            except TypeError:
                refuse_modules(name, given)
                raise
            for index, x in enumerate(self._arguments):
                if not x._spec.inexact:
                    raise TypeError(
                        f"{name}: argument {self._path(index)} is {x.dtype}, and only floats and "
                        "complex numbers have gradients; write 3.0 for 3, or use .astype(float)"
                    )
            tape.watch([self._arguments, self._variables])
            result = f(*self._structure.unflatten(self._arguments))
            if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
                raise TypeError(f"{name}: with has_aux=True the function must return (value, aux)")
            self.aux: Any
            value, self.aux = result if has_aux else (result, None)
            self.value = jax.tree.map(ops.asarray, value)
            results = jax.tree.leaves(self.value)
            recording = tape._recording
            if recording.escaped and not any(recording.tracks(y) for y in results):
                raise ValueError(
                    f"{name}: the function took a tracked value out with .numpy() or .item(), and "
                    "its result is connected to no argument, so a gradient of zero would be wrong. "
                    "Compute with the tensors themselves, or use gt.stop_gradient on purpose"
                )

    def _path(self, index: int) -> str:
        return paths(self._structure.unflatten(self._arguments))[index]

    def gradients(self, cotangents: Sequence[Any] | None = None) -> list[Tensor | None]:
        """Return the gradient of each argument's leaves, given that of each leaf of the value.

        None stands for zeros, on both sides.
        """
        targets = jax.tree.leaves(self.value)
        if cotangents is not None:
            targets = [y for y, g in zip(targets, cotangents) if g is not None]
            cotangents = [g for g in cotangents if g is not None]
        gradients, through_closures = self._tape.gradient(
            targets, (self._arguments, self._variables), cotangents, "none"
        )
        for index, gradient in through_closures.items():
            if gradients[index] is None and gradient is not None:
                raise ValueError(
                    f"{self._name}: the function ignores argument {self._path(index)} and uses "
                    f"its variable {self._variables[index].name!r} through a closure, so a "
                    "gradient of zero would be wrong. Use the argument, or a gt.GradientTape"
                )
        return list(gradients)

    def nested(self, gradients: Sequence[Tensor | None], rows: Shape = ()) -> tuple[Any, ...]:
        """Nest gradients as the arguments are, with zeros for None. Jacobians have `rows`."""
        nest: tuple[Any, ...] = self._structure.unflatten(
            ops.zeros(rows + x.shape, x.dtype) if g is None else g
            for g, x in zip(gradients, self._arguments)
        )
        return nest

    def pull_back(self, cotangents: Sequence[Any] | None = None) -> tuple[Any, ...]:
        return self.nested(self.gradients(cotangents))


def refuse_modules(name: str, leaves: Sequence[Any]) -> None:
    """Raise if one of the leaves to differentiate by is a module."""
    for x in leaves:
        if hasattr(x, "with_weights"):
            raise TypeError(
                f"{name}: got a {type(x).__name__}, and a module is not a nest of tensors. Pass "
                "model.named_variables(), and compute with model.with_weights(weights) inside the "
                "function; or use a gt.GradientTape"
            ) from None


def partial_in(
    name: str, f: Callable[..., Any], argnums: int | Sequence[int], args: Any, kwargs: Any
) -> tuple[Callable[..., Any], list[Any]]:
    """Return `f` as a function of only the arguments at `argnums`, and those arguments."""
    numbers = [argnums] if isinstance(argnums, int) else list(argnums)
    positions = [number % len(args) for number in numbers if -len(args) <= number < len(args)]
    if len(set(positions)) != len(numbers):
        raise ValueError(
            f"{name}: argnums is {argnums}, and the call has {len(args)} positional argument(s); "
            "give the position of each one to differentiate, once"
        )

    def partial(*chosen: Any) -> Any:
        replaced = dict(zip(positions, chosen))
        return f(*[replaced.get(position, x) for position, x in enumerate(args)], **kwargs)

    return partial, [args[position] for position in positions]


def _value_and_grad(
    name: str, f: Callable[..., Any], argnums: int | Sequence[int], has_aux: bool
) -> Callable[..., tuple[Any, Any]]:
    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = Taped(name, *partial_in(name, f, argnums, args, kwargs), has_aux)
        y = call.value
        if not isinstance(y, Tensor) or y.shape or y._spec.kind == "c":
            raise TypeError(
                f"{name}: the function returned {jax.tree.map(lambda x: operand(x)._spec, y)}, not "
                "one real number; reduce it with gt.sum, or pass has_aux=True for extra results"
            )
        gradients = call.pull_back()
        return (
            (y, call.aux) if has_aux else y,
            gradients[0] if isinstance(argnums, int) else gradients,
        )

    return wrapper


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but the function returns `(value, gradient)`, or `((value, aux), gradient)`."""
    return _value_and_grad("value_and_grad", f, argnums, has_aux)


def grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return the function that gives the gradient of `f`, which returns one real number.

    >>> gt.grad(gt.grad(lambda x: x**3))(2.0).item()
    12.0

    The gradient is that of the positional argument at `argnums`, nested as it is; a sequence of
    positions gives a tuple. With `has_aux`, `f` returns `(value, aux)`, and the new function
    returns `(gradient, aux)`. An argument that `f` does not use has a gradient of zeros.
    """
    both = _value_and_grad("grad", f, argnums, has_aux)

    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return wrapper
