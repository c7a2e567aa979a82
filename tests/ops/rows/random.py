"""Draws have no reference but themselves: a row holds a draw against the standard one, scaled.

`tests/ops/test_random.py` tests the distributions.
"""

import numpy as np

import gradtape as gt
from gradtape.ops.random.state import next_key, split_key
from tests.ops.table import Row, call

SHAPE = (2, 3)


def seeded(draw):
    def function(*args, **kwargs):
        gt.random.seed(7)
        return draw(*args, **kwargs)

    return function


def scaled(draw, formula=lambda z, shift, scale: shift + scale * z):
    def reference(shape, *parameters, dtype):
        return formula(seeded(draw)(shape, dtype=dtype).numpy(), *parameters)

    def arguments(d):
        parameters = d.array((3,), high=0), d.array((2, 1), low=0.5)
        return call(SHAPE, *parameters[draw is gt.random.exponential :], dtype=d.dtype)

    return Row(seeded(draw), reference, arguments, "f", f"random.{draw.__name__}")


def discrete(x):
    gt.random.seed(7)
    return [
        gt.random.permutation(x),
        gt.random.choice(4, x),
        gt.random.choice(2, x, replace=False, p=[0, 1, 2]),
        gt.random.categorical(4, [0, 1, 2]),
        split_key(next_key(), 2),
    ]


def discrete_by_index(x):
    *indices, classes, keys = (y.numpy() for y in discrete(np.arange(3)))
    return [*(x[i] for i in indices), classes, keys]


ROWS = [
    scaled(gt.random.normal),
    scaled(gt.random.truncated_normal),
    scaled(gt.random.gumbel),
    scaled(gt.random.uniform, lambda u, low, high: low + (high - low) * u),
    scaled(gt.random.exponential, lambda z, scale: scale * z),
    Row(discrete, discrete_by_index, lambda d: call(d.array((3, 2))), "f", "random.discrete"),
]
