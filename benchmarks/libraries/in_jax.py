"""The workloads' functions in JAX."""

import jax
import jax.numpy as jnp

sin, tanh, exp, log1p = jnp.sin, jnp.tanh, jnp.exp, jnp.log1p
sum, mean, max, logsumexp = jnp.sum, jnp.mean, jnp.max, jax.nn.logsumexp
relu, sigmoid, scan = jax.nn.relu, jax.nn.sigmoid, jax.lax.scan
concatenate, split, unstack, vecmat = jnp.concatenate, jnp.split, jnp.unstack, jnp.matmul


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


def add_rows(x, rows, values):
    return x.at[rows].add(values)


def gradient(f, x):
    return jax.grad(f, has_aux=True)(x)
