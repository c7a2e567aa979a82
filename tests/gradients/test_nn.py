"""The network ops at their hard points."""

import math

import mpmath
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt

nn, inf, nan = gt.nn, np.inf, np.nan


def slope(f):
    return gt.grad(lambda x: gt.sum(f(x)))


def hessian(f, x):
    return gt.stack([slope(lambda x, i=i: slope(f)(x)[i])(x) for i in range(len(x))])


def image(rows):
    return np.array(rows, float)[None, :, :, None]


def test_a_fully_masked_softmax_row_is_zero_and_has_no_gradient(mode):
    mask = np.array([[0, 0], [-inf, -inf]])
    zeros = np.zeros((2, 2))
    assert_array_equal(nn.softmax(zeros + mask), [[0.5, 0.5], [0, 0]])
    assert_array_equal(slope(lambda x: nn.softmax(x + mask)[0, 0])(zeros), [[0.25, -0.25], [0, 0]])
    assert_array_equal(slope(lambda x: nn.softmax(x + mask) * [1, 2])(zeros)[1], [0, 0])


def test_cross_entropies_at_second_order(mode):
    sparse = hessian(lambda x: nn.sparse_softmax_cross_entropy(x, 0), np.zeros(2))
    dense = hessian(lambda x: nn.softmax_cross_entropy(x, [1.0, 0.0]), np.zeros(2))
    binary = hessian(lambda x: nn.sigmoid_cross_entropy(x[0] - x[1], 1.0), np.zeros(2))
    assert_allclose([sparse, dense, binary], [[[0.25, -0.25], [-0.25, 0.25]]] * 3)


