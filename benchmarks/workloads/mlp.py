"""A multilayer perceptron with ReLUs, trained with Adam on cross-entropy."""

import itertools
from dataclasses import dataclass

import numpy as np

from benchmarks.workloads.steps import gradtape_step, jax_step, torch_step


@dataclass
class MLP:
    sizes: list[int]
    batch: int
    steps: int

    def initial(self, rng):
        weights = []
        for fan_in, fan_out in itertools.pairwise(self.sizes):
            weights += [rng.normal(0, fan_in**-0.5, (fan_in, fan_out)), np.zeros(fan_out)]
        return [w.astype(np.float32) for w in weights]

    def batches(self, rng):
        teacher = rng.normal(size=(self.sizes[0], self.sizes[-1]))
        inputs = rng.normal(size=(64, self.batch, self.sizes[0])).astype(np.float32)
        return itertools.cycle([(x, (x @ teacher).argmax(-1)) for x in inputs])

    def gradtape(self, weights):
        import gradtape as gt

        def loss(p, x, labels):
            for w, b in zip(p[:-2:2], p[1::2]):
                x = gt.nn.relu(x @ w + b)
            return gt.mean(gt.nn.sparse_softmax_cross_entropy(x @ p[-2] + p[-1], labels))

        return gradtape_step(loss, weights, "Adam", 1e-3)

    def torch(self, weights):
        import torch

        def loss(p, x, labels):
            x = torch.from_numpy(x)
            for w, b in zip(p[:-2:2], p[1::2]):
                x = torch.addmm(b, x, w).relu_()
            logits = torch.addmm(p[-1], x, p[-2])
            return torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels))

        return torch_step(loss, weights, "Adam", 1e-3)

    def jax_jit(self, weights):
        import jax

        def loss(p, x, labels):
            for w, b in zip(p[:-2:2], p[1::2]):
                x = jax.nn.relu(x @ w + b)
            log_probabilities = jax.nn.log_softmax(x @ p[-2] + p[-1])
            return -(log_probabilities * jax.nn.one_hot(labels, self.sizes[-1])).sum(-1).mean()

        return jax_step(loss, weights, "Adam", 1e-3)
