"""The workloads' functions in JAX."""

import jax
import jax.numpy as jnp
import numpy as np

sin, tanh, exp, log1p = jnp.sin, jnp.tanh, jnp.exp, jnp.log1p
sum, mean, max, logsumexp = jnp.sum, jnp.mean, jnp.max, jax.nn.logsumexp
relu, sigmoid, scan = jax.nn.relu, jax.nn.sigmoid, jax.lax.scan
concatenate, split, vecmat = jnp.concatenate, jnp.split, jnp.matmul


def unstack(batch):
    return list(np.asarray(batch))  # Un-jitted, `jnp.unstack` would compile for each new length.


def dense(x, w, b):
    return x @ w + b


def cross_entropy(logits, labels):
    return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, logits.shape[-1])).sum(-1).mean()


def binary_cross_entropy(logits, labels):
    return jax.nn.softplus(logits) - logits * labels


def conv(x, w):
    layouts = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layouts)


def batch_norm(x, scale, bias):
    return jax.nn.standardize(x, (0, 1, 2), epsilon=1e-5) * scale + bias


def gather(x, rows):
    return x[rows]


def row(x, index):
    # Un-jitted, `x[index]` would compile for each new index.
    return jax.lax.dynamic_index_in_dim(x, index, keepdims=False)


def add_rows(x, rows, values):
    return x.at[rows].add(values)


def gradient(f, x):
    return jax.grad(f, has_aux=True)(x)
