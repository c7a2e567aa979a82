"""Linear algebra where the textbook gradients fail: singular, degenerate, tiny and huge."""

import itertools

import mpmath
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt

la = gt.linalg
EYE = np.eye(3)
W, DIRECTION = np.random.default_rng(0).normal(size=(2, 3, 3))
ROTATION = np.linalg.qr(W).Q
RANK_TWO = np.arange(1.0, 10).reshape(3, 3)
RANK_ONE = np.outer([1.0, 2, 3], [1, -1, 2])
# Two eigenvalues that are equal, but do not come out so.
REPEATED = ROTATION @ np.diag([1.0, 1, 4]) @ ROTATION.T


def gradient(f, x):
    return gt.grad(lambda x: gt.sum(f(x)))(x).numpy()


def along(f, direction):
    """Return the derivative of `f` along a direction, as a function."""
    return lambda x: gt.sum(gt.grad(lambda x: gt.sum(f(x)))(x) * direction)


def differences(f, x, step=1e-6):
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([np.sum(f(x + h) - f(x - h)) / (2 * step) for h in steps], x.shape)


def assert_right_or_loud(actual, expected):
    assert np.isnan(actual).any() or np.allclose(actual, expected), actual


def leibniz(a):
    """The determinant as a polynomial, which is smooth everywhere."""
    return sum(
        np.linalg.det(EYE[list(p)]) * a[..., 0, p[0]] * a[..., 1, p[1]] * a[..., 2, p[2]]
        for p in itertools.permutations(range(3))
    )


def cofactors(a):
    rest = [np.delete(range(a.shape[-1]), i) for i in range(a.shape[-1])]
    minors = [np.stack([leibniz(a[:, i][..., j]) for j in rest], -1) for i in rest]
    return np.stack(minors, -2) * (-1) ** np.indices(a.shape[-2:]).sum(0)


def expm_derivative(a, direction):
    with mpmath.workdps(40):
        blocks = mpmath.expm(mpmath.matrix(np.block([[a, direction], [0 * a, a]])))
    return np.array(blocks.tolist(), float)[:3, 3:]


def test_det_of_a_singular_matrix(mode):
    assert_allclose(gradient(la.det, np.array([[1.0, 2], [2, 4]])), [[4, -2], [-2, 1]])


def test_det_to_second_order_at_every_rank(mode):
    left, right, direction = np.random.default_rng(0).integers(-3, 4, (3, 4, 4)).astype(float)
    a = np.stack([left[:, :rank] @ right[:rank] for rank in range(5)])
    assert_allclose(gradient(la.det, a), cofactors(a), atol=1e-9)
    expected = cofactors(a + 1e-30j * direction).imag / 1e-30
    assert_allclose(gradient(along(la.det, direction), a), expected, atol=1e-9)
    # The determinant underflows, but two of its derivatives do not.
    a = np.stack([np.diag([1e-200, 1e-200, 1, 1e60])] * 5)
    assert_allclose(gradient(la.det, a), cofactors(a), rtol=1e-12)


def test_the_third_derivative_of_det_is_right_or_loud():
    a = np.stack([W, RANK_TWO, RANK_TWO + 1e-9 * W, RANK_ONE, 0 * W])
    third, expected = (gradient(along(along(f, W), DIRECTION), a) for f in (la.det, leibniz))
    assert_allclose(third[0], expected[0])
    for pair in zip(third, expected):
        assert_right_or_loud(*pair)


def test_a_simple_eigenvector_beside_a_repeated_eigenvalue(mode):
    def f(a):
        v = la.eigh((a + a.T) / 2).eigenvectors
        return v[0, 2] * v[2, 2]

    expected = np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]]) / 6
    assert_allclose(gradient(f, np.diag([1.0, 1, 4])), expected, atol=1e-15)


