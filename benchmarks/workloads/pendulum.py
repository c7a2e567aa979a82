"""Fit a pendulum's gravity and damping through 100 Euler steps on scalars: 800 tiny ops."""

import itertools

import numpy as np

from benchmarks.workloads.steps import gradtape_step, jax_step, torch_step

DT = 0.01


def euler(sin, gravity, damping, angle, speed):
    speed = speed - DT * (gravity * sin(angle) + damping * speed)
    return angle + DT * speed, speed


def unrolled_loss(library, p, angle, speed, target):
    for _ in range(100):
        angle, speed = euler(library.sin, *p, angle, speed)
    return (angle - target) ** 2


class Pendulum:
    steps = 400

    def initial(self, rng):
        return [np.array(7.0, np.float32), np.array(0.5, np.float32)]

    def batches(self, rng):
        batches = []
        for start in rng.uniform(-1, 1, (64, 2)):
            angle, speed = start
            for _ in range(100):
                angle, speed = euler(np.sin, 9.81, 0.1, angle, speed)
            batches.append([np.array(x, np.float32) for x in (*start, angle)])
        return itertools.cycle(batches)

    def gradtape(self, weights):
        import gradtape as gt

        return gradtape_step(lambda p, *batch: unrolled_loss(gt, p, *batch), weights, "SGD", 0.01)

    def torch(self, weights):
        import torch

        def loss(p, *batch):
            return unrolled_loss(torch, p, *map(torch.from_numpy, batch))

        return torch_step(loss, weights, "SGD", 0.01)

    def jax_jit(self, weights):
        import jax

        def loss(p, angle, speed, target):
            def advance(state, _):
                return euler(jax.numpy.sin, *p, *state), None

            (angle, _), _ = jax.lax.scan(advance, (angle, speed), length=100)
            return (angle - target) ** 2

        return jax_step(loss, weights, "SGD", 0.01)
