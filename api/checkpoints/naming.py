"""The name that each tensor of a nest has in a checkpoint: its dotted path."""

from __future__ import annotations

from typing import Any

import jax

from gradtape.nn import Module
from gradtape.ops.conversion import operand
from gradtape.optim import Optimizer
from gradtape.tape.tensor import Operand


def leaves_by_path(nest: Any) -> list[tuple[str, Any]]:
    """Return a nest's leaves, modules and optimizers among them, each with its path."""
    return [
        (jax.tree_util.keystr(path, simple=True, separator="."), leaf)
        for path, leaf in jax.tree.leaves_with_path(nest)
    ]


def joined(path: str, name: str = "") -> str:
    """Return the full name of something in a leaf, or of the leaf itself."""
    return ".".join(filter(None, (path, name))) or "value"


def named_values(action: str, nest: Any) -> dict[str, Operand]:
    """Return every variable and tensor that a nest stands for, by name."""
    named: dict[str, Operand] = {}
    for path, leaf in leaves_by_path(nest):
        for part, value in _parts(action, path, leaf).items():
            name = joined(path, part)
            if name in named or name == "__metadata__":  # which safetensors keeps for itself
                raise ValueError(f"{action}: two things would be named {name!r}; rename a key")
            named[name] = value
    if not named:
        raise ValueError(f"{action}: the nest holds no tensors; give variables, modules or arrays")
    return named


def _parts(action: str, path: str, leaf: Any) -> dict[str, Any]:
    if isinstance(leaf, Module):
        return leaf.named_variables()
    if isinstance(leaf, Optimizer):
        return leaf.state_dict()
    try:
        return {"": operand(leaf)}
    except TypeError as error:
        raise TypeError(
            f"{action}: {joined(path)!r} is a {type(leaf).__name__} that a checkpoint cannot hold "
            f"({error}); it takes tensors, arrays, numbers, variables, modules and optimizers"
        ) from None