def test_a_simple_vector_of_svd_and_eig_beside_repeated_values():
    def f(a, library=la):
        w, v = library.eig(a)
        u, v = library.svd(a).U[:, 0], v[:, w.real.argmax()].real
        return u @ W @ u + v @ DIRECTION @ v

    a = np.diag([4.0, 0, 0])
    assert_allclose(gradient(f, a), differences(lambda a: f(a, np.linalg), a), atol=1e-8)


def test_sums_of_repeated_values(mode):
    def f(a):
        sums = la.svdvals(a[0]), la.svd(a[1]).S, la.eigvalsh(a[2]), la.eigvals(a[3]).real
        return gt.stack(sums)

    assert_allclose(gradient(f, np.stack([EYE] * 4)), [EYE] * 4, atol=1e-15)


def test_functions_of_repeated_values_are_right_or_loud(mode):
    def f(a):
        w, v = la.eigh((a[0] + a[0].T) / 2)
        u, s, vh = la.svd(a[1])
        return W * ((v * gt.exp(w)) @ v.T + (u * s) @ vh)

    for a in (EYE, REPEATED):
        of_eigh, of_svd = gradient(f, np.stack([a, a]))
        assert_right_or_loud(of_eigh, expm_derivative(a, (W + W.T) / 2))
        assert_right_or_loud(of_svd, W)


def test_second_derivatives_at_repeated_values_are_right_or_loud():
    for a in (EYE, REPEATED):
        for values in (la.svdvals, lambda a: la.eigvalsh((a + a.T) / 2)):
            second = gradient(along(lambda a, values=values: values(a) ** 2, W + W.T), a)
            assert_right_or_loud(second, 2 * (W + W.T))


def test_eigenvalues_of_a_defective_matrix_are_right_or_loud():
    for block in (EYE + np.eye(3, k=1), np.array([[1.0, 1, 0], [0, 1, 0], [0, 0, 3]])):
        for a in (block, ROTATION @ block @ ROTATION.T):
            assert_right_or_loud(gradient(lambda a: (la.eigvals(a) ** 2).real, a), 2 * a.T)


def test_dependent_columns_in_qr_are_right_or_loud():
    for a in (RANK_TWO, RANK_ONE):
        assert_right_or_loud(gradient(lambda a: W * gt.matmul(*la.qr(a)), a), W)


def test_several_extra_singular_vectors_are_loud_only_if_used():
    a = W[:, :1]
    assert np.isnan(gradient(lambda a: la.svd(a).U[0, 1], a)).all()
    expected = differences(lambda a: np.linalg.svd(a).U[0, 0], a)
    assert_allclose(gradient(lambda a: la.svd(a).U[0, 0], a), expected, atol=1e-8)


def test_the_completion_of_qr_is_loud_where_it_jumps():
    a = np.array([[3.0, 1], [4, 2], [0, 0]])
    assert np.isnan(gradient(lambda a: la.qr(a, "complete").Q[:, 2], a)).any()
    expected = differences(lambda a: np.linalg.qr(a).Q[:, 0], a)
    assert_allclose(gradient(lambda a: la.qr(a, "complete").Q[:, 0], a), expected, atol=1e-8)


def test_the_phase_of_a_complex_vector_is_fixed_and_differentiated():
    def f(a):
        u, _, vh = la.svd(a)
        return gt.sum(W * (u + vh + la.eigh(a).eigenvectors + la.eig(a).eigenvectors).imag)

    a, direction = W + 1j * DIRECTION, RANK_ONE - 1j * RANK_TWO
    expected = (f(a + 1e-7 * direction) - f(a - 1e-7 * direction)).item() / 2e-7
    assert np.vdot(gradient(f, a), direction).real == pytest.approx(expected, rel=1e-5)


def test_pinv_at_low_rank_and_with_a_cutoff(mode):
    a = np.stack([EYE, REPEATED, RANK_TWO, RANK_ONE, ROTATION * [3, 1, 0.02]])
    expected = differences(lambda a: W * np.linalg.pinv(a, 0.01), a)
    assert_allclose(gradient(lambda a: W * la.pinv(a, 0.01), a), expected, atol=1e-7)


