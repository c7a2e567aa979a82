"""`numerical_gradient`: finite differences, one element at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from gradtape.testing.differences import EPSILON, Line, best_estimate
from gradtape.testing.subject import as_vector, checking, shaped_like, subject_of


def numerical_gradient(f: Callable[..., Any], *args: Any) -> Any:
    """Return the gradient of the sum of `f(*args)` by finite differences, in float64.

    >>> gt.testing.numerical_gradient(lambda x: x**3, np.array([1.0, 2.0])).numpy().round(8)
    array([ 3., 12.])

    It is nested like the argument, or is a tuple if there are several, with None for a leaf that
    is not a float. Each element gets its own step. At a kink it is the mean of the two slopes.
    """
    with checking():
        subject, positions = subject_of(f, args)

        def values(*inputs: Any) -> Any:
            results = subject.function(*inputs).values()
            return np.concatenate([as_vector(y._read().real) for y in results] or [np.zeros(0)])

        centre = values(*subject.point)
        rounding = EPSILON * float(np.abs(centre).max(initial=0))

        def slope(position: int, element: int, x: Any) -> float:
            def change(t: float) -> float:
                moved = subject.moved(position, t * (np.arange(len(x)) == element))
                return float((values(*moved) - centre).sum())

            return best_estimate(Line(change, rounding, abs(x[element]) or 1.0)).value

        def gradient(position: int) -> Any:
            x = as_vector(subject.point[position]._read())
            slopes = [slope(position, i, x) if np.isfinite(x[i]) else np.nan for i in range(len(x))]
            return shaped_like(subject.point[position], np.array(slopes, float))

        structure = jax.tree.structure(args)
        nest = structure.unflatten(
            gradient(positions[leaf]) if leaf in positions else None
            for leaf in range(structure.num_leaves)
        )
    return nest[0] if len(args) == 1 else nest
