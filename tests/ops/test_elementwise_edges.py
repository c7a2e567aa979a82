"""Values at zeros, infinities and extremes, where XLA and NumPy are most apt to part ways."""

import functools
import itertools

import numpy as np
import pytest
import scipy.special

import gradtape as gt
from gradtape.ops.elementwise import surface

UFUNCS = {
    theirs.__name__: (getattr(ours, name), theirs)
    for ours, module in ((surface, np), (gt.special, scipy.special))
    for name in dir(ours)
    if isinstance(theirs := getattr(module, name, None), np.ufunc)
}
del UFUNCS["betaln"]  # SciPy's is the less accurate, so `test_special.py` uses mpmath's
CANCEL_AT_A_ROOT = {"psi", "logaddexp2"}


def edges(dtype):
    if np.issubdtype(dtype, np.integer):
        info = np.iinfo(dtype)
        return [x for x in (0, 1, 2, 7, 70, -1, -7, info.min, info.max) if x >= info.min]
    info = np.finfo(dtype)
    sizes = [0, 1e6 * info.tiny, 1e-9, 0.1, 0.5, 1, 2.5, 3, 40.25, 1e9, info.max / 1e6, np.inf]
    return [np.nan, *sizes, *(-float(x) for x in sizes)]


def arguments(name, dtype):
    grid = itertools.product(edges(dtype), repeat=UFUNCS[name][1].nin)
    arrays = list(np.array(list(grid), dtype).T)
    if name == "power" and np.issubdtype(dtype, np.integer):
        arrays[1] = np.maximum(arrays[1], 0)  # NumPy refuses the rest
    return arrays


def has_loop(name, dtype):
    theirs = UFUNCS[name][1]
    return any(np.dtype(types[0]) == dtype for types in theirs.types)


@functools.cache
def results(dtype, mode):
    with gt.execution(mode):
        return {n: UFUNCS[n][0](*arguments(n, dtype)) for n in UFUNCS if has_loop(n, dtype)}


@pytest.mark.parametrize("mode", ["immediate", "compiled"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.uint64])
def test_ufuncs_match_their_namesakes_at_the_edges(dtype, mode):
    wrong = []
    for name, result in results(dtype, mode).items():
        inputs, actual = arguments(name, dtype), result.numpy()
        with np.errstate(all="ignore"):
            expected = UFUNCS[name][1](*inputs)
            assert actual.dtype == expected.dtype, name
            if expected.dtype.kind == "f":
                info = np.finfo(expected.dtype)
                floor = 10 * info.eps if name in CANCEL_AT_A_ROOT else info.tiny
                right = np.isclose(actual, expected, 50 * info.eps, floor, equal_nan=True)
            else:
                right = actual == expected
        wrong += [
            f"{name}{[x[i].item() for x in inputs]} is {actual[i]}, not {expected[i]}"
            for i in np.flatnonzero(~right)
        ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"])
def test_large_float32_trigonometry_is_as_good_as_correctly_rounded(name):
    rng = np.random.default_rng(0)
    anywhere = rng.uniform(-1, 1, 20_000) * 2.0 ** rng.integers(-60, 129, 20_000)
    # Of all float32 numbers, the last is the closest to a multiple of pi / 2.
    near_zeros = [*(np.arange(5000) * np.pi / 2), 16367173 * 2.0**72]
    x = np.array([*anywhere, *rng.uniform(-1, 1, 20_000), *near_zeros], np.float32)
    inputs = [x, x[::-1] / 2**40 + np.float32(0.3)][: UFUNCS[name][1].nin]
    inputs = [np.concatenate(pair) for pair in zip(inputs, arguments(name, np.float32))]
    with gt.execution("compiled"):
        actual = getattr(gt, name)(*inputs).numpy()
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(*[x.astype(float) for x in inputs])
        allowed = np.maximum(0.53 * np.abs(np.spacing(exact.astype(np.float32))), 1.2e-38)
    valid = ~np.isnan(exact)
    np.testing.assert_array_equal(np.isnan(actual), ~valid)
    np.testing.assert_array_less(np.abs(actual - exact)[valid], allowed[valid])
    np.testing.assert_array_equal(np.signbit(actual[valid]), np.signbit(exact[valid]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_that_can_be_exact_are(dtype, mode):
    k = np.arange(-30, 31).astype(dtype)
    x = np.random.default_rng(0).random((40, 40)).astype(dtype)
    pairs = [
        (gt.exp2(k), 2**k),
        (gt.log2(2**k), k),
        (gt.log10((10 ** k.astype(float)).astype(dtype)), k),
        (gt.round(x, 2), x.round(2)),
        (gt.divide(x, 49.0), x / 49),
        (gt.max(x / gt.max(x, 1, keepdims=True), 1), 1),
    ]
    for actual, expected in pairs:
        np.testing.assert_array_equal(actual, expected)


def test_a_large_power_is_right_for_each_exponent_of_one_compiled_program():
    x = np.linspace(0, 9, 5000, dtype=np.float32)
    for y in (2.0, 1.0, 0.5, -0.5, 1.5, 0.3):
        with gt.execution("compiled"), np.errstate(divide="ignore"):
            value, slope = gt.power(x, y), gt.grad(lambda x, y: gt.sum(x**y))(x, y)
            np.testing.assert_allclose(value, x**y, rtol=1e-6)
            np.testing.assert_allclose(slope, y * x ** (y - 1), rtol=1e-6)
