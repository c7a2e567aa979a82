"""Gradients of casts, identities and the parts of a complex number."""

from __future__ import annotations

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import factory, formulas, not_differentiable
from gradtape.tape import ForwardOperation, default_registry
from gradtape.tape.masks import dead
from gradtape.tape.operation import GradientFunction
from gradtape.tape.replay import Closure

formulas("Identity", lambda g, x, out: g)
formulas("Cast", lambda g, x, out, dtype: g)
formulas("Real", lambda g, x, out: g)
formulas("Imag", lambda g, x, out: g * 1j if x._spec.kind == "c" else dead(x))
formulas("Conj", lambda g, x, out: ops.conj(g))
factory("IdentityN")(lambda operation: lambda *upstream: upstream)
not_differentiable("StopGradient")


@default_registry.register("CustomGradient")  # not pure: it runs the user's code
def _custom(operation: ForwardOperation) -> GradientFunction:
    closure: Closure = operation.attachment
    return closure.gradient_function(operation)


masks.preserves_zeros("Cast", "Real", "Imag", "Conj")
