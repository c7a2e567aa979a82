"""The layers, against their formulas in NumPy."""

import numpy as np
import pytest
from scipy.signal import convolve, correlate
from scipy.special import expit, softmax

import gradtape as gt
from gradtape import nn
from tests.support import descend


def standardized(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


def conv(x, w):
    channels = [correlate(x, f[None], "valid")[..., 0] for f in np.moveaxis(w["weight"], -1, 0)]
    return np.stack(channels, -1) + w["bias"]


def conv_transpose(x, w):
    filters = np.moveaxis(w["weight"], (-2, -1), (0, 1))
    channels = [sum(convolve(x[..., i], f[None]) for i, f in enumerate(row)) for row in filters]
    return np.stack(channels, -1) + w["bias"]


def lstm(x, w):
    h = c = np.zeros((len(x), len(w["hidden_weight"])))
    outputs = []
    for row in x.swapaxes(0, 1):
        i, f, g, o = np.split(row @ w["input_weight"] + h @ w["hidden_weight"] + w["bias"], 4, 1)
        c = expit(f) * c + expit(i) * np.tanh(g)
        outputs.append(h := expit(o) * np.tanh(c))
    return np.stack(outputs, 1)


def reversed_gru(x, w):
    h, outputs = np.zeros((len(x), len(w["hidden_weight"]))), []
    for row in x.swapaxes(0, 1)[::-1]:
        xr, xz, xn = np.split(row @ w["input_weight"] + w["bias"], 3, 1)
        hr, hz, hn = np.split(h @ w["hidden_weight"] + w["hidden_bias"], 3, 1)
        z = expit(xz + hz)
        outputs.append(h := (1 - z) * np.tanh(xn + expit(xr + hr) * hn) + z * h)
    return np.stack(outputs[::-1], 1)


def two_heads(x, w):
    q, k, v = (x @ w[f"{name}.weight"] + w[f"{name}.bias"] for name in ("query", "key", "value"))
    heads = [
        softmax(q[..., part] @ k[..., part].mT / np.sqrt(2), -1) @ v[..., part]
        for part in (slice(0, 2), slice(2, 4))
    ]
    return np.concatenate(heads, -1) @ w["output.weight"] + w["output.bias"]


def two_groups(x, w):
    groups = [standardized(group, (1, 2)) for group in np.split(x, 2, -1)]
    return np.concatenate(groups, -1) * w["weight"] + w["bias"]


SEQUENCES, IMAGES = (2, 3, 4), (2, 3, 3, 2)
LAYERS = {
    "Linear": ((4, 2), SEQUENCES, lambda x, w: x @ w["weight"] + w["bias"]),
    "Conv1d": ((4, 2, 2, 1, "VALID"), SEQUENCES, conv),
    "Conv2d": ((2, 3, (2, 3), 1, "VALID"), IMAGES, conv),
    "ConvTranspose1d": ((4, 2, 2, 1, "VALID"), SEQUENCES, conv_transpose),
    "ConvTranspose2d": ((2, 3, (2, 1), 1, "VALID"), IMAGES, conv_transpose),
    "LayerNorm": ((4,), SEQUENCES, lambda x, w: standardized(x, -1) * w["weight"] + w["bias"]),
    "BatchNorm": ((4,), SEQUENCES, lambda x, w: standardized(x, (0, 1)) * w["weight"] + w["bias"]),
    "GroupNorm": ((2, 4), SEQUENCES, two_groups),
    "RMSNorm": (
        (4,),
        SEQUENCES,
        lambda x, w: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * w["weight"],
    ),
    "LSTM": ((4, 2), SEQUENCES, lstm),
    "GRU": ((4, 2, True), SEQUENCES, reversed_gru),
    "MultiHeadAttention": ((4, 2), SEQUENCES, two_heads),
}
every_layer = pytest.mark.parametrize("name", LAYERS)


def example(name):
    """Return a layer with random weights, and a float64 input for it."""
    arguments, shape, _ = LAYERS[name]
    layer, rng = getattr(nn, name)(*arguments), np.random.default_rng(0)
    for v in layer.trainable_variables():
        v.assign(rng.normal(0, 0.7, v.shape))
    return layer, rng.normal(size=shape)


def output(layer, x):
    y = layer(x)
    return y[0] if isinstance(y, tuple) else y


@every_layer
def test_a_layer_follows_its_formula_in_float32(name):
    layer, x = example(name)
    weights = {path: v.numpy() for path, v in layer.named_variables().items()}
    expected = LAYERS[name][2](x, weights).astype(np.float32)
    np.testing.assert_allclose(output(layer, x).numpy(), expected, 1e-5, 1e-5, strict=True)


@every_layer
def test_a_layers_gradients(name):
    gt.testing.check_gradients(*example(name))


@every_layer
def test_a_function_is_traced_once_for_each_mode(name):
    layer, x = example(name)
    model, traced = nn.Sequential(nn.Dropout(0.1), layer), []

    @gt.function
    def forward(x):
        traced.append(None)
        return output(model, x)

    for training in (True, True, False, True, False):
        model.train(training)
        y = forward(x)
    assert len(traced) == 2
    np.testing.assert_allclose(y.numpy(), output(layer, x).numpy(), 1e-5, 1e-6)


def test_a_traced_step_follows_a_layer_that_is_frozen_or_replaced():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))

    @gt.function
    def gradients():
        with gt.GradientTape() as tape:
            y = model(np.ones(1))
        return tape.gradient(y, model.trainable_variables())

    assert len(gradients()) == 2
    model[0].freeze()
    assert [g.item() for g in gradients()] == [model[0].weight.item()]
    model.layers[0] = gt.negative
    assert [g.item() for g in gradients()] == [-1]


