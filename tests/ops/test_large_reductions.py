"""Reductions that are large enough to be rearranged for speed, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt
from gradtape.ops.reductions.lowering import FEWEST_TO_FOLD, LONG_AXIS
from gradtape.tape.engine import backend
from tests.support import assert_nests_close

# Each axis leaves a remainder when it is folded.
SHAPE = (LONG_AXIS + 3, FEWEST_TO_FOLD // LONG_AXIS + 5)
X, Y = np.random.default_rng(0).normal(size=(2, *SHAPE))


@pytest.fixture(params=["immediate", "compiled"])
def tier(request):
    with gt.execution(request.param):
        yield


def folded_sums():
    """Count the sums that the pass rewrote in the program that ran last."""
    program = gt.stats().recent[-1]._plan.executable.optimised
    return sum(i.kernel.op.name == "FoldedSum" for i in program.instructions)


@pytest.mark.usefixtures("tier")
def test_folds_and_merged_axes():
    def results(xp):
        x = xp.asarray(X)
        blocks, whole = x.reshape(SHAPE[0], 7, -1), (x * 50).astype(np.int16)
        cube = xp.sign(x[:6, :700].reshape(2, 3, 7, 100)) * 1.01
        return [
            [x.sum(), x.mean(1), x[:, :1024].sum(1), x.T.max(1), x.min(), x.sum(())],
            [blocks.sum((0, 2), keepdims=True), blocks.max((1, 2)), blocks.sum((0, 1))],
            [cube.prod((2, 3)), cube.sum((0, 1, 3)), xp.broadcast_to(x[0], SHAPE).sum(1)],
            [whole.sum(1), whole.min(1), (x > 3).max(1), (x > 0).sum(), (x + 1j * Y).sum(1)],
        ]

    assert_nests_close(results(gt), results(np))


@pytest.mark.usefixtures("tier")
def test_nan_and_infinity_survive_in_any_part_of_a_fold():
    x = X.astype(np.float32)
    x[[0, 1, 2], [0, 500, -1]] = np.nan
    x[[3, 4, 5, 5], [0, -1, 0, -1]] = np.inf, -np.inf, np.inf, -np.inf
    x[6], x[7], x[8], x[9] = -np.inf, 0, 1e30, 1e-30
    wide, special = x.astype(np.float64), scipy.special
    ours = [gt.max(x, 1), gt.min(x, 1), gt.max(x), gt.sum(x, 1)]
    ours += [gt.special.logsumexp(x, 1), gt.linalg.norm(x, axis=1)]
    with np.errstate(invalid="ignore"):
        theirs = [wide.max(1), wide.min(1), wide.max(), wide.sum(1)]
        theirs += [special.logsumexp(wide, 1), np.linalg.norm(wide, axis=1)]
    for y, expected, atol in zip(ours, theirs, [0, 0, 0, 1e-4, 0, 0], strict=True):
        assert y.dtype == np.float32
        assert_allclose(y, expected, 1e-5, atol)


def test_half_precision_is_folded_in_single():
    x = np.full(SHAPE, 1 / 64, np.float16)
    x[0], x[:, 0] = 32, 32  # in half precision, adding 1 / 64 to it changes nothing
    with gt.execution("compiled"):
        sums = [gt.sum(x, 1), gt.sum(gt.negative(x), 0)]
        for y, exact in zip(sums, [x.sum(1, np.float64), -x.sum(0, np.float64)]):
            assert_array_equal(y, exact.astype(np.float16), strict=True)


@pytest.mark.usefixtures("tier")
def test_logsumexp_and_norm_over_other_axes_and_none():
    def results(logsumexp, norm):
        ties = np.round(X)
        sums = [logsumexp(X), logsumexp(ties, 1), logsumexp(X, 0), logsumexp(X[:0], 1)]
        return [*sums, norm(X), norm(X + 1j * Y, axis=1), norm(X, axis=0), norm(X[:, :0], axis=1)]

    expected = results(scipy.special.logsumexp, np.linalg.norm)
    assert_nests_close(results(gt.special.logsumexp, gt.linalg.norm), expected)
    assert_array_equal(gt.special.logsumexp(X[:2, :0], 1), [-np.inf, -np.inf])


@pytest.mark.usefixtures("tier")
def test_logsumexp_and_softmax_keep_their_digits_down_many_rows():
    x = np.full((100_000, 2), 0.1, np.float32)
    x[0] = 0.2
    wide = x.astype(np.float64)
    assert_allclose(gt.special.logsumexp(x, 0), scipy.special.logsumexp(wide, 0), 1e-6)
    assert_allclose(gt.nn.softmax(x, 0), scipy.special.softmax(wide, 0), 1e-5)


def test_only_sums_of_products_that_nothing_else_reads_are_fused():
    def results(xp):
        x, y = xp.asarray(X), xp.asarray(Y)
        blocks, shared = x.reshape(SHAPE[0], 7, -1), x * 3
        fused = [(x * y).sum(0), (blocks * blocks).sum((0, 1), keepdims=True), (x * 1j).sum(0)]
        integers = x.astype(np.int8) * y.astype(np.int8)
        return [*fused, shared.sum(0), shared.max(), (x + y).sum(0), integers.sum(0)]

    with gt.execution("compiled"):
        assert_nests_close(results(gt), results(np))
    assert folded_sums() == 3 * backend.on_cpu()


def test_inside_vmap_and_scan():
    def of_matrix(xp, x):
        return [(x * x).sum(0), x.max(1), x.sum(), xp.linalg.norm(x), x.ravel() @ Y.ravel()]

    stack = np.stack([X, Y])
    expected = list(map(np.stack, zip(of_matrix(np, X), of_matrix(np, Y))))
    with gt.execution("compiled"):
        mapped = gt.vmap(lambda x: of_matrix(gt, x))(stack)
        _, scanned = gt.scan(lambda carry, x: (carry, of_matrix(gt, x)), gt.zeros(()), stack)
        assert_nests_close([mapped, scanned], [expected, expected])
