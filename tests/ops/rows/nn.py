import numpy as np
from scipy import ndimage, special

import gradtape as gt
from tests.ops.table import Row, call

nn = gt.nn


def softplus(x):
    return np.logaddexp(x, 0)


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def gelu_by_tanh(x):
    return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


ACTIVATIONS = {
    nn.relu: lambda x: np.maximum(x, 0),
    nn.relu6: lambda x: np.clip(x, 0, 6),
    nn.hard_tanh: lambda x: np.clip(x, -1, 1),
    nn.hard_sigmoid: lambda x: np.clip(x / 6 + 0.5, 0, 1),
    nn.hard_swish: lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    nn.sigmoid: special.expit,
    nn.softplus: softplus,
    nn.log_sigmoid: special.log_expit,
    nn.selu: lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    nn.silu: lambda x: x * special.expit(x),
    nn.gelu: lambda x: x * special.ndtr(x),
    nn.mish: lambda x: x * np.tanh(softplus(x)),
}


def along_an_axis(d):
    return call(x := d.array(min_dims=1), axis=d.axis(x))


def glu(x, axis):
    values, gates = np.split(x, 2, axis)
    return values * special.expit(gates)


def bias_arguments(d):
    x, data_format = d.array(min_dims=2), d.choice("NHWC", "NCHW")
    return call(x, d.array((x.shape[1 if data_format == "NCHW" else -1],)), data_format)


def bias_add(x, bias, data_format):
    return x + bias if data_format == "NHWC" else (x.swapaxes(1, -1) + bias).swapaxes(1, -1)


def indices(d, shape, count):
    return d.array(shape, 0, count - 1, np.int64)


def with_classes(d):
    return call(x := d.array(min_dims=1), indices(d, x.shape[:-1], x.shape[-1]))


def with_weights(d):
    return call(x := d.array(min_dims=1), d.array(x.shape, 0, 1))


def sparse_cross_entropy(logits, labels):
    return -np.take_along_axis(special.log_softmax(logits, -1), labels[..., None], -1)[..., 0]


def top_k(x, k, axis):
    order = np.argsort(-x, axis, kind="stable").take(range(k), axis)
    return np.take_along_axis(x, order, axis), order


def standardized(x, axis, eps):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + eps)


def with_channels(count, **options):
    def arguments(d):
        x = d.array(min_dims=2, min_side=2)
        return call(x, *[d.array(x.shape[-1:], 0.5, 2) for _ in range(count)], eps=0.1, **options)

    return arguments


def seeded_dropout(x):
    gt.random.seed(1)
    return nn.dropout(x, 0.25)


def dropout(x):
    gt.random.seed(1)
    return x * gt.random.bernoulli(x.shape, 0.75).numpy() / 0.75


def attention_arguments(d):
    heads, groups = d.choice((4, 2), (2, 2), (3, 1))
    mask = d.choice(d.array((2, 1, 3, 4), dtype=bool), d.array((heads, 3, 4)), None)
    q, k, v = d.array((2, 3, heads, 5)), d.array((2, 4, groups, 5)), d.array((2, 4, groups, 2))
    return call(q, k, v, mask, causal=d.choice(True, False))


def attention(q, k, v, mask, causal):
    k, v = (np.repeat(x, q.shape[2] // x.shape[2], 2) for x in (k, v))
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5)
    if mask is not None:
        weights *= mask if mask.dtype == bool else np.exp(mask)
    weights = np.tril(weights) if causal else weights
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1e-30)
    return np.einsum("bhqk,bkhd->bqhd", weights, v)


def resize(x, size, method):
    zoom = (1, size[0] / x.shape[1], size[1] / x.shape[2], 1)
    return ndimage.zoom(x, zoom, order=int(method == "bilinear"), mode="nearest", grid_mode=True)


def resize_arguments(d):
    size = d.choice((8, 3), (1, 23), (3, 7))
    return call(d.array((2, 3, 5, 2)), size, d.choice("bilinear", "nearest"))


