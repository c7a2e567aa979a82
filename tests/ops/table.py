"""The table that drives every op's tests: the rows are in `rows/`, the tests in `test_table.py`.

    Row(gt.cumsum, np.cumsum, lambda d: call(x := d.array(), axis=d.axis(x)))

Hypothesis picks shapes, dtypes and options. Elements come from a seeded generator, so they are in
general position. Kinks, ties and infinities have tests of their own, in `tests/gradients/`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from tests.ops import rows

DTYPES = {
    "f": [np.float64, np.float32],
    "c": [np.complex128, np.complex64],
    "i": [np.int64, np.int32],
    "b": [np.bool_],
}


@dataclass
class Row:
    function: Callable
    """Ours. Every float or complex array among its arguments is differentiated."""
    reference: Callable
    """An independent function of the same arguments, on NumPy arrays."""
    arguments: Callable
    """Takes a `Draw`, and returns a `call(...)`."""
    kinds: str = "fc"
    """The kinds of dtype that `Draw.array` gives: f(loat), c(omplex), i(nteger), b(ool)."""
    name: str = ""
    """Needed if `function` is a lambda, or has several rows."""
    covers: tuple = ()
    """The public functions that `function` wraps, if it is not one itself."""
    canonical: Callable | None = None
    """Applied to either side's result, to take out what is arbitrary: an eigenvector's sign."""

    @property
    def id(self):
        return self.name or self.function.__name__


def call(*args, **kwargs):
    return args, kwargs


class Draw:
    """Draws arguments of one dtype. Call it with any Hypothesis strategy for other things."""

    def __init__(self, data, dtype):
        self._data = data
        self.dtype = np.dtype(dtype)
        self.rng = np.random.default_rng(self(st.integers(0, 2**16)))

    def __call__(self, strategy):
        return self._data.draw(strategy)

    def integer(self, low, high):
        """Draw from `low` to `high`, both included."""
        return self(st.integers(low, high))

    def choice(self, *options):
        return self(st.sampled_from(options))

    def flag(self):
        return self(st.booleans())

    def shape(self, min_dims=0, max_dims=3, min_side=1, max_side=4):
        # Hypothesis starts from the simplest draw, and few are run: make that one tell something.
        dims = sorted(range(min_dims, max_dims + 1), key=lambda n: abs(n - 2))
        sides = range(max_side, min_side - 1, -1)
        return tuple(
            sides[(self.integer(0, len(sides) - 1) + axis) % len(sides)]
            for axis in range(self.choice(*dims))
        )

    def array(self, shape=None, low=-2.0, high=2.0, dtype=None, **shape_options):
        """Draw an array whose real parts are from `low` to `high`."""
        shape = self.shape(**shape_options) if shape is None else shape
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "b":
            return np.array(self.rng.random(shape) < 0.5)
        if dtype.kind in "iu":
            return np.array(self.rng.integers(np.ceil(low), np.floor(high) + 1, shape), dtype)
        values = self.rng.uniform(low, high, shape)
        if dtype.kind == "c":
            values = values + 1j * self.rng.uniform(0.2, 1, shape) * self.rng.choice([-1, 1], shape)
        return np.array(values, dtype)

    def broadcastable(self, count, **options):
        """Draw arrays that broadcast together. The options are those of `array`."""
        full = self.shape()
        others = hnp.broadcastable_shapes(full, max_dims=len(full))
        shapes = self(st.permutations([full, *[self(others) for _ in range(count - 1)]]))
        return [self.array(shape, **options) for shape in shapes]

    def axis(self, x):
        return self.integer(-x.ndim, x.ndim - 1)

    def axes(self, x):
        """Draw what a reduction takes: an axis, a tuple of them, or None."""
        one = [st.integers(-x.ndim, x.ndim - 1)] if x.ndim else []
        return self(st.one_of(*one, hnp.valid_tuple_axes(x.ndim), st.none()))


def all_rows():
    modules = pkgutil.iter_modules(rows.__path__, f"{rows.__name__}.")
    return [row for module in modules for row in importlib.import_module(module.name).ROWS]
