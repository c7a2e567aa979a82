"""Reductions and scans at zeros, ties, infinities and extreme scales."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt

pytestmark = pytest.mark.usefixtures("mode")
INF, NAN = np.inf, np.nan


def gradient(f, x):
    return gt.grad(f)(np.asarray(x, getattr(x, "dtype", float))).numpy()


def along(f, direction):
    """Return the derivative of `f` in a direction."""
    return lambda x: gt.sum(gt.grad(f)(x) * direction)


def hessian(f, x):
    return np.stack([gradient(along(f, row), x) for row in np.eye(len(x))])


def sum_of_cumprod(x):
    return gt.sum(gt.cumprod(x))


def test_products_with_a_zero():
    assert_array_equal(gradient(gt.prod, [2, 0, 3]), [0, 6, 0])
    assert_array_equal(gradient(sum_of_cumprod, [2, 0, 3]), [1, 8, 0])
    assert_array_equal(hessian(gt.prod, [0, 0, 3]), [[0, 3, 0], [3, 0, 0], [0, 0, 0]])
    assert_array_equal(hessian(sum_of_cumprod, [0, 0, 3]), [[0, 4, 0], [4, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(("f", "lengths"), [(gt.prod, [5]), (sum_of_cumprod, [4, 5])])
def test_fourth_derivative_of_a_product_with_four_zeros(f, lengths):
    x, directions = np.array([0, 0, 2.0, 0, 0]), np.random.default_rng(0).normal(size=(3, 5))
    expected = np.zeros(5)
    for n in lengths:
        for *taken, last in itertools.permutations(range(n), 4):
            rest = np.delete(x[:n], [*taken, last])
            expected[last] += directions[range(3), taken].prod() * rest.prod()
    for direction in directions:
        f = along(f, direction)
    assert_allclose(gradient(f, x), expected, rtol=1e-12)


def test_a_zero_in_one_product_leaves_the_others_alone():
    x = np.array([[[2.0, 0], [1, 5]], [[3, 4], [6, 7]]])
    expected = [[[0, 24], [210, 42]], [[0, 0], [35, 30]]]
    assert_array_equal(gradient(lambda x: gt.sum(gt.prod(x, (2, 0))), x), expected)


@pytest.mark.parametrize("x", [[1e-200, 3e-200], [1e200, 3e200], [INF, 2.0]])
def test_a_product_that_is_out_of_range(x):
    assert_array_equal(gradient(gt.prod, x), x[::-1])


def test_what_a_running_total_has_not_reached_contributes_nothing():
    assert_array_equal(gradient(lambda x: gt.cumprod(x)[1], [2, 3, INF, NAN]), [3, 2, 0, 0])
    assert_array_equal(gradient(lambda x: gt.cumsum(gt.sqrt(x))[0], [4, -1, 0]), [0.25, 0, 0])
    second = hessian(lambda x: gt.cumprod(x)[1], [2, 3, INF])
    assert_array_equal(second, [[0, 1, 0], [1, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("reduction", [gt.prod, gt.var, gt.std, gt.median, gt.ptp, gt.trapezoid])
def test_an_unused_row_contributes_nothing(reduction):
    x = np.array([[1.0, 4, 9], [NAN, -1, 0]])
    whole = gradient(lambda x: reduction(gt.sqrt(x), axis=-1)[0], x)
    assert_allclose(whole[0], gradient(lambda x: reduction(gt.sqrt(x)), x[0]), rtol=1e-14)
    assert_array_equal(whole[1], 0)


def test_spread_of_a_constant():
    assert_array_equal(gradient(gt.std, [2, 2, 2]), 0)
    # The mean of these is rounded, so their deviations are not quite zero.
    assert_allclose(gradient(gt.std, [0.1, 0.1, 0.1]), 0, atol=1e-15)
    assert_allclose(hessian(gt.var, [2, 2]), [[0.5, -0.5], [-0.5, 0.5]])
    assert np.isnan(hessian(lambda x: gt.std(x) ** 2, [2, 2])).all()  # loud, and not zero


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_std_neither_overflows_nor_underflows(scale):
    value, slope = gt.value_and_grad(gt.std)(np.float32([scale, -scale]))
    assert_allclose(value, scale, rtol=1e-6)
    assert_allclose(slope, [0.5, -0.5], rtol=1e-6)


def test_variance_far_from_zero():
    assert_allclose(gradient(gt.var, np.float32([1e6, 1e6 + 1])), [-0.5, 0.5])


def test_ties_share_equally():
    assert_array_equal(gradient(gt.max, [3, 1, 3]), [0.5, 0, 0.5])
    assert_array_equal(gradient(gt.min, [-INF, 1, -INF]), [0.5, 0, 0.5])
    assert_array_equal(gradient(gt.ptp, [2, 2, 2]), 0)
    columns = gradient(lambda x: gt.sum(gt.max(x, 0)), [[1, 5], [1, 2]])
    assert_array_equal(columns, [[0.5, 1], [0.5, 0]])
    many = gradient(gt.max, np.ones(1 << 12, np.float16))  # which float16 cannot count
    assert_array_equal(many, 2.0**-12)


def test_what_max_does_not_select_contributes_nothing():
    assert_array_equal(gradient(lambda x: gt.max(gt.sqrt(x)), [0, 4]), [0, 0.25])


@pytest.mark.parametrize("size", [3, 4096, 100_003])
def test_extremes_propagate_nan_at_every_size(size):
    x = np.ones((3, size), np.float32)
    x[0, size // 2] = x[1, -1] = NAN
    results = [[f(x), f(x, 1), f(x.T, 0)] for f in (gt.max, gt.min)]
    for overall, *by_row in results:
        assert np.isnan(overall.item())
        assert_array_equal(by_row, [[NAN, NAN, 1]] * 2)


def test_median_follows_a_stable_sort_and_propagates_nan():
    assert_array_equal(gradient(gt.median, [5, 1, 5, 9]), [0.5, 0, 0.5, 0])
    assert_array_equal(gradient(gt.median, [2, 2, 2]), [0, 1, 0])
    assert_array_equal(gt.median([[1, NAN, 2], [1, INF, 2]], 1), [NAN, 2])


def test_interp_at_its_points_and_beyond_them():
    xp, fp, x = np.array([0.0, 1, 3]), np.array([0.0, 2, 3]), np.array([-INF, 0, 1, 3, INF])
    dx, dxp, dfp = gt.grad(lambda *a: gt.sum(gt.interp(*a)), (0, 1, 2))(x, xp, fp)
    assert_array_equal(dx, [0, 2, 0.5, 0.5, 0])
    assert_array_equal(dxp, [-2, -0.5, -0.5])
    assert_array_equal(dfp, [2, 1, 2])


def test_interp_with_repeated_points():
    xp, fp, x = np.array([0.0, 1, 1, 2, 2]), np.array([0.0, 1, 5, 7, 9]), np.array([0.5, 1, 2])
    dx, dxp, dfp = gt.grad(lambda *a: gt.sum(gt.interp(*a)), (0, 1, 2))(x, xp, fp)
    assert_array_equal(dx, [1, 2, 0])
    assert_array_equal(dxp, [-0.5, -0.5, -2, 0, 0])
    assert_array_equal(dfp, [0.5, 0.5, 1, 0, 1])