def test_batch_norm_evaluates_with_its_running_statistics():
    layer = nn.BatchNorm(1, eps=0.0, momentum=0.5)
    layer([[2.0], [6.0]])  # whose mean is 4, and whose unbiased variance is 8
    assert layer.eval()([[5.0]]).item() == pytest.approx((5 - 2) / np.sqrt(4.5))
    assert len(layer.freeze().unfreeze().trainable_variables()) == 2


def test_dropout_acts_only_in_training():
    layer, attention, x = nn.Dropout(0.75), nn.MultiHeadAttention(4, 2, 0.5), np.ones((1, 64, 4))
    assert set(layer(x).numpy().flat) == {0, 4} and set(layer.eval()(x).numpy().flat) == {1}
    assert np.ptp(attention(x).numpy()[..., 0]) > 1e-3 > np.ptp(attention.eval()(x).numpy()[..., 0])


def test_an_embedding_learns_only_the_rows_that_it_used():
    layer = nn.Embedding(3, 2)
    before = layer.weight.numpy()
    descend(gt.optim.SGD(layer, lr=1), layer, [2, 0, 2])
    np.testing.assert_allclose(layer.weight.numpy(), before - [[1], [0], [2]], rtol=1e-6)


def test_attention_to_another_sequence_ignores_its_padding():
    layer, x = example("MultiHeadAttention")
    masked = layer(x[:, :1], x, mask=np.array([True, True, False]))
    np.testing.assert_allclose(masked.numpy(), layer(x[:, :1], x[:, :2]).numpy(), 1e-5, 1e-6)
    np.testing.assert_allclose(layer(x, causal=True)[:, :1].numpy(), layer(x[:, :1]).numpy(), 1e-5)


def test_strides_and_groups():
    down, up = nn.Conv2d(4, 6, 3, strides=2, groups=2), nn.ConvTranspose2d(6, 4, 3, 2, groups=2)
    y = down(np.ones((1, 7, 8, 4)))
    assert (y.shape, up(y).shape, up(y, (7, 8)).shape) == ((1, 4, 4, 6), (1, 8, 8, 4), (1, 7, 8, 4))
    assert down.weight.shape == up.weight.shape == (3, 3, 2, 6)


def test_weights_start_within_pytorchs_bounds():
    for layer in (nn.Linear(100, 50), nn.Conv2d(4, 50, 5), nn.GRU(3, 100)):
        largest = max(np.abs(v.numpy()).max() for v in layer.variables())
        assert largest == pytest.approx(0.1, rel=0.01)


def test_layers_of_one_class_are_told_apart():
    class Dense(nn.Linear):
        pass

    model = nn.Sequential(Dense(2, 3), Dense(4, 1))
    names = [v.name for v in model.variables()]
    assert names == ["Dense_1.weight", "Dense_1.bias", "Dense_2.weight", "Dense_2.bias"]
    with pytest.raises(ValueError, match=r"Dense_2: the input has shape \(3,\)"):
        model(np.ones(2))
    assert nn.Embedding(1, 1).weight.name != nn.Embedding(1, 1).weight.name


@pytest.mark.parametrize(
    ("act", "kind", "message"),
    [
        (lambda: nn.Linear(0, 2), ValueError, "Linear: in_features is 0"),
        (lambda: nn.Linear(3, 2)(np.ones((3, 2))), ValueError, r"Linear.*\(3, 2\).*length 3"),
        (lambda: nn.Linear(1, 2)([1j]), TypeError, "complex128.*float32"),
        (lambda: nn.LayerNorm(1)(np.ones(3)), ValueError, "LayerNorm.*length 1"),
        (lambda: nn.Conv2d(3, 4, 3)(np.ones((1, 3, 8, 8))), ValueError, "channels come last"),
        (lambda: nn.Conv1d(3, 4, 3, groups=2), ValueError, "must divide in_channels"),
        (lambda: nn.Conv1d(3, 4, 3, padding="full"), ValueError, "Conv1d.*'full'"),
        (lambda: nn.GroupNorm(2, 4)(np.ones(4)), ValueError, "batch"),
        (lambda: nn.MultiHeadAttention(5, 2), ValueError, "must divide features"),
        (lambda: nn.MultiHeadAttention(4, 2)(np.ones((3, 4))), ValueError, "batch, length"),
        (lambda: nn.Dropout(2), ValueError, "rate is 2"),
        (lambda: nn.Sequential([nn.relu]), TypeError, r"Sequential\(\*layers\)"),
        (lambda: nn.Sequential(nn.Dropout), TypeError, "is the class Dropout"),
        (lambda: nn.Linear(3, 2, "relu"), TypeError, "bias is 'relu'.*activation"),
        (lambda: nn.LSTM(3, 4, 1), TypeError, "reverse is 1.*stack"),
        (lambda: nn.Embedding(5, 3, 0), TypeError, "positional"),
        (lambda: nn.GRU(1, 2)(np.ones((3, 1))), ValueError, "batch, time"),
        (lambda: nn.GRU(1, 2)(np.ones((3, 1, 1)), np.ones((4, 2))), ValueError, r"needs \(3, 2\)"),
        (lambda: nn.LSTM(1, 2)(np.ones((2, 1, 1)), np.ones((2, 2))), TypeError, r"\(h, c\)"),
    ],
)
def test_mistakes(act, kind, message):
    with pytest.raises(kind, match=message):
        act()
