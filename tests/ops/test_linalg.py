"""Linear algebra: each option, dtypes, empty matrices and errors."""

import jax
import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

import gradtape as gt
from gradtape.ops.linalg.products import _cheapest_cuts

la = gt.linalg
rng = np.random.default_rng(0)
A, TALL = rng.normal(size=(3, 3)), rng.normal(size=(4, 3))


def assert_as_numpy(name, *args, **options):
    ours, theirs = (jax.tree.leaves(getattr(m, name)(*args, **options)) for m in (la, np.linalg))
    for x, expected in zip(ours, theirs, strict=True):
        assert_allclose(x.numpy(), expected, atol=1e-9, strict=True)


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_every_norm_of_matrices(order):
    assert_as_numpy("norm", A, order)
    assert_as_numpy("norm", TALL[None], order, axis=(2, 1), keepdims=True)
    assert_as_numpy("cond", A, order)
    assert la.cond(np.diag([1.0, 2, 0]), order).item() == (0 if order == -2 else np.inf)


@pytest.mark.parametrize("order", [0, 1, -1, 2, -2, 0.5, 3, np.inf, -np.inf])
def test_every_norm_of_vectors(order):
    x = np.array([[1, -2], [0, 3], [0, 0], [np.inf, 1], [np.nan, 0], [np.inf, np.inf]])
    with np.errstate(all="ignore"):
        assert_as_numpy("norm", x, order, axis=1)
        assert_as_numpy("vector_norm", -2.0, ord=order)


def test_ranks_and_cutoffs():
    low = TALL[:, :2] @ A[:2]
    for a in (low, np.zeros(3), 2.0):
        assert_as_numpy("matrix_rank", a)
    assert_as_numpy("matrix_rank", A, rtol=0.5, hermitian=True)
    assert_as_numpy("pinv", A, rtol=0.5, hermitian=True)
    assert_as_numpy("svd", A, compute_uv=False, hermitian=True)
    assert_as_numpy("lstsq", low, TALL)  # whose residuals are empty
    assert_as_numpy("lstsq", TALL, TALL[:, 0] + 1j, rcond=-1)
    assert_allclose(la.pinv(low.astype(np.float32)), np.linalg.pinv(low), atol=1e-3)


def test_a_long_stack_of_tiny_matrices():
    a = rng.normal(size=(2, 40, 3, 3)) + 1j * rng.normal(size=(2, 40, 3, 3))
    a[0, 0] = np.eye(3)[::-1]
    assert_as_numpy("solve", a, A)
    of_b = gt.grad(lambda b: gt.sum(la.solve(a, b).real))(A + 0j)
    assert_allclose(of_b, np.linalg.solve(a.conj().mT, np.ones((3, 3))).sum((0, 1)))
    a[0, 1] = 0
    assert_as_numpy("slogdet", a)


def test_empty_matrices():
    none, flat = np.zeros((0, 0)), np.zeros((0, 3))
    for name in ("inv", "det", "slogdet", "cholesky", "eigh"):
        assert_as_numpy(name, none)
    for name in ("qr", "svd", "pinv", "norm"):
        assert_as_numpy(name, flat)
    assert_as_numpy("solve", none, flat)
    assert la.expm(none).numpy().shape == (0, 0)
    total = gt.grad(lambda a: la.det(a) + gt.sum(la.eigh(a)[1] + la.pinv(a) + la.qr(a).Q))(none)
    assert total.numpy().shape == (0, 0)


def test_dtypes():
    integers = np.array([[2, 1, 0], [1, 3, 0], [0, 0, 1]])
    for name in ("inv", "det", "norm"):
        assert_as_numpy(name, integers)
    assert_as_numpy("matrix_power", integers, 3)
    assert la.inv(A.astype(np.float16)).dtype == np.float32
    assert la.eigvals(integers).dtype == np.complex128
    length = la.norm(np.array([30_000, 40_000], np.float16))
    assert (length.dtype, length.item()) == (np.float16, np.float16(50_000))


def test_results_have_names_and_variables_are_accepted():
    a = gt.Variable(A)
    assert la.eigh(a, "U")._fields == np.linalg.eigh(A)._fields
    assert la.svd(a)._fields == np.linalg.svd(A)._fields
    assert la.qr(a)._fields == np.linalg.qr(A)._fields
    assert la.slogdet(a)._fields == np.linalg.slogdet(A)._fields
    assert_allclose(la.qr(a, "r"), np.linalg.qr(A, "r"), atol=1e-12)


def test_numpy_dispatches_to_these_functions():
    assert_allclose(gt.grad(lambda a: np.linalg.slogdet(a).logabsdet)(A), np.linalg.inv(A).T)


def test_a_chain_is_cut_where_it_is_cheapest():
    assert _cheapest_cuts([10, 100, 5, 50])[0, 3] == 2
    assert _cheapest_cuts([50, 5, 100, 10])[0, 3] == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: la.inv(TALL), LinAlgError, r"inv: shape \(4, 3\) is not square"),
        (lambda: la.svd(A[0]), LinAlgError, r"svd: shape \(3,\) is not a matrix"),
        (lambda: la.solve(A, TALL), ValueError, r"solve: b has shape \(4, 3\)"),
        (lambda: la.solve(A, 1.0), ValueError, r"solve: b has shape \(\)"),
        (lambda: la.solve([A, A], [A, A, A]), ValueError, "MatrixSolve: .* do not broadcast"),
        (lambda: la.lstsq(A, TALL), LinAlgError, r"lstsq: b has shape \(4, 3\)"),
        (lambda: la.solve_triangular(A, A, "X"), ValueError, "trans is 'X'"),
        (lambda: la.solve_triangular(A, A, check_finite=True), ValueError, "check_finite is True"),
        (lambda: la.qr(A, "raw"), ValueError, "qr: mode is 'raw'; use one of 'reduced'"),
        (lambda: la.eigh(A, "both"), ValueError, "eigh: UPLO is 'both'"),
        (lambda: la.norm(A, 3), ValueError, "norm: ord is 3"),
        (lambda: la.norm(A[0], "fro"), ValueError, "norm: ord='fro' means nothing over 1 axes"),
        (lambda: la.vector_norm(A, ord="nuc"), ValueError, "norm: ord is 'nuc'"),
        (lambda: la.pinv(A, 0.1, rtol=0.1), ValueError, "pinv: both rcond and rtol"),
        (lambda: la.matrix_rank(A, 0.1, rtol=0.1), ValueError, "matrix_rank: both tol and rtol"),
        (lambda: la.matrix_power(A, 0.5), TypeError, "matrix_power: n is 0.5"),
        (lambda: la.multi_dot([A]), ValueError, "multi_dot: the chain has 1"),
        (lambda: la.multi_dot([A, A[0], A]), LinAlgError, "no chain of matrices"),
        (lambda: la.tensorinv(TALL, 1), LinAlgError, "hold 4 elements and the rest 3"),
        (lambda: la.outer(A, A), ValueError, "not both vectors"),
        (lambda: la.cond(np.zeros((0, 0))), LinAlgError, "is empty"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
