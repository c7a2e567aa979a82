"""TensorFlow's forms of the two workloads that are written in each library's own layers."""

import numpy as np

from benchmarks.workloads import cnn, transformer
from benchmarks.workloads.steps import tensorflow_step


class CNN(cnn.CNN):
    def tensorflow(self, weights):
        import tensorflow as tf

        from benchmarks.libraries import in_tensorflow as lib

        def loss(p, x, labels):
            for w, b in (p[0:2], p[2:4]):
                x = tf.nn.max_pool2d(lib.relu(tf.nn.bias_add(lib.conv(x, w), b)), 2, 2, "VALID")
            return lib.cross_entropy(lib.dense(tf.reshape(x, (self.batch, -1)), *p[4:]), labels)

        return tensorflow_step(loss, weights, "Adam", 1e-3)


class Transformer(transformer.Transformer):
    def tensorflow(self, weights):
        import tensorflow as tf

        from benchmarks.libraries import in_tensorflow as lib

        tf.experimental.numpy.experimental_enable_numpy_behavior()  # for the `reshape` method
        future = tf.constant(np.triu(np.full((self.length,) * 2, -1e9, np.float32), 1))

        def dense(x, w, b):
            y = tf.matmul(tf.reshape(x, (-1, w.shape[0])), w)
            return tf.reshape(tf.nn.bias_add(y, b), (*x.shape[:2], -1))

        def norm(x, scale, bias):
            return tf.nn.batch_normalization(
                x, *tf.nn.moments(x, 2, keepdims=True), bias, scale, 1e-5
            )

        def attend(qkv):
            q, k, v = tf.unstack(tf.transpose(qkv, (2, 0, 3, 1, 4)))
            scores = tf.matmul(q * q.shape[-1] ** -0.5, k, transpose_b=True)
            return tf.transpose(tf.matmul(tf.nn.softmax(scores + future), v), (0, 2, 1, 3))

        def loss(p, tokens, labels):
            logits = self.logits(p, tf.gather(p[0], tokens), dense, norm, tf.nn.gelu, attend)
            return lib.cross_entropy(logits, labels)

        return tensorflow_step(loss, weights, "Adam", 1e-3)
