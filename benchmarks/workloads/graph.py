"""A graph network that classifies nodes: messages are gathered along edges and scattered back."""

import itertools

from benchmarks.workloads.workload import Workload, layers, normal


class Graph(Workload):
    nodes, edges, features, width, classes, rounds = 1500, 9000, 24, 40, 7, 3

    def initial(self, rng):
        n = self.width
        weights = layers(rng, self.features, n)
        for _ in range(self.rounds):
            weights += layers(rng, n, n, n, n)
        return weights + layers(rng, n, self.classes)

    def batches(self, rng):
        graphs = []
        for x in normal(rng, 16, self.nodes, self.features):
            senders, receivers = rng.integers(0, self.nodes, (2, self.edges))
            graphs.append((x, senders, receivers, x[:, : self.classes].argmax(1)))
        return itertools.cycle(graphs)

    def loss(self, lib, p, x, senders, receivers, labels):
        pairs = zip(p[::2], p[1::2])
        h = lib.dense(x, *next(pairs))
        for _ in range(self.rounds):
            sent = lib.gather(lib.dense(h, *next(pairs)), senders)
            messages = lib.relu(sent + lib.gather(lib.dense(h, *next(pairs)), receivers))
            h = lib.tanh(lib.dense(lib.add_rows(h, receivers, 0.2 * messages), *next(pairs)))
        return lib.cross_entropy(lib.dense(h, *next(pairs)), labels)
