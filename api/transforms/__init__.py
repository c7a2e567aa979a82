"""Functions that turn a function into another, over any `jax.tree` nest of arguments."""

from gradtape.transforms.reverse import grad, value_and_grad

__all__ = ["grad", "value_and_grad"]
