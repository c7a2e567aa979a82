"""Functions that turn a function into another, over any `jax.tree` nest of arguments."""

from gradtape.transforms.batching import vmap
from gradtape.transforms.derivatives import hessian, hvp, jacobian, jvp, vjp
from gradtape.transforms.looping import scan
from gradtape.transforms.nests import flatten
from gradtape.transforms.recomputing import recompute_grad
from gradtape.transforms.reverse import grad, value_and_grad
from gradtape.transforms.tracing_once import function

__all__ = [
    "grad", "value_and_grad", "vjp", "jvp", "jacobian", "hessian", "hvp", "vmap", "scan",
    "recompute_grad", "function", "flatten",
]  # fmt: skip
