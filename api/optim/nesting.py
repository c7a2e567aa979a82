"""The nest of variables and modules that an optimizer is given."""

from __future__ import annotations

from typing import Any

import jax

from gradtape.nn.module import Module


def without_modules(nest: Any) -> Any:
    """Put the list of its trainable variables in the place of each module."""
    return jax.tree.map(lambda x: x.trainable_variables() if isinstance(x, Module) else x, nest)


def dotted_paths(nest: Any) -> list[str]:
    """Name each leaf of `without_modules(nest)`, as in `0.encoder.weight`."""
    names = []
    for keys, x in jax.tree.leaves_with_path(nest):
        path = jax.tree_util.keystr(keys, simple=True, separator=".")
        if isinstance(x, Module):
            inner = [name for name, v in x.named_variables().items() if v.trainable]
            names += [f"{path}.{name}" if keys else name for name in inner]
        else:
            names.append(path if keys else "0")
    return names


def has_one_order(nest: Any) -> bool:
    """Say whether a flat list can stand for a nest.

    A dict has two orders, that of its `values()` and the sorted one of `jax.tree.leaves`.
    """
    leaves = jax.tree.leaves(nest, is_leaf=lambda x: not isinstance(x, list | tuple))
    return all(x is None or jax.tree_util.all_leaves([x]) for x in leaves)
