"""Errors that say what to write in place of an attribute that another library has."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Any

from gradtape.nn import Module
from gradtape.optim import Optimizer
from gradtape.tape.at import Elements
from gradtape.tape.tensor import Operand

_FROM_A_TAPE = (
    "compute the loss inside `with gt.GradientTape() as tape:`, and call "
    "tape.gradient(loss, variables), which returns the gradients"
)
_NOTHING_TO_ZERO = "leave it out, since gradients are returned and nothing accumulates"
_ONE_DEVICE = "leave it out, since all ops run on JAX's first device"

_REMEDIES: dict[type, dict[str, str]] = {
    Operand: {
        "backward grad grad_fn retain_grad": _FROM_A_TAPE,
        "requires_grad requires_grad_": "use a gt.Variable, its `trainable`, or tape.watch(x)",
        "detach": "use gt.stop_gradient(x), or x.numpy() for the value",
        "data": "use x.numpy() for the value, and v.assign(value) to change a variable",
        "add_ sub_ mul_ copy_ fill_ zero_": "use v.assign(value), `+=` or `-=` on a variable",
        "clone contiguous": "leave it out, since tensors are immutable and have no layout",
        "cpu cuda": _ONE_DEVICE,
        "to float double half long": "use x.astype(dtype) for another dtype",
        "view": "use x.reshape(shape)",
        "permute": "use x.transpose(axes)",
        "unsqueeze": "use gt.expand_dims(x, axis)",
        "expand": "use gt.broadcast_to(x, shape)",
        "gather": "use gt.take_along_axis(x, indices, axis)",
        "masked_fill": "use gt.where(mask, value, x)",
        "clamp": "use x.clip(min, max)",
        "dim": "use x.ndim",
        "numel": "use x.size",
        "abs exp log pow sqrt tanh": "use the function gt.{name}",
        "relu sigmoid softmax log_softmax": "use the function gt.nn.{name}",
        "block_until_ready": "use gt.sync()",
    },
    Elements: {
        "get": "use x[key]",
        "multiply divide power min max": "compute the values from x[key], and `set` them",
    },
    Module: {
        "parameters trainable_weights": "use model.trainable_variables()",
        "named_parameters state_dict": "use model.named_variables(), or gt.save(path, model)",
        "load_state_dict": "use gt.restore(path, model), or assign to model.named_variables()",
        "register_buffer": "keep a gt.Variable(value, trainable=False) in an attribute",
        "zero_grad": _NOTHING_TO_ZERO,
        "to cpu cuda": _ONE_DEVICE,
    },
    Optimizer: {
        "zero_grad": _NOTHING_TO_ZERO,
        "apply_gradients": "use optimizer.step(tape.gradient(loss, optimizer.variables))",
        "param_groups learning_rate": "use optimizer.lr, and one optimizer for each group",
    },
}


@dataclass(frozen=True)
class _Absent:
    """An attribute that raises as a missing one does, so that `hasattr` is false.

    A `__getattr__` would do the same, but CPython then looks up every attribute of the class the
    slow way. This has no `__set__`, so an instance can still have an attribute of the name.
    """

    home: type
    name: str
    remedy: str

    def __get__(self, instance: Any, owner: type) -> Any:
        later_bases = super(self.home, owner if instance is None else instance)
        if hasattr(later_bases, self.name):  # a user's mixin, which this must not hide
            return getattr(later_bases, self.name)
        raise AttributeError(f"{owner.__name__} has no attribute {self.name!r}; {self.remedy}")


def _present_names(instance: object) -> list[str]:
    """Serve as `__dir__`, so that completion does not offer what is absent."""
    return [
        name
        for name in object.__dir__(instance)
        if not isinstance(inspect.getattr_static(instance, name, None), _Absent)
    ]


def _install() -> None:
    """Add the hints from outside the classes, so that type checkers see them as missing too."""
    for home, remedies in _REMEDIES.items():
        attributes: dict[str, Any] = {
            name: _Absent(home, name, remedy.format(name=name))
            for names, remedy in remedies.items()
            for name in names.split()
        }
        for name, attribute in {**attributes, "__dir__": _present_names}.items():
            setattr(home, name, attribute)


_install()
