"""Every row of the table: its values, its derivatives, and the three modes against each other."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradtape as gt
from tests.conftest import MODES
from tests.ops.table import DTYPES, Draw, all_rows

ROWS = all_rows()
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.id)
each_inexact_row = pytest.mark.parametrize(
    "row", [row for row in ROWS if set(row.kinds) & set("fc")], ids=lambda row: row.id
)


class Case:
    """One draw of a row's arguments, and the row's function of the inexact arrays among them."""

    def __init__(self, row, data, dtypes):
        self.row = row
        self.draw = Draw(data, data.draw(st.sampled_from(dtypes)))
        self.leaves, self.structure = jax.tree.flatten(row.arguments(self.draw))
        self.positions = [
            i
            for i, x in enumerate(self.leaves)
            if isinstance(x, np.ndarray) and x.dtype.kind in "fc"
        ]
        self.inputs = [self.leaves[i] for i in self.positions]

    def apply(self, function, inputs):
        leaves = dict(enumerate(self.leaves)) | dict(zip(self.positions, inputs))
        args, kwargs = self.structure.unflatten(leaves.values())
        result = function(*args, **kwargs)
        return jax.tree.leaves(self.row.canonical(result) if self.row.canonical else result)

    def __call__(self, *inputs):
        return self.apply(self.row.function, [gt.asarray(x) for x in inputs])


def dtypes_of(row, kinds="fcib", count=2):
    return [dtype for kind in row.kinds if kind in kinds for dtype in DTYPES[kind][:count]]


def like(rng, x):
    values = rng.normal(size=x.shape) + (
        1j * rng.normal(size=x.shape) if x.dtype.kind == "c" else 0
    )
    return np.array(values, x.dtype)


def projected(f):
    """Return a real function of `f`'s results. It is curved, so that linear ops have a Hessian."""

    def scalar(*inputs):
        rng = np.random.default_rng(0)
        terms = [gt.sum(gt.real(y * like(rng, y))) for y in f(*inputs) if y.dtype.kind in "fc"]
        total = gt.add_n(terms) if terms else gt.zeros(())
        return total + total * total / 8

    return scalar


def gradient_of(f):
    return lambda *inputs: gt.grad(projected(f), range(len(inputs)))(*inputs)


def assert_close(ours, theirs, coarsest):
    for y, expected in zip(ours, theirs, strict=True):
        y, expected = np.asarray(y), np.asarray(expected)
        assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
        tolerance = 2e-4 if coarsest in (np.float32, np.complex64) else 1e-9
        scale = np.abs(expected[np.isfinite(expected)].astype(complex)).max(initial=0.1)
        np.testing.assert_allclose(y, expected, rtol=0, atol=tolerance * scale)


@each_row
@given(data=st.data())
def test_values_match_the_reference(row, data):
    case = Case(row, data, dtypes_of(row))
    assert_close(case(*case.inputs), case.apply(row.reference, case.inputs), case.draw.dtype)


@each_inexact_row
@settings(max_examples=settings().max_examples * 5 // 6)
@given(data=st.data())
def test_first_and_second_derivatives_match_finite_differences(row, data):
    """This also shows that the checker raises no false alarm, in over 1,000 draws."""
    case = Case(row, data, dtypes_of(row, "fc"))
    # A change of units, by powers of 2 so that it moves no argument off a constraint.
    unit, gain = (2.0 ** case.draw.rng.choice([0, 0, -40, -13, 17, 40]) for _ in range(2))

    def rescaled(*inputs):
        return [
            y * gain for y in case(*[gt.divide(x, unit) for x in inputs]) if y.dtype.kind in "fc"
        ]

    with np.errstate(invalid="ignore"):
        inputs = [np.asarray(x * x.dtype.type(unit)) for x in case.inputs]
    if inputs and rescaled(*inputs):
        assert gt.testing.check_gradients(rescaled, *inputs, order=2).verdict == "right"


@each_row
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_the_modes_agree(row, data):
    case = Case(row, data, dtypes_of(row))
    results = []
    for mode in MODES:
        with gt.execution(mode):
            gradients = gradient_of(case)(*case.inputs) if case.inputs else ()
            results.append([*case(*case.inputs), *gradients])
    for other in results[1:]:
        assert_close(other, results[0], case.draw.dtype)
