"""Fit a pendulum's gravity and damping through 100 Euler steps on scalars: 800 tiny ops."""

import itertools

import numpy as np

from benchmarks.workloads.workload import Workload

DT = 0.01
STEPS = 100


def euler(lib, gravity, damping, angle, speed):
    speed = speed - DT * (gravity * lib.sin(angle) + damping * speed)
    return angle + DT * speed, speed


def final_angle(lib, p, angle, speed):
    for _ in range(STEPS):
        angle, speed = euler(lib, *p, angle, speed)
    return angle


class Pendulum(Workload):
    optimizer, lr = "SGD", 0.01

    def initial(self, rng):
        return [np.array(7.0, np.float32), np.array(0.5, np.float32)]

    def batches(self, rng):
        starts = rng.uniform(-1, 1, (2, 64))
        rows = zip(*starts, final_angle(np, (9.81, 0.1), *starts))
        return itertools.cycle([[np.array(x, np.float32) for x in row] for row in rows])

    def loss(self, lib, p, angle, speed, target):
        return (final_angle(lib, p, angle, speed) - target) ** 2

    def jitted_loss(self, lib, p, angle, speed, target):
        state, _ = lib.scan(lambda s, _: (euler(lib, *p, *s), None), (angle, speed), length=STEPS)
        return (state[0] - target) ** 2
