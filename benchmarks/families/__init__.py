"""Each family of ops, forward and backward, beside PyTorch. Run `python -m benchmarks.families`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Case:
    name: str
    gradtape: Callable
    torch: Callable
    """Each takes its library's tensors and returns one. All the float inputs are differentiated."""
    small: Callable
    large: Callable
    """Each takes a NumPy generator, and returns the list of inputs."""


def normal(*shapes):
    """Return a maker of float32 inputs of these shapes."""
    return lambda rng: [rng.standard_normal(shape, np.float32) for shape in shapes]
