"""A multilayer perceptron with ReLUs, trained with Adam on cross-entropy."""

import itertools
from dataclasses import dataclass

from benchmarks.workloads.workload import Workload, layers, normal, perceptron


@dataclass(frozen=True)
class MLP(Workload):
    sizes: tuple[int, ...]
    batch: int

    def initial(self, rng):
        return layers(rng, *self.sizes)

    def batches(self, rng):
        teacher = normal(rng, self.sizes[0], self.sizes[-1])
        inputs = normal(rng, 64, self.batch, self.sizes[0])
        return itertools.cycle([(x, (x @ teacher).argmax(-1)) for x in inputs])

    def loss(self, lib, p, x, labels):
        return lib.cross_entropy(perceptron(lib, p, x, lib.relu), labels)
