"""`vmap`: write a function for one example, and run it on a batch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax

from gradtape import ops
from gradtape.ops.control.mapping import map_rows
from gradtape.ops.control.scanning import row_spec
from gradtape.ops.conversion import operand
from gradtape.ops.random.state import next_key, split_key, state
from gradtape.tape.tracing import Tracing
from gradtape.transforms.nests import OnLeaves, argument_names


def vmap(f: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Callable[..., Any]:
    """Return `f`, vectorised over an axis of its arguments.

    `in_axes` is an axis, None for an argument that all examples share, or a tuple with one of
    those (or a nest of them) per positional argument. Keyword arguments are mapped over axis 0.
    `out_axes` says where the axis goes in the results. Each example draws its own random numbers.

    >>> gt.vmap(gt.grad(lambda w, x: w * x**2), in_axes=(None, 0))(1.0, np.arange(3.0)).tolist()
    [0.0, 1.0, 4.0]
    """
    in_axes = tuple(in_axes) if isinstance(in_axes, list) else in_axes

    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if type(in_axes) is tuple and len(in_axes) != len(args):
            raise ValueError(
                f"vmap: in_axes is {in_axes!r}, and the call has {len(args)} positional "
                "argument(s); give an axis or None for each"
            )
        axes = _per_leaf("in_axes", in_axes, args) + [0] * len(jax.tree.leaves(kwargs))
        leaves = jax.tree.leaves((args, kwargs))
        mapped = [index for index, axis in enumerate(axes) if axis is not None]

        def name(index: int) -> str:
            return argument_names(args, kwargs)[index]

        stacks = [
            _axis_first(operand(leaves[i]), axes[i], functools.partial(name, i)) for i in mapped
        ]
        if not stacks:
            raise ValueError("vmap: no argument is mapped; give one an axis in in_axes")
        count = len(stacks[0])
        for index, x in zip(mapped, stacks):
            if len(x) != count:
                raise ValueError(
                    f"vmap: {name(index)} has {len(x)} examples and {name(mapped[0])} has {count}; "
                    "give them the same number, or share one with None in in_axes"
                )

        flat = OnLeaves(lambda args, kwargs: f(*args, **kwargs), (args, kwargs), mapped)
        tracing = Tracing("vmap", flat, list(map(row_spec, stacks)))
        for variable in tracing.written:
            if variable is not state:
                raise ValueError(
                    f"vmap: the function assigns variable {variable.name!r}, which would get a "
                    "value from each example; return the value, and assign it outside"
                )
            stacks.append(split_key(next_key(), count))
        results = map_rows(tracing, stacks, count)[: tracing.result_count]
        places = _per_leaf("out_axes", out_axes, flat.result.unflatten(results))
        if None in places:
            raise ValueError("vmap: out_axes cannot be None; give an axis, and take one example")
        return flat.result.unflatten(
            ops.moveaxis(y, 0, a) if a else y for y, a in zip(results, places)
        )

    return wrapper


def _per_leaf(name: str, axes: Any, nest: Any) -> list[int | None]:
    """Spread a prefix of a nest over its leaves."""
    given, structure = jax.tree.flatten(axes, is_leaf=lambda axis: axis is None)
    try:
        branches = structure.flatten_up_to(nest)
    except ValueError:
        try:  # again, the slow way, which finds the path
            jax.tree.broadcast(axes, nest, is_leaf=lambda axis: axis is None)
        except ValueError as error:
            raise ValueError(f"vmap: {name} is {axes!r}, which does not fit: {error}") from None
        raise
    if not all(axis is None or type(axis) is int for axis in given):
        raise TypeError(f"vmap: {name} is {axes!r}; use integers and None")
    return [axis for axis, branch in zip(given, branches) for _ in jax.tree.leaves(branch)]


def _axis_first(x: Any, axis: Any, name: Callable[[], str]) -> Any:
    if not -x.ndim <= axis < x.ndim:
        raise ValueError(
            f"vmap: {name()} has shape {x.shape}, so it has no axis {axis} to map; give it None in "
            "in_axes if the examples share it"
        )
    return ops.moveaxis(x, axis, 0) if axis else x
