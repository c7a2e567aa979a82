"""Statistical models: few parameters, and elementwise work over much data."""

import itertools

import numpy as np

from benchmarks.workloads.workload import Workload, normal


def curve(lib, height, centre, width, step, slope, x):
    return height * lib.exp(-(((x - centre) / width) ** 2)) + step * lib.tanh(slope * x)


class CurveFit(Workload):
    """A Gaussian bump plus a tanh, fitted to a million points with a robust loss."""

    points = 1_000_000
    optimizer, lr = "SGD", 0.1

    def initial(self, rng):
        return [np.array(x, np.float32) for x in (1.0, 0.0, 1.0, 1.0, 1.0)]

    def batches(self, rng):
        x = rng.uniform(-3, 3, self.points).astype(np.float32)
        y = curve(np, 2.0, 0.5, 0.7, 0.6, 1.5, x) + normal(rng, self.points, scale=0.1)
        return itertools.repeat((x, y))

    def loss(self, lib, p, x, y):
        return lib.mean(lib.log1p((curve(lib, *p, x) - y) ** 2))


class Mixture(Workload):
    """The negative log-likelihood of a mixture of diagonal Gaussians, less its constant."""

    points, components, dimensions = 5000, 25, 16
    lr = 0.01

    def initial(self, rng):
        means = normal(rng, self.components, self.dimensions)
        return [means, np.zeros_like(means), np.zeros(self.components, np.float32)]

    def batches(self, rng):
        centres = normal(rng, self.components, self.dimensions, scale=2)
        x = rng.choice(centres, self.points) + normal(rng, self.points, self.dimensions)
        return itertools.repeat((x,))

    def loss(self, lib, p, x):
        means, log_scales, logits = p
        z = (x[:, None, :] - means) * lib.exp(-log_scales)
        log_weights = logits - lib.logsumexp(logits, 0) - lib.sum(log_scales, 1)
        return -lib.mean(lib.logsumexp(log_weights - 0.5 * lib.sum(z**2, 2), 1))
