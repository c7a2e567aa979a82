"""Products with the Jacobian, and whole Jacobians. All come from the one table of reverse rules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from gradtape import ops
from gradtape.ops.conversion import operand
from gradtape.tape.jacobian import jacobians
from gradtape.transforms.nests import directions
from gradtape.transforms.reverse import Taped, grad, partial_in, refuse_modules


def vjp(f: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `f(*primals)` and its pullback, then `aux` if `f` returns `(value, aux)`.

    The pullback takes a cotangent nested like the value, and returns a tuple with the gradient of
    each primal. It can be called any number of times.

    >>> y, pullback = gt.vjp(lambda a, b: a * b, 2.0, 3.0)
    >>> [g.item() for g in pullback(10.0)]
    [30.0, 20.0]
    """
    call = Taped("vjp", f, primals, has_aux, persistent=True)

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        return call.pull_back(directions("vjp: cotangent", cotangent, call.value, "the result"))

    return (call.value, pullback, call.aux) if has_aux else (call.value, pullback)


def jvp(
    f: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `f(*primals)` and its derivative along `tangents`, then `aux` if there is one.

    >>> [x.item() for x in gt.jvp(lambda x: x**3, (2.0,), (1.0,))]
    [8.0, 12.0]
    """
    primals, along = _paired("jvp", primals, tangents)
    call = Taped("jvp", f, primals, has_aux)
    values, structure = jax.tree.flatten(call.value)
    inexact = [index for index, y in enumerate(values) if y._spec.inexact]

    # The backward pass is the linear map u -> J'u. Its own backward pass, at any u, is t -> Jt.
    def backward_pass(*cotangents: Any) -> Any:
        by_index = dict(zip(inexact, cotangents))
        return call.pull_back([by_index.get(index) for index in range(len(values))])

    slopes = list(map(ops.zeros_like, values))
    transposed = Taped("jvp", backward_pass, [slopes[index] for index in inexact])
    for index, slope in zip(inexact, transposed.pull_back(along)):
        slopes[index] = slope
    tangent = structure.unflatten(slopes)
    return (call.value, tangent, call.aux) if has_aux else (call.value, tangent)


def hvp(f: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """Return the product of `f`'s Hessian at `primals` with `tangents`, without forming it.

    The result is nested like the primal, or is a tuple if there are several.

    >>> gt.hvp(lambda x: gt.sum(x**3), (np.array([1.0, 2.0]),), (np.ones(2),)).tolist()
    [6.0, 12.0]
    """
    primals, along = _paired("hvp", primals, tangents)
    # A Hessian is symmetric, so a second backward pass multiplies by it.
    products = Taped("hvp", grad(f, range(len(primals))), primals).pull_back(along)
    return products[0] if len(primals) == 1 else products


def _paired(name: str, primals: Any, tangents: Any) -> tuple[tuple[Any, ...], list[Any]]:
    if not (isinstance(primals, tuple | list) and isinstance(tangents, tuple | list)):
        raise TypeError(f"{name}: the primals and the tangents must be tuples; write (x,) for x")
    refuse_modules(name, jax.tree.leaves(primals))
    primals = jax.tree.map(operand, tuple(primals))
    return primals, directions(f"{name}: tangents", tuple(tangents), primals, "the primals")


def jacobian(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return the function that gives the Jacobian of `f`. The options are those of `grad`.

    Each tensor `y` of the result is replaced by a nest like the argument, with a block of shape
    `y.shape + x.shape` for each tensor `x`. All rows are computed at once, memory permitting.

    >>> gt.jacobian(lambda x: x * x[0])(np.array([2.0, 3.0])).tolist()
    [[4.0, 0.0], [3.0, 2.0]]
    """

    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        chosen = partial_in("jacobian", f, argnums, args, kwargs)
        call = Taped("jacobian", *chosen, has_aux, persistent=True)
        values, structure = jax.tree.flatten(call.value)

        def blocks(index: int) -> Any:
            def pull_back(seed: Any) -> list[Any]:
                return call.gradients([seed if i == index else None for i in range(len(values))])

            found = jacobians("jacobian", pull_back, values[index]._spec)
            nest = call.nested(found, values[index].shape)
            return nest[0] if isinstance(argnums, int) else nest

        result = structure.unflatten(map(blocks, range(len(values))))
        return (result, call.aux) if has_aux else result

    return wrapper


def hessian(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Return the function that gives the Hessian of `f`: the Jacobian of its Jacobian.

    >>> gt.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0])).tolist()
    [[6.0, 2.0], [2.0, 0.0]]
    """
    return jacobian(jacobian(f, argnums, has_aux), argnums, has_aux)
