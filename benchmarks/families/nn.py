"""Network ops. PyTorch gets images that are channels-last in memory, its fastest layout."""

import torch
from torch.nn import functional

import gradtape as gt
from benchmarks.families import Case, normal


def nchw(x):
    return x.permute(0, 3, 1, 2)


def convolution(name, channels, filters, size=3, stride=1, groups=1):
    def inputs(batch, side):
        return normal((batch, side, side, channels), (size, size, channels // groups, filters))

    return Case(
        name,
        lambda x, w: gt.nn.conv2d(x, w, stride, size // 2, groups=groups),
        lambda x, w: functional.conv2d(
            nchw(x), w.permute(3, 2, 0, 1), None, stride, size // 2, groups=groups
        ),
        inputs(2, 8),
        inputs(16, 32),
    )


def of_images(name, ours, theirs):
    return Case(
        name, ours, lambda x: theirs(nchw(x)), normal((2, 8, 8, 8)), normal((16, 32, 32, 32))
    )


def of_rows(name, ours, theirs):
    return Case(name, ours, theirs, normal((8, 32)), normal((1024, 512)))


def with_labels(rows, classes):
    return lambda rng: [*normal((rows, classes))(rng), rng.integers(0, classes, rows)]


def causal_attention(*qkv):
    heads_first = [x.transpose(1, 2) for x in qkv]
    return functional.scaled_dot_product_attention(*heads_first, is_causal=True)


CASES = [
    convolution("conv2d", 32, 32),
    convolution("conv2d, RGB", 3, 32),
    convolution("conv2d, RGB, 7x7, stride 2", 3, 32, size=7, stride=2),
    convolution("conv2d, 1x1", 64, 64, size=1),
    convolution("conv2d, stride 2", 32, 64, stride=2),
    convolution("conv2d, 4 groups", 32, 32, groups=4),
    convolution("conv2d, depthwise", 64, 64, groups=64),
    of_images(
        "max_pool2d", lambda x: gt.nn.max_pool2d(x, 2), lambda x: functional.max_pool2d(x, 2)
    ),
    of_images(
        "max_pool2d, overlapping",
        lambda x: gt.nn.max_pool2d(x, 3, 2, 1),
        lambda x: functional.max_pool2d(x, 3, 2, 1),
    ),
    of_images(
        "avg_pool2d", lambda x: gt.nn.avg_pool2d(x, 2), lambda x: functional.avg_pool2d(x, 2)
    ),
    of_images(
        "avg_pool2d, global",
        lambda x: gt.nn.avg_pool2d(x, x.shape[1]),
        lambda x: functional.avg_pool2d(x, x.shape[2]),
    ),
    of_images(
        "resize",
        lambda x: gt.nn.resize(x, 2 * x.shape[1]),
        lambda x: functional.interpolate(x, scale_factor=2, mode="bilinear"),
    ),
    of_images(
        "batch_norm",
        gt.nn.batch_norm,
        lambda x: functional.batch_norm(x, None, None, training=True),
    ),
    of_rows("layer_norm", gt.nn.layer_norm, lambda x: functional.layer_norm(x, x.shape[1:])),
    of_rows("gelu", gt.nn.gelu, functional.gelu),
    of_rows("silu", gt.nn.silu, functional.silu),
    of_rows("softmax", gt.nn.softmax, lambda x: x.softmax(-1)),
    of_rows("log_softmax", gt.nn.log_softmax, lambda x: x.log_softmax(-1)),
    of_rows("top_k", lambda x: gt.nn.top_k(x, 5).values, lambda x: torch.topk(x, 5).values),
    Case(
        "dropout",
        lambda x: gt.nn.dropout(x, 0.001),  # so rare that the two libraries' losses agree
        lambda x: functional.dropout(x, 0.001),
        normal((32, 64)),
        normal((1024, 512)),
    ),
    Case(
        "sparse_softmax_cross_entropy",
        gt.nn.sparse_softmax_cross_entropy,
        lambda x, labels: functional.cross_entropy(x, labels, reduction="none"),
        with_labels(32, 10),
        with_labels(1024, 512),
    ),
    Case(
        "attention",
        lambda q, k, v: gt.nn.attention(q, k, v, causal=True),
        causal_attention,
        normal(*[(2, 8, 2, 8)] * 3),
        normal(*[(4, 256, 4, 32)] * 3),
    ),
]
