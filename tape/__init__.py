"""Tensors, variables, the tape and its backward pass. The ops themselves are in `gradtape.ops`.

Read `record.py`, `recording.py`, `backward.py` and `gradient_tape.py`, in that order. The rest:

- values: `tensor` and `variable`, with NumPy's surface in `methods`, `operators`, `calculations`,
  `at`, `dispatch`, `promotion`, `devices` and `dlpack`
- the tape: `sections`, `scopes`, `operation`, `attrs` and `nests`
- the backward pass: `registry`, `seeds`, `masks`, `jacobian` and `unconnected`; for speed, `rules`
  and `memo`
- running a function on stand-ins: `tracing`, `overlay` and `scalar`; then using what it recorded:
  `subprogram`, `shortcut` and `replay`
- users' own ops and gradients: `define_op` and `custom_gradient`
- `table`, through which all of these reach the ops
"""

from gradtape.tape.attrs import AttrBuilder
from gradtape.tape.custom_gradient import custom_gradient
from gradtape.tape.define_op import define_op
from gradtape.tape.gradient_tape import GradientTape
from gradtape.tape.operation import ForwardOperation
from gradtape.tape.registry import GradientRegistry, default_registry
from gradtape.tape.scopes import name_scope, no_grad
from gradtape.tape.tensor import Tensor, TensorLike
from gradtape.tape.variable import Variable

__all__ = [
    "AttrBuilder", "ForwardOperation", "GradientRegistry", "GradientTape", "Tensor", "TensorLike",
    "Variable", "custom_gradient", "default_registry", "define_op", "name_scope", "no_grad",
]  # fmt: skip
