"""A physics-informed network for Burgers' equation. Its loss holds second derivatives."""

import itertools

import numpy as np

from benchmarks.workloads.workload import Workload, layers, perceptron

VISCOSITY = 0.05


class PINN(Workload):
    interior, boundary = 900, 100

    def initial(self, rng):
        return layers(rng, 2, 40, 40, 40, 1)

    def batches(self, rng):
        """A point is (t, x). At t = 0, the solution is a sine wave."""
        points = rng.uniform((0, -1), (1, 1), (32, self.interior, 2)).astype(np.float32)
        starts = rng.uniform((0, -1), (0, 1), (32, self.boundary, 2)).astype(np.float32)
        return itertools.cycle(zip(points, starts, -np.sin(np.pi * starts[..., 1:])))

    def loss(self, lib, p, points, starts, initial):
        # Points are independent, so the gradient of a sum over them holds each one's derivatives.
        def values(points):
            u = perceptron(lib, p, points, lib.tanh)
            return lib.sum(u), u[:, 0]

        def slopes(points):
            first, u = lib.gradient(values, points)
            u_t, u_x = first[:, 0], first[:, 1]
            return lib.sum(u_x), (u, u_t, u_x)

        second, (u, u_t, u_x) = lib.gradient(slopes, points)
        residual = u_t + u * u_x - VISCOSITY * second[:, 1]
        misfit = perceptron(lib, p, starts, lib.tanh) - initial
        return lib.mean(residual**2) + lib.mean(misfit**2)
