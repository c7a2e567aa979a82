"""The workloads' functions in TensorFlow."""

import tensorflow as tf

sin, tanh, exp, log1p = tf.sin, tf.tanh, tf.exp, tf.math.log1p
sum, mean, max, logsumexp = tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_logsumexp
relu, sigmoid, gather, embedding = tf.nn.relu, tf.sigmoid, tf.gather, tf.gather
concatenate, split, unstack = tf.concat, tf.split, tf.unstack


def vecmat(x, w):
    return tf.linalg.matvec(w, x, transpose_a=True)


def dense(x, w, b):
    return tf.nn.bias_add(x @ w, b)


def cross_entropy(logits, labels):
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def binary_cross_entropy(logits, labels):
    return tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)


def conv(x, w):
    return tf.nn.conv2d(x, w, 1, "SAME")


def batch_norm(x, scale, bias):
    return tf.compat.v1.nn.fused_batch_norm(x, scale, bias, epsilon=1e-5)[0]


def row(x, index):
    return x[index]


def add_rows(x, rows, values):
    return x + tf.math.unsorted_segment_sum(values, rows, x.shape[0])


def gradient(f, x):
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(x)
        y, aux = f(x)
    return tape.gradient(y, x), aux
