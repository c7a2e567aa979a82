"""A variational autoencoder. Its noise comes with the batch, so every library gets the same."""

import itertools

import numpy as np

from benchmarks.workloads.workload import Workload, layers, normal, perceptron


class VAE(Workload):
    pixels, hidden, latent, batch = 576, 200, 20, 100

    def initial(self, rng):
        encoder = layers(rng, self.pixels, self.hidden, 2 * self.latent)
        return encoder + layers(rng, self.latent, self.hidden, self.pixels)

    def batches(self, rng):
        shades = normal(rng, 32, self.batch, 8) @ normal(rng, 8, self.pixels)
        images = (shades > 1).astype(np.float32)
        return itertools.cycle(zip(images, normal(rng, 32, self.batch, self.latent)))

    def loss(self, lib, p, x, noise):
        mean, log_variance = lib.split(perceptron(lib, p[:4], x, lib.relu), 2, 1)
        logits = perceptron(lib, p[4:], mean + lib.exp(0.5 * log_variance) * noise, lib.relu)
        divergence = 0.5 * lib.sum(mean**2 + lib.exp(log_variance) - log_variance - 1)
        return (lib.sum(lib.binary_cross_entropy(logits, x)) + divergence) / self.batch
