"""The workloads' functions, as an ordinary user of gradtape writes them."""

import gradtape as gt

sin, tanh, exp, log1p, sum, mean, max = gt.sin, gt.tanh, gt.exp, gt.log1p, gt.sum, gt.mean, gt.max
relu, sigmoid, logsumexp = gt.nn.relu, gt.nn.sigmoid, gt.special.logsumexp
concatenate, split, unstack, vecmat = gt.concatenate, gt.split, list, gt.matmul
conv, batch_norm = gt.nn.conv2d, gt.nn.batch_norm
binary_cross_entropy = gt.nn.sigmoid_cross_entropy


def dense(x, w, b):
    return x @ w + b


def cross_entropy(logits, labels):
    return gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels))


def gather(x, rows):
    return x[rows]


embedding = row = gather


def add_rows(x, rows, values):
    return x.at[rows].add(values)


def gradient(f, x):
    return gt.grad(f, has_aux=True)(x)
