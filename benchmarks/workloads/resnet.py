"""A residual network with batch normalisation, on 16 x 16 colour images."""

import itertools

import numpy as np

from benchmarks.workloads.workload import Workload, layers, normal


class ResNet(Workload):
    blocks, channels, size, batch = 3, 24, 16, 16
    optimizer, lr = "SGD", 0.05

    def initial(self, rng):
        n, weights = self.channels, []
        for inputs in [3] + [n] * 2 * self.blocks:
            filters = normal(rng, 3, 3, inputs, n, scale=(9 * inputs) ** -0.5)
            weights += [filters, np.ones(n, np.float32), np.zeros(n, np.float32)]
        return weights + layers(rng, n, 10)

    def batches(self, rng):
        tints = normal(rng, 10, 1, 1, 3, scale=0.3)
        labels = rng.integers(0, 10, (32, self.batch))
        images = tints[labels] + normal(rng, *labels.shape, self.size, self.size, 3)
        return itertools.cycle(zip(images, labels))

    def loss(self, lib, p, x, labels):
        def layer(index, x):
            filters, scale, bias = p[3 * index : 3 * index + 3]
            return lib.batch_norm(lib.conv(x, filters), scale, bias)

        x = lib.relu(layer(0, x))
        for index in range(1, 2 * self.blocks, 2):
            x = lib.relu(x + layer(index + 1, lib.relu(layer(index, x))))
        return lib.cross_entropy(lib.dense(lib.mean(x, (1, 2)), *p[-2:]), labels)
