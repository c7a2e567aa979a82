"""Recurrent networks with hand-written cells, which classify a sequence from their last state."""

import itertools

import numpy as np

from benchmarks.workloads.workload import Workload, layers, normal

CLASSES = 10


def labelled(xs):
    return xs, xs[-3:, :, :CLASSES].sum(0).argmax(-1)


class LSTM(Workload):
    length, inputs, hidden, batch = 32, 32, 64, 16

    def initial(self, rng):
        gates = layers(rng, self.inputs + self.hidden, 4 * self.hidden)
        return gates + layers(rng, self.hidden, CLASSES)

    def batches(self, rng):
        zeros = np.zeros((self.batch, self.hidden), np.float32)
        sequences = normal(rng, 64, self.length, self.batch, self.inputs)
        return itertools.cycle([(zeros, *labelled(xs)) for xs in sequences])

    def cell(self, lib, p, h, c, x):
        i, f, g, o = lib.split(lib.dense(lib.concatenate([x, h], 1), *p[:2]), 4, 1)
        c = lib.sigmoid(f) * c + lib.sigmoid(i) * lib.tanh(g)
        return lib.sigmoid(o) * lib.tanh(c), c

    def loss(self, lib, p, zeros, xs, labels):
        h = c = zeros
        for x in lib.unstack(xs):
            h, c = self.cell(lib, p, h, c, x)
        return lib.cross_entropy(lib.dense(h, *p[2:]), labels)

    def jitted_loss(self, lib, p, zeros, xs, labels):
        (h, _), _ = lib.scan(lambda s, x: (self.cell(lib, p, *s, x), None), (zeros, zeros), xs)
        return lib.cross_entropy(lib.dense(h, *p[2:]), labels)


class Sequences(Workload):
    """A gated recurrent unit. Each batch has its own length, from 8 to 56."""

    inputs, hidden, batch = 20, 48, 12

    def initial(self, rng):
        n = self.hidden
        return layers(rng, self.inputs, 3 * n) + layers(rng, n, 3 * n) + layers(rng, n, CLASSES)

    def batches(self, rng):
        zeros = np.zeros((self.batch, self.hidden), np.float32)
        while True:
            yield zeros, *labelled(normal(rng, rng.integers(8, 57), self.batch, self.inputs))

    def loss(self, lib, p, h, xs, labels):
        for x in lib.unstack(xs):
            x_reset, x_keep, x_new = lib.split(lib.dense(x, *p[0:2]), 3, 1)
            h_reset, h_keep, h_new = lib.split(lib.dense(h, *p[2:4]), 3, 1)
            new = lib.tanh(x_new + lib.sigmoid(x_reset + h_reset) * h_new)
            h = new + lib.sigmoid(x_keep + h_keep) * (h - new)
        return lib.cross_entropy(lib.dense(h, *p[4:]), labels)