def test_pinv_of_tiny_and_huge_matrices():
    a, f = W[:, :2], lambda a: la.pinv(a)[0, 0]
    for size in (1e-200, 1e200):
        assert_allclose(gradient(lambda a, size=size: f(a) * size, a * size) * size, gradient(f, a))


def test_lstsq_at_low_rank():
    expected = differences(lambda a: np.linalg.lstsq(a, W[0], 0.01)[0], RANK_ONE)
    assert_allclose(gradient(lambda a: la.lstsq(a, W[0])[0], RANK_ONE), expected, atol=1e-8)


def test_pinv_to_second_order_at_repeated_singular_values():
    ours, expected = (
        gradient(along(lambda a, f=f: W * f(a), DIRECTION), EYE) for f in (la.pinv, la.inv)
    )
    assert_allclose(ours, expected, atol=1e-13)


def test_norms_at_the_origin(mode):
    def f(a):
        vectors = [la.norm(a[0], p) for p in (None, 0, 0.5, 1, 3, np.inf)]
        return gt.stack([*vectors, la.norm(a, "nuc"), la.norm(a, 2), la.norm(a) ** 2])

    assert_array_equal(gradient(f, np.zeros((3, 3))), 0)
    assert_right_or_loud(gradient(along(lambda x: la.norm(x) ** 2, W[0]), np.zeros(3)), 2 * W[0])


def test_a_norm_is_smooth_where_only_one_element_is_zero():
    x = np.array([3.0, 0, 4])
    assert_allclose(gradient(along(lambda x: la.norm(x) ** 2, W[0]), x), 2 * W[0])
    assert_allclose(gradient(along(lambda x: la.norm(x, 3) ** 3, W[0]), x), 6 * x * W[0])


@pytest.mark.parametrize(("dtype", "size"), [(np.float32, 1e37), (np.float64, 1e307)])
def test_norms_neither_overflow_nor_underflow(mode, dtype, size):
    scales = np.geomspace(1 / size, 2.5 * size, 500)
    x = (scales[:, None] * [3, -4]).astype(dtype)
    for p, length in ((2, 5), (3, 91 ** (1 / 3))):
        slopes = gradient(lambda x, p=p: la.norm(x, p, -1), x)
        assert_allclose(la.norm(x, p, -1), length * scales, rtol=1e-5)
        assert_allclose(slopes, [[1, -1] * (np.array([3, 4]) / length) ** (p - 1)] * 500, rtol=1e-5)


def test_a_bad_matrix_that_is_not_selected_contributes_nothing(mode):
    def f(a):
        results = la.cholesky(a), la.inv(a), la.solve(a, W), la.qr(a).Q, la.eigh(a).eigenvectors
        return sum(x[0] for x in results) + la.slogdet(a).logabsdet[0]

    good, bad = gradient(f, np.stack([W @ W.T + EYE, 0 * W]))
    assert np.isfinite(good).all()
    assert_array_equal(bad, 0)


def test_a_singular_matrix_that_is_selected_is_loud():
    for f in (la.inv, la.cholesky, la.cond, lambda a: la.slogdet(a)[1], lambda a: la.cond(a, 1)):
        assert not np.isfinite(gradient(f, np.diag([1.0, 2, 0]))).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_expm_decays_at_the_lowest_float(dtype):
    assert_array_equal(la.expm(np.finfo(dtype).min * EYE.astype(dtype)), 0)


def test_expm_far_from_normal_and_at_zero():
    skewed = np.array([[1, 1e6, 0], [0, -1, 0], [0, 0, 2]])
    for a in (0 * W, EYE, 20 * W, skewed):
        assert_allclose(la.expm(a), scipy.linalg.expm(a), rtol=1e-11)
        expected = expm_derivative(a.T, W)
        assert_allclose(gradient(lambda a: 1e200 * W * la.expm(a), a) / 1e200, expected, rtol=1e-9)
