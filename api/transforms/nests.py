"""Nests of tensors: naming a leaf, matching two nests, and turning one into a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from gradtape import ops
from gradtape.ops.conversion import operand
from gradtape.tape import Tensor, TensorLike
from gradtape.tape.backward import fit
from gradtape.tape.engine import Spec
from gradtape.tape.promotion import RANK


def paths(nest: Any) -> list[str]:
    """Return each leaf's path, as in `[0]['w']`."""
    return [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(nest)]


def argument_names(args: Any, kwargs: Any) -> list[str]:
    """Return the name of each leaf of a call's arguments, as in `args[0]['w']`."""
    return [f"args{path}" for path in paths(args)] + [f"kwargs{path}" for path in paths(kwargs)]


def leaves_like(what: str, nest: Any, model: Any, model_name: str) -> list[Any]:
    """Return the leaves of `nest`, or raise at the first path where it differs from `model`."""
    leaves: list[Any]
    leaves, structure = jax.tree.flatten(nest)
    if structure != jax.tree.structure(model):
        ours, theirs = paths(nest), paths(model)
        missing, extra = [p for p in theirs if p not in ours], [p for p in ours if p not in theirs]
        faults = [f"{what}{p} is missing" for p in missing[:1] if p]
        faults += [f"{what}{p} is extra" for p in extra[:1] if p]
        fault = " and ".join(faults) or f"{what} is nested as {structure}"
        raise ValueError(f"{fault}; nest it as {model_name}, which is {jax.tree.structure(model)}")
    return leaves


def directions(what: str, nest: Any, model: Any, model_name: str) -> list[Tensor]:
    """Return the leaves of a nest of tangents or cotangents, in the specs of `model`'s leaves."""
    leaves = list(map(ops.asarray, leaves_like(what, nest, model, model_name)))
    specs: list[Spec] = [x._spec for x in jax.tree.leaves(model)]
    for index, (x, spec) in enumerate(zip(leaves, specs)):
        if x.shape != spec.shape or RANK[x._spec.kind] > max(RANK[spec.kind], RANK["f"]):
            raise ValueError(
                f"{what}{paths(model)[index]} is {x._spec}, and its counterpart in {model_name} "
                f"is {spec}; give it that shape and dtype"
            )
    return list(map(fit, leaves, specs))


class OnLeaves:
    """A function of nests, as the function from a list to a list that tracing needs."""

    def __init__(self, f: Callable[..., Any], args: Any, traced: Sequence[int]) -> None:
        """The leaves of `args` at the positions in `traced` are replaced, and the rest kept."""
        self._f, self._traced = f, traced
        self._leaves, self._structure = jax.tree.flatten(args)

    def __call__(self, *stand_ins: Tensor) -> list[Tensor]:
        leaves = dict(enumerate(self._leaves)) | dict(zip(self._traced, stand_ins))
        results, self.result = jax.tree.flatten(
            self._f(*self._structure.unflatten(leaves.values()))
        )
        return list(map(ops.asarray, results))


def flatten(nest: Any) -> tuple[Tensor, Callable[[TensorLike], Any]]:
    """Return all the numbers of a nest as one vector, and the function that undoes that.

    That is the form that `scipy.optimize` works in. Both directions are differentiable.

    >>> vector, unflatten = gt.flatten({"b": 1.0, "w": np.array([[2.0, 3.0]])})
    >>> vector.tolist(), unflatten(2 * vector)["w"].tolist()
    ([1.0, 2.0, 3.0], [[4.0, 6.0]])
    """
    given, structure = jax.tree.flatten(nest)
    leaves = list(map(operand, given))
    specs = [x._spec for x in leaves]
    ends = np.cumsum([0, *(spec.size for spec in specs)]).tolist()

    def unflatten(vector: TensorLike) -> Any:
        vector = operand(vector)
        if vector.shape != (ends[-1],):
            raise ValueError(
                f"unflatten: the vector has shape {vector.shape}; give one of {ends[-1]} numbers"
            )
        pieces = ops.split(vector, ends[1:-1])
        return structure.unflatten(
            x.reshape(s.shape).astype(s.dtype) for x, s in zip(pieces, specs)
        )

    return ops.concatenate(leaves or [ops.zeros(0)], None), unflatten