def test_a_zero_label_on_an_impossible_class_adds_nothing(mode):
    logits, labels = np.array([0, -inf, 0]), np.array([1.0, 0, 0])
    loss, gradient = gt.value_and_grad(nn.softmax_cross_entropy)(logits, labels)
    assert_allclose([loss, *gradient], [math.log(2), -0.5, 0, 0.5])
    logits, labels = np.array([-inf, inf, inf]), np.array([0.0, 1, 0])
    assert_array_equal(nn.sigmoid_cross_entropy(logits, labels), [0, 0, inf])
    assert_array_equal(slope(lambda x: nn.sigmoid_cross_entropy(x, labels))(logits), [0, 0, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_confident_row_does_not_cancel(mode, dtype):
    leads = np.array([3, 12, 17, 36, 60], dtype)
    logits = np.stack([leads, 0 * leads], 1)
    first = np.array([[1, 0]] * len(leads), dtype)
    rest = 1 / (1 + np.exp(leads.astype(float)))
    losses = [
        lambda x: -nn.log_softmax(x)[:, 0],
        lambda x: nn.softmax_cross_entropy(x, first),
        lambda x: nn.sparse_softmax_cross_entropy(x, np.zeros(len(leads), int)),
        lambda x: nn.sigmoid_cross_entropy(x[:, 0] - x[:, 1], first[:, 0]),
    ]
    results = [(f(logits), slope(f)(logits)) for f in losses]
    of_softmax = slope(lambda x: nn.softmax(x) * (3 * first))(logits)
    rtol = 200 * np.finfo(dtype).eps
    assert_allclose(of_softmax, np.outer(3 * rest * (1 - rest), [1, -1]), rtol)
    for loss, gradient in results:
        assert_allclose(loss, -np.log1p(-rest), rtol)
        assert_allclose(gradient, np.outer(rest, [-1, 1]), rtol)


def test_logits_that_are_huge_products_still_normalise(mode):
    logits = gt.asarray(np.float32([[1.1, 0.7], [-3.3, -3.3]])) * 1.2345e10
    assert_array_equal(nn.softmax(logits), [[1, 0], [0.5, 0.5]])


def logistic(x):
    return 1 / (1 + mpmath.exp(-x))


SMOOTH = [
    (nn.sigmoid, logistic),
    (nn.softplus, lambda x: mpmath.log1p(mpmath.exp(x))),
    (nn.log_sigmoid, lambda x: -mpmath.log1p(mpmath.exp(-x))),
    (nn.silu, lambda x: x * logistic(x)),
    (nn.mish, lambda x: x * mpmath.tanh(mpmath.log1p(mpmath.exp(x)))),
    (nn.gelu, lambda x: x * mpmath.ncdf(x)),
    (
        lambda x: nn.gelu(x, approximate=True),
        lambda x: x * logistic(mpmath.sqrt(8 / mpmath.pi) * (x + 0.044715 * x**3)),
    ),
]


def test_smooth_activations_and_two_derivatives_are_accurate_far_into_the_tails(mode):
    x = np.array([-800, -45, -9, -1e-9, 0, 0.5, 9, 45, 800])
    results = [gt.stack([f(x), slope(f)(x), slope(slope(f))(x)], 1) for f, _ in SMOOTH]
    with mpmath.workdps(120):
        for ours, (_, exact) in zip(results, SMOOTH):
            expected = [[float(d) for d in mpmath.diffs(exact, point, 2)] for point in x]
            assert_allclose(ours, expected, rtol=1e-11, atol=1e-100)


def test_single_precision_gelu_is_accurate_in_the_tail(mode):
    x = np.linspace(-12, 6, 73, dtype=np.float32)
    exact = [
        [float(d) for d in mpmath.diffs(lambda t: t * mpmath.ncdf(t), p, 1)] for p in x.tolist()
    ]
    assert_allclose(gt.stack([nn.gelu(x), slope(nn.gelu)(x)], 1), exact, rtol=4e-5)


def test_single_precision_gelu_is_within_a_few_roundings_everywhere_else(mode):
    x = np.append(np.linspace(-3, 6, 9001), [1e-30, -1e-30, 1e30, -1e30, nan]).astype(np.float32)
    wide = x.astype(np.float64)
    gate, density = scipy.special.ndtr(wide), np.exp(-(wide**2) / 2) / math.sqrt(2 * math.pi)
    assert_allclose(nn.gelu(x), wide * gate, rtol=1.5e-6)
    assert_allclose(slope(nn.gelu)(x), gate + wide * density, rtol=0, atol=4e-7)
    ends = nn.gelu(np.float32([inf, -0.0])).numpy()
    assert ends.tobytes() == np.float32([inf, -0.0]).tobytes()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_large_relu_passes_on_its_gradient_bit_for_bit_or_not_at_all(mode, dtype):
    x = np.resize(np.array([-1, -0.0, 0, 2, inf, -inf, nan], dtype), (41, 25))
    g = np.resize(np.array([1.5, -3, -0.0, inf, -inf, nan], dtype), x.shape)
    for upstream in (gt.asarray(g), gt.asarray(g.T.copy()).T, gt.broadcast_to(g[0], g.shape)):
        with gt.GradientTape() as tape:
            tape.watch(source := gt.asarray(x))
            y = nn.relu(source)
        ours = tape.gradient(y, source, upstream).numpy()
        assert ours.tobytes() == np.where(x <= 0, 0, upstream.numpy()).tobytes()


def test_conventions_at_kinks(mode):
    x = np.array([-1.0, 0, 1, 6])
    expected = {
        nn.relu: [0, 0, 1, 1],
        nn.relu6: [0, 0, 1, 0],
        nn.hard_tanh: [0, 1, 0, 0],
        nn.leaky_relu: [0.01, 0.01, 1, 1],
        nn.elu: [1 / math.e, 1, 1, 1],
    }
    assert_allclose(gt.stack([slope(f)(x) for f in expected]), list(expected.values()))
    assert_allclose(slope(slope(nn.elu))(np.array([-50.0, 1000])), [math.exp(-50), 0])


def test_the_first_of_a_tie_wins(mode):
    x = image([[1, 2, 0, 0], [2, 2, 0, 0]])
    assert_array_equal(slope(lambda x: nn.max_pool2d(x, 2))(x), image([[0, 1, 1, 0], [0, 0, 0, 0]]))
    wide = np.zeros((1, 2, 20, 1))
    wide[0, 1, 0] = wide[0, 0, 19] = 1
    assert slope(lambda x: nn.max_pool2d(x, (2, 20)))(wide).numpy().ravel().nonzero()[0] == [19]
    row = np.array([-0.0, 3, 0.0, 3, -nan])
    assert_array_equal(nn.top_k(row, 4).indices, [4, 1, 3, 0])
    assert_array_equal(slope(lambda x: nn.top_k(x, 2).values)(row), [0, 1, 0, 0, 1])


def test_in_max_pooling_nan_always_wins_and_padding_never_does(mode):
    def pool(x):
        return nn.max_pool2d(x, (1, 2), padding=(0, 1))

    x = image([[-inf, 5, nan, nan, 1, 2]])
    assert_array_equal(pool(x), image([[-inf, nan, nan, 2]]))
    assert_array_equal(slope(pool)(x), image([[1, 0, 1, 1, 0, 1]]))


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: nn.conv1d(x, np.ones((2, 1, 1)), padding="VALID"),
        lambda x: nn.conv1d_transpose(x, np.ones((2, 1, 1))),
        lambda x: nn.avg_pool1d(x, 2),
        lambda x: nn.max_pool1d(x, 2),
        lambda x: nn.resize(x[None], (1, 7))[0],
        lambda x: nn.dropout(nn.gelu(nn.hard_tanh(x / 9)), 1e-9),
        lambda x: nn.layer_norm(nn.softmax(x * [1, 2])),
    ],
)
def test_what_is_not_selected_contributes_nothing(layer):
    def gradient(last):
        return slope(lambda x: layer(gt.sqrt(x))[0, 0, 0])(np.reshape([4.0, 1, 1, last], (1, 4, 1)))

    assert_array_equal(gradient(-1), gradient(1))


