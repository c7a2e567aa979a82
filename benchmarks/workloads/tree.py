"""A recursive network over a new random tree at every step: never the same program twice."""

import numpy as np

from benchmarks.workloads.steps import gradtape_step, torch_step

WIDTH = 32
WORDS = 100


def random_tree(rng, leaves):
    if leaves == 1:
        return int(rng.integers(WORDS))
    left = int(rng.integers(1, leaves))
    return random_tree(rng, left), random_tree(rng, leaves - left)


def tree_loss(library, p, tree, target):
    table, w, b, readout = p

    def encode(node):
        if isinstance(node, int):
            return table[node]
        return library.tanh(library.concatenate([encode(node[0]), encode(node[1])]) @ w + b)

    return (encode(tree) @ readout - target) ** 2


class Tree:
    steps = 600

    def initial(self, rng):
        shapes = [(WORDS, WIDTH), (2 * WIDTH, WIDTH), (WIDTH,), (WIDTH,)]
        return [rng.normal(0, 0.12, shape).astype(np.float32) for shape in shapes]

    def batches(self, rng):
        while True:
            yield random_tree(rng, int(rng.integers(20, 41))), float(rng.normal())

    def gradtape(self, weights):
        import gradtape as gt

        return gradtape_step(lambda p, *batch: tree_loss(gt, p, *batch), weights, "SGD", 0.01)

    def torch(self, weights):
        import torch

        return torch_step(lambda p, *batch: tree_loss(torch, p, *batch), weights, "SGD", 0.01)
