"""The gradients that a backward pass starts from: ones, or the user's `output_gradients`."""

from __future__ import annotations

from typing import Any

import jax

from gradtape.tape.backward import fit
from gradtape.tape.engine.trace import thread
from gradtape.tape.nests import dict_keys, is_none
from gradtape.tape.table import ops
from gradtape.tape.tensor import Operand, Tensor


def seeds_for(nest: Any, targets: list[Operand], output_gradients: Any) -> list[Tensor]:
    """Return the gradient that the backward pass starts from, for each target."""
    if output_gradients is None:
        if observer := thread.trace.observer:
            observer.differentiating(targets)
        return [ops.ones_like(target) for target in targets]
    given = jax.tree.leaves(output_gradients, is_leaf=is_none)
    if len(targets) == 1 and targets[0].shape and all(isinstance(x, int | float) for x in given):
        given = [output_gradients]  # one array, written as a list
    elif len(targets) > 1 and _keys(output_gradients) != _keys(nest):
        raise ValueError(
            f"gradient: the target has the keys {_keys(nest)} and output_gradients has "
            f"{_keys(output_gradients)}; nest them alike"
        )
    if len(given) != len(targets):
        raise ValueError(
            f"gradient: {len(given)} output_gradients for {len(targets)} target(s); give one for "
            "each, or None for ones"
        )
    seeds = []
    for index, (target, seed) in enumerate(zip(targets, given)):
        seed = ops.ones_like(target) if seed is None else ops.asarray(seed)
        if seed.shape != target.shape:
            raise ValueError(
                f"gradient: output_gradients has shape {seed.shape} for target {index}, which has "
                f"shape {target.shape}; the two must be the same"
            )
        if seed._spec.kind == "c" and target._spec.kind != "c":
            raise TypeError(
                f"gradient: output_gradients is complex for target {index}, which is "
                f"{target.dtype}; give its real part"
            )
        seeds.append(fit(seed, target._spec))
    return seeds


def _keys(nest: Any) -> list[Any]:
    return [key for keys in dict_keys(nest) for key in keys]
