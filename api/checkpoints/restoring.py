"""`restore`: put a checkpoint back into the nest that it was saved from."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from gradtape.checkpoints.files import Location
from gradtape.checkpoints.naming import joined, leaves_by_path, named_values
from gradtape.checkpoints.reading import CheckpointReader
from gradtape.nn import Module
from gradtape.optim import Optimizer
from gradtape.tape import Tensor, Variable, no_grad
from gradtape.tape.engine.modes import execution
from gradtape.tape.engine.salvage import is_lost
from gradtape.tape.engine.trace import Failure, thread
from gradtape.tape.overlay import Overlay
from gradtape.tape.tensor import Operand, wrap
from gradtape.tape.variable import assign_together

__all__ = ["restore"]

_FAULTS_SHOWN = 20


def restore(path: Location, nest: Any, *, ignore_extra: bool = False) -> Any:
    """Give a nest's variables, modules and optimizers the values in a checkpoint: all, or none.

    Tensors, arrays and numbers cannot be changed in place, so the nest is returned with the saved
    ones in theirs.

    >>> w = gt.Variable([1.0, 2.0])
    >>> gt.save("run.safetensors", {"w": 2 * w, "epoch": 3})
    >>> gt.restore("run.safetensors", {"w": w, "epoch": 0})["epoch"], w.tolist()
    (3, [2.0, 4.0])

    Names, shapes and dtypes must match exactly. With `ignore_extra`, the file may hold more.
    """
    if name := thread.trace.tracing:
        raise RuntimeError(f"restore: {name} would read the file only once; call it outside")
    with execution("immediate"), no_grad():
        with _Draft() as draft, CheckpointReader(path) as reader:
            targets = named_values("restore", nest)
            _check(reader, targets, ignore_extra)
            saved = {name: reader.tensor(name) for name in targets}
            _check_ties(path, targets, saved)
            leaves = [_restored(leaf, at, saved) for at, leaf in leaves_by_path(nest)]
        if variables := list(draft.written):
            assign_together(variables, lambda: [draft.values[v] for v in variables])
    return jax.tree.structure(nest).unflatten(leaves)


class _Draft(Overlay):
    """Holds assignments back until all of them have worked."""

    def first_value(self, variable: Variable) -> Tensor:
        value = super().first_value(variable)
        # An optimizer looks at its state before loading.
        lost = type(value._source) is Failure or is_lost(value._source)
        return wrap(np.zeros(value.shape, value.dtype)) if lost else value


def _check(reader: CheckpointReader, targets: dict[str, Operand], ignore_extra: bool) -> None:
    found = {n: (reader.dtype(n), reader.shape(n)) for n in targets if n in reader}
    faults = {
        "missing from the file": [repr(name) for name in targets if name not in found],
        "extra in the file": [repr(n) for n in reader.names if not (ignore_extra or n in targets)],
        "mismatched": [
            f"{name!r} is {dtype}{list(shape)} in the file and {targets[name]._spec} here"
            for name, (dtype, shape) in found.items()
            if (dtype, shape) != (targets[name].dtype, targets[name].shape)
        ],
    }
    if lines := [f"  {kind}: {_listed(names)}\n" for kind, names in faults.items() if names]:
        raise ValueError(
            f"restore: {reader.path} does not fit the nest, so nothing was changed.\n"
            + "".join(lines)
            + "Give the nest that was saved, pass ignore_extra=True to restore a part of it, or "
            "use gt.load and assign the tensors yourself"
        )


def _listed(faults: list[str]) -> str:
    more = len(faults) - _FAULTS_SHOWN
    return ", ".join(faults[:_FAULTS_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _check_ties(path: Location, targets: dict[str, Operand], saved: dict[str, Tensor]) -> None:
    first_names: dict[Variable, str] = {}
    for name, target in targets.items():
        first = first_names.setdefault(target, name) if isinstance(target, Variable) else name
        if first != name and saved[first]._read().tobytes() != saved[name]._read().tobytes():
            raise ValueError(
                f"restore: {first!r} and {name!r} are one variable here, and differ in {path}, so "
                "nothing was changed; untie them, or leave one out and pass ignore_extra=True"
            )


def _restored(leaf: Any, path: str, saved: dict[str, Tensor]) -> Any:
    """Restore one leaf of a nest, and return what takes its place."""
    if isinstance(leaf, Module):
        for name, variable in leaf.named_variables().items():
            variable.assign(saved[joined(path, name)])
        return leaf
    if isinstance(leaf, Optimizer):
        leaf.load_state_dict({name: saved[joined(path, name)] for name in leaf.state_dict()})
        return leaf
    tensor = saved[joined(path)]
    if isinstance(leaf, Variable):
        return leaf.assign(tensor)
    if isinstance(leaf, np.ndarray | np.generic):
        return tensor.numpy() if isinstance(leaf, np.ndarray) else tensor.numpy()[()]
    return tensor.item() if isinstance(leaf, int | float | complex) else tensor
