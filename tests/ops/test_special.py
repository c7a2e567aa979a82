"""Values, dtypes and errors of `gt.special`, beyond `test_elementwise_edges.py`."""

import itertools
from math import inf, nan

import mpmath
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt
from gradtape import special


def test_betaln_matches_mpmath(mode):
    sizes = [1e-200, 1e-5, 0.3, 2.5, 9.9, 10.0, 47.0, 1e5, 1e20]
    pairs = [*itertools.product(sizes, sizes), (-0.5, 3.25), (-20.5, 1e6), (-3.25, -1.5)]
    with mpmath.workdps(60):
        expected = [float(mpmath.log(abs(mpmath.beta(a, b)))) for a, b in pairs]
    assert_allclose(special.betaln(*np.array(pairs).T), expected, rtol=1e-13)
    assert_array_equal(special.betaln([0, -2, inf, nan], 1.5), [inf, inf, -inf, nan])


@pytest.mark.parametrize("n", [1, 2, 7, 30])
def test_polygamma_matches_mpmath_on_both_sides_of_zero(n):
    x = [1e-3, 0.7, 5.0, 30.0, 1e6, -0.3, -40.9]
    assert_allclose(special.polygamma(n, x), [float(mpmath.psi(n, z)) for z in x], rtol=1e-13)


def test_polygamma_broadcasts_its_order():
    n, x = np.array([[0], [2]]), np.array([1, 2, 3])
    assert_allclose(special.polygamma(n, x), scipy.special.polygamma(n, x), rtol=1e-14)


@pytest.mark.parametrize("n", [-1, 1.5, 101, [1, -2]])
def test_polygamma_refuses_an_order_that_it_lacks(n):
    with pytest.raises(ValueError, match=r"Polygamma: n is .*; give integers from 0 to 100"):
        special.polygamma(n, 1.0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_ndtr_and_its_slope_have_no_gap_where_ndtr_underflows(dtype, mode):
    x = np.arange(-45, 0, 1 / 32)
    slope = np.sqrt(2 / np.pi) / scipy.special.erfcx(-x / np.sqrt(2))
    gradient = gt.grad(lambda x: gt.sum(special.log_ndtr(x)))(x.astype(dtype))
    tolerance = 20 * np.finfo(dtype).eps
    assert_allclose(special.log_ndtr(x.astype(dtype)), scipy.special.log_ndtr(x), tolerance)
    assert_allclose(gradient, slope, tolerance)


def test_logsumexp_at_the_edges(mode):
    rows = np.array([[0, -40], [-inf, -inf], [inf, 1], [inf, inf], [nan, 1], [1e308, 1e308]])
    expected = [np.exp(-40), -inf, inf, inf, nan, 1e308]
    assert_allclose(special.logsumexp(rows, 1), expected, rtol=1e-15)
    assert_allclose(special.logsumexp(rows[1:], 1, b=2.0), expected[1:], rtol=1e-15)
    assert_array_equal(special.logsumexp(np.zeros((2, 0)), 1), [-inf, -inf])
    assert_array_equal(special.logsumexp([1.0, 2.0], b=0), -inf)
    assert_array_equal(special.logsumexp([1.0, 1.0], b=[1, -1], return_sign=True), [-inf, 0])
    assert special.logsumexp(3).item() == 3


@pytest.mark.parametrize("name", ["erf", "log_ndtr", "gammaln", "expit", "i1", "logsumexp"])
def test_dtypes(name):
    f, reference = getattr(special, name), getattr(scipy.special, name)
    x = np.array([1, 3, 4])
    for dtype in ("int8", "float32", "float16", "bfloat16"):
        result = f(gt.astype(x, dtype))
        assert result.dtype == ("float64" if dtype == "int8" else dtype)
        assert_allclose(result.numpy().astype(float), reference(x), rtol=2**-7)


@pytest.mark.parametrize("name", ["erf", "erfinv", "digamma", "logit", "i0", "log_ndtr"])
def test_empty_and_0d_arrays_and_complex_ones(name):
    f = getattr(special, name)
    assert f(np.zeros((0, 2))).numpy().shape == (0, 2)
    assert f(0.25).item() == pytest.approx(getattr(scipy.special, name)(0.25), 1e-14)
    with pytest.raises(TypeError, match="not complex128"):
        f(1j)