def test_a_pixel_that_is_not_selected_adds_nothing_to_the_filter_gradient(mode):
    x = np.reshape([1, 2, 3, nan], (1, 4, 1))
    gradient = slope(lambda w: nn.conv1d(x, w, padding="VALID")[:, :2])(np.ones((2, 1, 1)))
    assert_array_equal(gradient.ravel(), [3, 5])


def test_normalisation_of_flat_offset_and_overflowing_rows(mode):
    x = np.float32([[5, 5], [1e6, 1e6 + 2], [-1e30, 1e30]])
    assert_allclose(nn.layer_norm(x, eps=0.25)[:2], [[0, 0], [-(0.8**0.5), 0.8**0.5]], 1e-6)
    assert np.isnan(nn.layer_norm(x)[2]).all()
    gradient = slope(lambda x: nn.layer_norm(x, eps=0.25)[:2, 0])(x)
    assert_allclose(gradient, np.outer([1, 0.1 * 0.8**0.5, 0], [1, -1]), 1e-5)


def test_attention_ignores_padding_and_a_query_that_sees_nothing_gives_zeros(mode):
    q, k, v = np.random.default_rng(0).normal(size=(3, 1, 3, 1, 2))
    k[:, 2] = v[:, 2] = nan
    mask = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 0]], bool)

    def loss(*qkv, mask=None):
        return gt.sum(nn.attention(*qkv, mask) ** 2)

    padded = gt.grad(lambda *qkv: loss(*qkv, mask=mask), (0, 1, 2))(q, k, v)
    trimmed = gt.grad(loss, (0, 1, 2))(q[:, :2], k[:, :2], v[:, :2])
    for ours, expected in zip(padded, trimmed):
        assert_allclose(ours, np.pad(expected, [(0, 0), (0, 1), (0, 0), (0, 0)]), atol=1e-14)
