"""Nests: tensors in lists, tuples, dicts and whatever else `jax.tree` knows."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import jax

from gradtape.tape.tensor import Operand

flatten = jax.tree_util.default_registry.flatten
"""`jax.tree.flatten`, less two Python calls."""


def operands(what: str, nest: Any) -> list[Operand]:
    """Return the leaves of a nest, which must be tensors or variables. Errors start with `what`."""
    if nest is None:
        raise TypeError(f"{what} cannot be None; give a tensor, or a nest of them")
    leaves: list[Any] = flatten(nest)[0]
    for x in leaves:
        if not isinstance(x, Operand):
            remedy = (
                "For a module, give its trainable_variables()"
                if hasattr(x, "trainable_variables")
                else "Convert inputs with gt.asarray before using them, and compute results with "
                "gradtape's ops"
            )
            raise TypeError(
                f"{what}: expected tensors or variables, got a {type(x).__name__}. {remedy}"
            )
    return leaves


def is_none(x: Any) -> bool:
    """The `is_leaf` for a nest of gradients, in which None holds a place."""
    return x is None


def dict_keys(nest: Any) -> list[tuple[Any, ...]]:
    """Return the dict keys on the way to each leaf. They, and not the order written, place it."""
    paths = [path for path, _ in jax.tree.leaves_with_path(nest, is_leaf=is_none)]
    return [tuple(k.key for k in path if isinstance(k, jax.tree_util.DictKey)) for path in paths]


def unsorted_keys(nest: Any) -> list[Any]:
    """Return the keys of a dict whose leaves `flatten` takes in another order, if there is one."""
    for x in jax.tree.leaves(nest, is_leaf=lambda x: isinstance(x, dict)):
        if isinstance(x, dict):
            reordered = not isinstance(x, OrderedDict) and list(x) != sorted(x)
            if keys := list(x) if reordered else unsorted_keys(list(x.values())):
                return keys
    return []
