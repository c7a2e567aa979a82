"""`define_op`: add an op, given its kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from gradtape.tape.attrs import AttrBuilder
from gradtape.tape.engine.op import Op
from gradtape.tape.engine.spec import Array, DType, Spec
from gradtape.tape.promotion import promote
from gradtape.tape.record import record
from gradtape.tape.registry import forget_everywhere
from gradtape.tape.table import definitions


@dataclass(eq=False)
class UserKernel:
    """A user's `jax.numpy` function, in the form that the engine calls."""

    function: Callable[..., Any]
    replaced: bool = False

    def __call__(self, xp: Any, /, *arrays: Array, **attrs: Any) -> Any:
        return self.function(*arrays, **attrs)


_user_ops: dict[str, Op] = {}


def define_op(name: str, kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Add an op, and return the function that records it.

    `kernel` is a pure `jax.numpy` function that returns an array or a tuple of them. Positional
    arguments are the op's inputs, and keyword arguments its attrs. Register the gradient under
    the same name:

    >>> cube = gt.define_op("Cube", lambda x: x**3)
    >>> @gt.default_registry.register("Cube")
    ... def cube_gradient(operation):
    ...     (x,) = operation.inputs
    ...     return lambda g: [3 * x**2 * g]
    >>> gt.grad(cube)(2.0).item()
    12.0

    Defining a name again replaces the op, and drops its gradient from every registry.
    """
    if not isinstance(name, str) or not callable(kernel):
        raise TypeError(f"define_op: expected a name and a function, got {name!r} and {kernel!r}")
    if name in definitions:
        raise ValueError(f"define_op: {name!r} is a built-in op; choose another name")
    if name in _user_ops:
        old = _user_ops[name].compute
        assert isinstance(old, UserKernel)
        old.replaced = True
        forget_everywhere(name)
    _user_ops[name] = Op(name, UserKernel(kernel), cast=_adopt_scalars, xla_only=True)

    def apply(*inputs: Any, **attrs: Any) -> Any:
        try:
            builder = AttrBuilder(**attrs)
        except TypeError as error:
            raise TypeError(f"{name}: {error}") from None
        results = record(_with_attrs(_user_ops[name], builder), *inputs)
        return tuple(results) if isinstance(results, list) else results

    apply.__name__ = apply.__qualname__ = name
    apply.__doc__ = kernel.__doc__
    return apply


@lru_cache(maxsize=1024)
def _with_attrs(op: Op, attrs: AttrBuilder) -> Op:
    return replace(op, attrs=dict(attrs))


def _adopt_scalars(*specs: Spec, **attrs: Any) -> list[DType]:
    """Leave tensors as they are, and keep a Python float from widening them."""
    return [promote(*specs) if spec.weak and spec.inexact else spec.dtype for spec in specs]
