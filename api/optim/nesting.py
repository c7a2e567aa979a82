"""The nest of variables and modules that an optimizer is given."""

from __future__ import annotations

from typing import Any

import jax

from gradtape.nn.module import Module
from gradtape.tape import Variable


def without_modules(nest: Any) -> Any:
    """Put the list of its trainable variables in the place of each module."""
    return jax.tree.map(lambda x: x.trainable_variables() if isinstance(x, Module) else x, nest)


def modules_as_dicts(nest: Any) -> Any:
    """Put its trainable variables by dotted path in the place of each module."""
    return jax.tree.map(lambda x: _trainable(x) if isinstance(x, Module) else x, nest)


def _trainable(module: Module) -> dict[str, Variable]:
    return {name: v for name, v in module.named_variables().items() if v.trainable}


def dotted_paths(nest: Any) -> list[str]:
    """Name each leaf of `without_modules(nest)`, as in `0.encoder.weight`."""
    names = []
    for keys, x in jax.tree.leaves_with_path(nest):
        path = jax.tree_util.keystr(keys, simple=True, separator=".")
        if isinstance(x, Module):
            names += [f"{path}.{name}" if keys else name for name in _trainable(x)]
        else:
            names.append(path if keys else "0")
    return names


def has_one_order(nest: Any) -> bool:
    """Say whether a flat list can stand for a nest.

    A dict has two orders, that of its `values()` and the sorted one of `jax.tree.leaves`.
    """
    leaves = jax.tree.leaves(nest, is_leaf=lambda x: not isinstance(x, list | tuple))
    return all(x is None or jax.tree_util.all_leaves([x]) for x in leaves)
