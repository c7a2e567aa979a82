"""Matrix products that XLA is given in another form for speed, against NumPy."""

import numpy as np
import pytest

import gradtape as gt
from gradtape.ops.products.library import choose_library
from gradtape.tape.engine import backend
from tests.support import assert_nests_close


@pytest.fixture(autouse=True)
def compiled():
    with gt.execution("compiled"):
        yield


def small_integers(dtype, *shapes):
    """Return arrays whose products are exact, in whatever order they are summed."""
    rng = np.random.default_rng(0)
    parts = [rng.integers(-1, 2, (2, *shape)) for shape in shapes]
    return [(x + 1j * y if dtype == np.complex64 else x).astype(dtype) for x, y in parts]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.complex64, np.int8, bool])
def test_the_gradient_of_a_weight(dtype):
    a, *others = small_integers(dtype, (1025, 128), (1025, 32), (1025, 1), (1025,), (2, 1025, 1))
    pairs = [(a, b) for b in others] + [(a[:0], others[1][:0]), (a[:, :0], others[2])]
    ours = [gt.matmul(a, b, transpose_a=True) for a, b in pairs]
    assert_nests_close(ours, [a.T @ b for a, b in pairs], rtol=0)


def test_the_swapped_product_under_vmap():
    a, b = small_integers(np.float32, (2, 1025, 128), (2, 1025, 32))
    assert_nests_close(gt.vmap(lambda a, b: gt.matmul(a, b, transpose_a=True))(a, b), a.mT @ b, 0)


def test_dot_products():
    a, b = small_integers(np.float32, *[(2**17 + 3,)] * 2)
    pairs = [(a[:n], b[:n]) for n in (0, 1, 4097, None)] + [(a.astype(np.float64), b[::-1])]
    pairs += [(a > 0, b), (a + 1j * b, b + 1j), (a, np.append(b[1:], np.float32("nan")))]
    assert_nests_close([gt.matmul(a, b) for a, b in pairs], [a @ b for a, b in pairs], rtol=0)


def test_mapped_dot_products_never_hold_all_their_terms():
    a, b = small_integers(np.float32, (40, 500), (50, 500))
    pairs = gt.vmap(lambda u: gt.vmap(lambda v: u @ v + v @ u)(b))(a)
    assert_nests_close(pairs, 2 * a @ b.T, rtol=0)
    program = gt.stats().recent[-1]._plan.executable.optimised
    inputs = [np.zeros(x.shape, x.dtype) for x in program.input_specs]
    memory = backend.jit(program.apply).lower(inputs).compile().memory_analysis()
    assert memory.temp_size_in_bytes < len(a) * b.nbytes // 10


def test_dot_products_row_by_row_and_their_gradients():
    a, b = small_integers(np.float64, *[(2, 3, 5)] * 2)
    by_rows = gt.vmap(lambda x: gt.vmap(gt.matmul)(x, b[0]))
    assert_nests_close(by_rows(a), np.vecdot(a, b[0]), rtol=0)
    assert_nests_close(gt.grad(lambda a: gt.sum(by_rows(a)))(a), b[[0, 0]], rtol=0)


@pytest.mark.parametrize(("rows", "eigen"), [(0, False), (511, False), (512, True)])
def test_either_library_multiplies_alike_and_keeps_the_nan_of_a_maximum(rows, eigen):
    x, w, v = small_integers(np.float32, (rows, 100), (100, 10), (64, 100))
    v[5, 5] = np.nan
    ours = [gt.matmul(x, w), gt.matmul(w[:, 0], w), gt.max(v), gt.min(v, 1)]
    assert_nests_close(ours, [x @ w, w[:, 0] @ w, v.max(), v.min(1)], rtol=0)
    options = choose_library(gt.stats().recent[-1]._plan.executable.program)
    assert (backend.LIBRARY_FUSIONS in options) == eigen
