"""A layer that iterates to a fixed point, and reads its residual each time to see if it is done."""

import itertools

from benchmarks.workloads.workload import Workload, layers, normal

TOLERANCE = 1e-4
MOST_ITERATIONS = 50


class Solver(Workload):
    inputs, width, batch = 30, 72, 24
    optimizer, lr = "SGD", 0.01

    def initial(self, rng):
        feedback = normal(rng, self.width, self.width, scale=0.7 * self.width**-0.5)
        return [feedback, *layers(rng, self.inputs, self.width, 10)]

    def batches(self, rng):
        # Larger inputs saturate the tanh, and converge in fewer iterations.
        inputs = [normal(rng, self.batch, self.inputs, scale=s) for s in rng.uniform(0.3, 3, 64)]
        return itertools.cycle([(x, x[:, :10].argmax(1)) for x in inputs])

    def loss(self, lib, p, x, labels):
        drive = lib.dense(x, *p[1:3])
        z = lib.tanh(drive)
        for _ in range(MOST_ITERATIONS):
            previous, z = z, lib.tanh(z @ p[0] + drive)
            if lib.max(abs(z - previous)) < TOLERANCE:
                break
        return lib.cross_entropy(lib.dense(z, *p[3:]), labels)