def sides(padding, lengths, spans, strides):
    if padding != "SAME":
        return [(0, 0)] * len(lengths) if padding == "VALID" else padding
    totals = [max((-(-n // s) - 1) * s + k - n, 0) for n, k, s in zip(lengths, spans, strides)]
    return [(total // 2, total - total // 2) for total in totals]


def windows(x, size, strides, padding, dilations=None, fill=0):
    """Return an array of (batch, *stops, channels, *size)."""
    dilations = dilations or [1] * len(size)
    spans = [(k - 1) * gap + 1 for k, gap in zip(size, dilations)]
    padding = [(0, 0), *sides(padding, x.shape[1:-1], spans, strides), (0, 0)]
    x = np.pad(x, padding, constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(x, spans, tuple(range(1, x.ndim - 1)))
    return view[tuple(slice(None, None, step) for step in (1, *strides, 1, *dilations))]


def conv(x, w, strides, padding, dilations, groups):
    view = windows(x, w.shape[:-2], strides, padding, dilations)
    rank = x.ndim - 2
    axes = [*range(-rank, 0), -rank - 1], range(rank + 1)
    pairs = zip(np.split(view, groups, -rank - 1), np.split(w, groups, -1))
    return np.concatenate([np.tensordot(part, filters, axes) for part, filters in pairs], -1)


def conv_transpose(y, w, output_size, **options):
    """Build the convolution's matrix from its action on every basis image."""
    shape = (*output_size, w.shape[-2] * options["groups"])
    basis = np.eye(np.prod(shape), dtype=y.dtype).reshape(-1, *shape)
    matrix = conv(basis, w, **options).reshape(len(basis), -1)
    return (y.reshape(len(y), -1) @ matrix.T).reshape(len(y), *shape)


def conv_arguments(d, rank):
    groups, per_group, filters = d.choice((2, 4, 4), (1, 1, 4), (3, 1, 1), (1, 5, 2), (2, 2, 2))
    x = d.array((2, *(7, 6)[:rank], groups * per_group))
    w = d.array((*(3, 2)[:rank], per_group, groups * filters))
    return call(
        x,
        w,
        strides=d.choice((2, 3), (1, 1), (3, 1))[:rank],
        padding=d.choice("SAME", "VALID", [(4, 0), (1, 2)][:rank]),
        dilations=d.choice((2, 1), (1, 1), (1, 3))[:rank],
        groups=groups,
    )


def transpose_arguments(d, rank):
    (x, w), options = conv_arguments(d, rank)
    return call(d.array(conv(x, w, **options).shape), w, output_size=x.shape[1:-1], **options)


def pool(reduce):
    def reference(x, size, strides, padding):
        return reduce(windows(x, size, strides, padding, fill=np.nan), tuple(range(-len(size), 0)))

    return reference


def pool_arguments(d, rank):
    size, strides = d.choice(((3, 2), (2, 1)), ((2, 3), (2, 3)), ((17, 3), (4, 2)))
    x = d.array((2, *(18, 6)[:rank], 2))
    return call(x, size[:rank], strides[:rank], d.choice("SAME", "VALID"))


def of_ranks(functions, reference, arguments, kinds):
    return [
        Row(function, reference, lambda d, rank=rank: arguments(d, rank), kinds)
        for rank, function in enumerate(functions, 1)
    ]


ROWS = [
    Row(
        lambda x: [f(x) for f in ACTIVATIONS] + [nn.gelu(x, approximate=True)],
        lambda x: [f(x) for f in ACTIVATIONS.values()] + [gelu_by_tanh(x)],
        lambda d: call(d.array(low=-8, high=8)),
        "f",
        "activations",
        tuple(ACTIVATIONS),
    ),
    Row(
        nn.leaky_relu,
        lambda x, a: np.where(x > 0, x, a * x),
        lambda d: call(*d.broadcastable(2)),
        "f",
    ),
    Row(nn.elu, elu, lambda d: call(*d.broadcastable(2)), "f"),
    Row(nn.glu, glu, lambda d: call(x := d.array((4, 2)), d.axis(x)), "f"),
    Row(nn.bias_add, bias_add, bias_arguments),
    Row(nn.embedding, lambda t, i: t[i], lambda d: call(d.array((3, 2)), indices(d, d.shape(), 3))),
    Row(nn.one_hot, lambda i, n: np.eye(n, dtype="f")[i], lambda d: call(d.array(low=0), 4), "i"),
    Row(nn.top_k, top_k, lambda d: call(x := d.array(min_dims=1, min_side=2), 2, d.axis(x)), "fi"),
    Row(nn.softmax, special.softmax, along_an_axis, "f"),
    Row(nn.log_softmax, special.log_softmax, along_an_axis, "f"),
    Row(nn.sparse_softmax_cross_entropy, sparse_cross_entropy, with_classes, "f"),
    Row(
        nn.softmax_cross_entropy,
        lambda x, p: -(p * special.log_softmax(x, -1)).sum(-1),
        with_weights,
        "f",
    ),
    Row(nn.sigmoid_cross_entropy, lambda x, p: softplus(x) - x * p, with_weights, "f"),
    Row(
        nn.layer_norm, lambda x, s, b, eps: standardized(x, -1, eps) * s + b, with_channels(2), "f"
    ),
    Row(
        nn.rms_norm,
        lambda x, s, eps: x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * s,
        with_channels(1),
        "f",
    ),
    Row(
        nn.batch_norm,
        lambda x, s, b, eps: standardized(x, tuple(range(x.ndim - 1)), eps) * s + b,
        with_channels(2),
        "f",
    ),
    Row(seeded_dropout, dropout, lambda d: call(d.array()), "f", "dropout", (nn.dropout,)),
    Row(nn.attention, attention, attention_arguments, "f"),
    Row(nn.resize, resize, resize_arguments, "f", "nn.resize"),
    *of_ranks([nn.conv1d, nn.conv2d], conv, conv_arguments, "fc"),
    *of_ranks([nn.conv1d_transpose, nn.conv2d_transpose], conv_transpose, transpose_arguments, "f"),
    *of_ranks([nn.max_pool1d, nn.max_pool2d], pool(np.nanmax), pool_arguments, "f"),
    Row(
        gt.grad(lambda x: gt.sum(nn.max_pool1d(x, 3) ** 2)),
        lambda x: 2 * x * (x == x.max(1, keepdims=True)),
        lambda d: call(d.array((2, 3, 2))),
        "f",
        "max_pool_gradient",
    ),
    *of_ranks([nn.avg_pool1d, nn.avg_pool2d], pool(np.nanmean), pool_arguments, "f"),
]
