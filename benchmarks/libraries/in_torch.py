"""The workloads' functions in PyTorch."""

import torch
from torch.nn import functional

sin, tanh, exp, log1p = torch.sin, torch.tanh, torch.exp, torch.log1p
sum, mean, max, logsumexp = torch.sum, torch.mean, torch.max, torch.logsumexp
relu, sigmoid, cross_entropy = torch.relu_, torch.sigmoid, functional.cross_entropy
concatenate, split, unstack, vecmat = torch.cat, torch.chunk, torch.unbind, torch.matmul


def dense(x, w, b):
    return torch.addmm(b, x, w)


def binary_cross_entropy(logits, labels):
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")


def conv(x, w):
    # The images stay channels-last in memory, which is PyTorch's fastest layout.
    y = functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), padding=len(w) // 2)
    return y.permute(0, 2, 3, 1)


def batch_norm(x, scale, bias):
    y = functional.batch_norm(x.permute(0, 3, 1, 2), None, None, scale, bias, training=True)
    return y.permute(0, 2, 3, 1)


def gather(x, rows):
    return x.index_select(0, rows)


def embedding(table, rows):
    return functional.embedding(rows, table, sparse=True)


def row(x, index):
    return x[index]


def add_rows(x, rows, values):
    return x.index_add(0, rows, values)


def gradient(f, x):
    if torch.compiler.is_compiling():  # which cannot follow `create_graph`
        return torch.func.grad(f, has_aux=True)(x)
    y, aux = f(x.requires_grad_())
    return torch.autograd.grad(y, x, create_graph=True)[0], aux
