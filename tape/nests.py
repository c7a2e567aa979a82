"""Nests: tensors in lists, tuples, dicts and whatever else `jax.tree` knows."""

from __future__ import annotations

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
