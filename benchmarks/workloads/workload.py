"""What workloads share: a loss that is written once gives a step in every library."""

import itertools
from functools import partial

import numpy as np

from benchmarks.workloads.steps import gradtape_step, jax_step, tensorflow_step, torch_step


class Workload:
    """A subclass gives `initial(rng)`, `batches(rng)` and `loss(lib, parameters, *batch)`.

    `lib` is a module of `benchmarks.libraries`.
    """

    optimizer, lr = "Adam", 1e-3
    steps = 3000
    """The most steps that are worth timing."""

    def jitted_loss(self, lib, p, *batch):
        """The loss for `jax.jit`, where a fixed loop is better written with `lax.scan`."""
        return self.loss(lib, p, *batch)

    def gradtape(self, weights):
        from benchmarks.libraries import in_gradtape

        return gradtape_step(partial(self.loss, in_gradtape), weights, self.optimizer, self.lr)

    def torch(self, weights, **options):
        from benchmarks.libraries import in_torch

        def loss(p, *batch):
            return self.loss(in_torch, p, *batch)

        return torch_step(loss, weights, self.optimizer, self.lr, takes_tensors=True, **options)

    def tensorflow(self, weights):
        from benchmarks.libraries import in_tensorflow

        return tensorflow_step(partial(self.loss, in_tensorflow), weights, self.optimizer, self.lr)

    def jax_jit(self, weights):
        from benchmarks.libraries import in_jax

        loss, jitted = partial(self.loss, in_jax), partial(self.jitted_loss, in_jax)
        return jax_step(loss, weights, self.optimizer, self.lr, jitted_loss_of=jitted)


def normal(rng, *shape, scale=1.0):
    return rng.standard_normal(shape, np.float32) * np.float32(scale)


def layers(rng, *sizes):
    """Return the weight and the bias of each dense layer between `sizes`, in one list."""
    weights = []
    for fan_in, fan_out in itertools.pairwise(sizes):
        weights += [normal(rng, fan_in, fan_out, scale=fan_in**-0.5), np.zeros(fan_out, np.float32)]
    return weights


def perceptron(lib, p, x, activation):
    for w, b in zip(p[:-2:2], p[1::2]):
        x = activation(lib.dense(x, w, b))
    return lib.dense(x, p[-2], p[-1])
