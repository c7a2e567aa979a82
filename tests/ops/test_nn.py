"""The network ops: errors, empty inputs, dtypes, and the lowerings that only large inputs get."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradtape as gt
from gradtape.tape.engine import passes
from tests.ops.rows import nn as reference

nn, ones = gt.nn, np.ones
IMAGE, FILTERS, HEADS = ones((1, 4, 4, 2)), ones((3, 3, 2, 4)), ones((2, 3, 4, 5))


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def assert_near(ours, expected):
    for x, y in zip(ours, expected, strict=True):
        assert_allclose(x, y, rtol=0, atol=2e-5 * np.abs(np.asarray(y)).max())


def value_and_gradients(f, *inputs):
    loss = gt.value_and_grad(lambda *xs: gt.sum(gt.sin(f(*xs)) ** 2), range(len(inputs)))
    return jax.tree.leaves(loss(*inputs))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.conv2d(IMAGE[0], FILTERS), ValueError, "batch, height, width, channels"),
        (lambda: nn.conv1d(IMAGE[0], FILTERS), ValueError, "conv1d: w has shape"),
        (lambda: nn.conv2d(ones((1, 2, 4, 4)), FILTERS), ValueError, "has 4 channels"),
        (lambda: nn.conv2d(IMAGE, FILTERS, strides=0), ValueError, "strides is 0"),
        (lambda: nn.conv2d(IMAGE, FILTERS, padding="FULL"), ValueError, "padding is 'FULL'"),
        (lambda: nn.conv2d(IMAGE, FILTERS, padding=-1), ValueError, "padding is -1"),
        (lambda: nn.conv2d(IMAGE, FILTERS, groups=3), ValueError, "groups is 3"),
        (lambda: nn.conv2d(IMAGE, FILTERS, 1, "VALID", 2), ValueError, "spans 5"),
        (lambda: nn.conv2d_transpose(IMAGE, FILTERS), ValueError, "takes 4"),
        (lambda: nn.conv2d_transpose(IMAGE, FILTERS.mT, output_size=9), ValueError, "output_size"),
        (lambda: nn.max_pool2d(IMAGE, (2, 2, 2)), ValueError, "2 spatial axes"),
        (lambda: nn.avg_pool2d(IMAGE, 2, padding=2), ValueError, "nothing but padding"),
        (lambda: nn.resize(IMAGE, 2, "cubic"), ValueError, "method is 'cubic'"),
        (lambda: nn.layer_norm(ones(3), ones((3, 1))), ValueError, "scale has shape"),
        (lambda: nn.layer_norm(ones(3) * 1j), TypeError, "layer_norm: takes real"),
        (lambda: nn.batch_norm(ones((1, 3))), ValueError, "larger batch"),
        (lambda: nn.batch_norm(IMAGE, training=False), ValueError, "needs running_mean"),
        (lambda: nn.batch_norm(IMAGE, None, None, ones(2), ones(2)), TypeError, "gt.Variable"),
        (lambda: nn.dropout(IMAGE, 1.5), ValueError, "rate is 1.5"),
        (lambda: nn.dropout(ones(3), noise_shape=(2, 3)), ValueError, "noise_shape"),
        (lambda: nn.embedding(ones((3, 2)), [-1]), IndexError, "id -1 .* from 0 to 2"),
        (lambda: nn.one_hot([3], 3), IndexError, "index 3 .* from 0 to 2"),
        (lambda: nn.top_k(ones(3), 4), ValueError, "k is 4"),
        (lambda: nn.glu(ones(3)), ValueError, "cannot be halved"),
        (lambda: nn.bias_add(IMAGE, ones(4)), ValueError, "one element per channel"),
        (lambda: nn.softmax_cross_entropy(ones((2, 2)), [0, 1]), ValueError, "use sparse_"),
        (lambda: nn.sigmoid_cross_entropy(ones((2, 1)), ones(2)), ValueError, "same shape"),
        (lambda: nn.sparse_softmax_cross_entropy(ones(3), -1), IndexError, "label -1"),
        (lambda: nn.attention(HEADS, HEADS[:, :, :3], HEADS[:, :, :3]), ValueError, "divides"),
        (lambda: nn.attention(HEADS, HEADS, HEADS, ones((2, 3), bool)), ValueError, "None, None"),
        (lambda: nn.attention(HEADS, HEADS, HEADS, ones(3, int)), TypeError, "astype.bool"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_computed_label_that_is_out_of_range_raises(mode):
    with pytest.raises(IndexError, match="label 3 is out of range"):
        nn.sparse_softmax_cross_entropy(ones((1, 3)), gt.asarray([1]) + 2).numpy()


LAYERS = [
    lambda x: nn.conv2d(x, gt.ones((3, 3, 2, 2), x.dtype) / 16),
    lambda x: nn.max_pool2d(x, 3, 1, "SAME"),
    lambda x: nn.avg_pool2d(x, 3, 1, "SAME"),
    lambda x: nn.resize(x, 4),
    lambda x: nn.attention(x, x, x, causal=True),
    lambda x: nn.gelu(x, approximate=True),
    lambda x: nn.dropout(x, 1e-9),
    *(nn.layer_norm, nn.rms_norm, nn.softmax, nn.log_softmax, nn.gelu, nn.leaky_relu, nn.selu),
]


def test_an_empty_batch_gives_empty_results_and_gradients(mode):
    x = gt.zeros((0, 4, 4, 2))
    results = [(f(x), value_and_gradients(f, x)[1]) for f in LAYERS]
    assert {y.numpy().shape for pair in results for y in pair} == {x.shape}


@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_half_precision_stays_so_and_does_not_overflow(dtype):
    x = (100 * normal((1, 4, 4, 2))[0]).astype(dtype)
    expected = [f(gt.asarray(x, np.float64)).numpy() for f in LAYERS]
    with gt.execution("compiled"):
        results = [f(gt.asarray(x)) for f in LAYERS]
    for y, exact in zip(results, expected):
        assert y.dtype == dtype
        tolerance = 4 * float(jnp.finfo(dtype).eps) * np.abs(exact).max()
        assert_allclose(y.numpy().astype(float), exact, atol=tolerance)


def test_integer_images():
    x = np.uint8([[0, 255], [255, 255]])[None, :, :, None]
    assert (nn.max_pool2d(x, 2).dtype, nn.resize(x, 4, "nearest").dtype) == (np.uint8, np.uint8)
    assert nn.avg_pool2d(x, 2).item() == nn.resize(x, 1).item() == 191.25
    assert_array_equal(nn.max_pool2d(-x.astype(int), 2, 1, "SAME").ravel(), [0, -255, -255, -255])


def test_default_sizes_of_a_transposed_convolution():
    options = [{}, {"padding": "VALID"}, {"padding": 1}, {"padding": 1, "dilations": 2}]
    sizes = [nn.conv2d_transpose(IMAGE, FILTERS.mT, 2, **o).shape[1] for o in options]
    assert sizes == [8, 9, 7, 9]


def test_batch_norm_updates_its_running_moments_under_a_tape_and_then_uses_them(mode):
    x = gt.Variable(np.array([[1.0, 10], [3, 20]]))
    running = [gt.Variable(np.full(2, start), trainable=False) for start in (0.0, 1.0)]
    with gt.GradientTape():
        nn.batch_norm(x, None, None, *running, momentum=0.5)
    y = nn.batch_norm(x, 2, 1, *running, training=False, eps=0)
    assert_allclose(gt.stack(running), [[1, 7.5], [1.5, 25.5]])
    assert_allclose(y, (x.numpy() - [1, 7.5]) / np.sqrt([1.5, 25.5]) * 2 + 1)


def test_dropout_options():
    x = np.full((1000, 3), np.inf)
    assert_array_equal(nn.dropout(x, 1.0), 0)
    assert_array_equal(nn.dropout(x, training=False), x)
    rows = nn.dropout(x, 0.25, noise_shape=(1000, 1)).numpy()
    assert {tuple(row) for row in rows} == {(0, 0, 0), (np.inf,) * 3}


@pytest.mark.parametrize(
    ("channels", "size", "filters", "groups", "strides", "padding"),
    [
        (3, 3, 8, 1, 1, 1),  # unrolled
        (8, 3, 16, 8, 2, 1),  # depthwise
        (8, 1, 8, 1, 2, 0),  # a matrix product
        (32, 2, 64, 8, 1, 0),  # groups that merge
        (8, 3, 8, 1, 3, 4),  # both gradients need negative padding
    ],
)
def test_each_lowering_of_convolution_matches_jax(
    channels, size, filters, groups, strides, padding
):
    x, w = normal((6, 16, 16, channels), (size, size, channels // groups, filters))

    def theirs(x, w):
        sides, layouts = [(padding, padding)] * 2, ("NHWC", "HWIO", "NHWC")
        y = jax.lax.conv_general_dilated(x, w, (strides,) * 2, sides, None, None, layouts, groups)
        return jnp.sum(jnp.sin(y) ** 2)

    with jax.enable_x64(True):
        expected = jax.jit(jax.value_and_grad(theirs, (0, 1)))(x.astype(float), w.astype(float))
    with gt.execution("compiled"):
        ours = value_and_gradients(lambda x, w: nn.conv2d(x, w, strides, padding, 1, groups), x, w)
    assert_near(ours, jax.tree.leaves(expected))


def network(x, w, b):
    x = nn.max_pool2d(nn.relu(nn.conv2d(x, w) + b), 3, 2, "SAME")
    x = nn.batch_norm(nn.resize(nn.avg_pool2d(x, 2), 12), b, b)
    return nn.log_softmax(x.reshape(-1, 256)) / 100


def test_a_large_network_compiles_to_what_it_computes_op_by_op():
    inputs = [x.astype(float) for x in normal((16, 16, 16, 1), (3, 3, 1, 16), (16,))]
    results = []
    for mode in ("compiled", "immediate"):
        with gt.execution(mode):
            results.append(value_and_gradients(network, *inputs))
    for compiled, immediate in zip(*results):
        assert_allclose(compiled, immediate, rtol=0, atol=1e-10)


def test_the_gradients_of_relu_and_of_the_bias_need_no_unpooling(request):
    compiled = []

    def spy(program):
        compiled.extend(instruction.kernel.op.name for instruction in program.instructions)
        return program

    passes.append(spy)
    request.addfinalizer(lambda: passes.remove(spy))
    with gt.execution("compiled"):
        gradient = gt.grad(lambda b: gt.sum(nn.max_pool2d(nn.relu(IMAGE + b), 2) ** 2))(
            np.array([1.0, -2.0])
        )
    assert_array_equal(gradient, [16, 0])
    assert "ReluGrad" in compiled
    assert "MaxPoolGradWithArgmax" not in compiled


def test_a_large_network_under_vmap_scan_and_jvp():
    xs, w, b = (x.astype(float) for x in normal((2, 16, 16, 16, 1), (3, 3, 1, 16), (16,)))

    def loss(w, x):
        return gt.sum(network(x, w, b) ** 2)

    gradient = gt.grad(loss)
    with gt.execution("compiled"):
        expected = gradient(w, xs[1]).numpy()
        assert_near([gt.vmap(gradient, (None, 0))(w, xs)[1]], [expected])
        assert_near([gt.scan(lambda w, x: (w, gradient(w, x)), w, xs)[1][1]], [expected])
        assert_near([gt.jvp(lambda w: loss(w, xs[1]), (w,), (w,))[1]], [np.vdot(expected, w)])


def test_windows_too_large_to_unroll(mode):
    (x,) = normal((1, 20, 6, 2))
    for ours, reduce in [(nn.max_pool2d, np.nanmax), (nn.avg_pool2d, np.nanmean)]:
        options = (18, 5), (3, 2), "SAME"
        assert_near([ours(x, *options)], [reference.pool(reduce)(x, *options)])
