"""Products in which part of the result is not used."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt

pytestmark = pytest.mark.usefixtures("mode")


@pytest.mark.parametrize(
    "product",
    [gt.matmul, gt.inner, gt.matvec, gt.kron, lambda a, b: gt.einsum("ij,ik,k->ij", a, a, b[0])],
)
def test_an_unused_row_contributes_nothing(product):
    def f(a, b):
        result = product(gt.sqrt(a), b)
        return gt.sum(result[:, 0] if product is gt.matvec else result[0])

    a, b = np.array([[1.0, 4], [-1, 0]]), np.array([[2.0, 3], [5, 7]])
    da, db = gt.grad(f, (0, 1))(a, b)
    expected_da, expected_db = gt.grad(f, (0, 1))(a[:1], b)
    assert_allclose(da, [expected_da.numpy()[0], [0, 0]], rtol=1e-14)
    assert_allclose(db, expected_db, rtol=1e-14, equal_nan=False)


@pytest.mark.parametrize("trace", [gt.trace, lambda x: gt.einsum("ii", x)])
def test_what_is_off_the_diagonal_contributes_nothing(trace):
    gradient = gt.grad(lambda x: trace(gt.log(x)))(np.array([[2.0, 0], [0, 4]]))
    assert_array_equal(gradient, [[0.5, 0], [0, 0.25]])


def test_what_an_output_of_a_convolution_does_not_overlap_contributes_nothing():
    def f(x, v):
        return gt.convolve(gt.sqrt(x), v, "valid")[0]

    dx, dv = gt.grad(f, (0, 1))(np.array([1.0, 4, 0, -1]), np.array([2.0, 6]))
    assert_array_equal(dx, [3, 0.5, 0, 0])
    assert_array_equal(dv, [2, 1])


def test_one_component_of_a_cross_product_does_not_depend_on_its_own_axis():
    f = gt.grad(lambda a, b: gt.cross(gt.sqrt(a), b)[0], (0, 1))
    da, db = f(np.array([-1.0, 1, 4]), np.array([np.inf, 2, 6]))
    assert_array_equal([da, db], [[0, 3, -0.5], [0, -2, 1]])
