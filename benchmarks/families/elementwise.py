import numpy as np
import torch

import gradtape as gt
from benchmarks.families import Case

SMALL, LARGE = (32, 32), (1000, 1000)


def case(name, ours, theirs, low=-3, high=3, count=1):
    """Make a case on `count` float32 arrays, uniform from `low` to `high`."""

    def inputs(shape):
        return lambda rng: [rng.uniform(low, high, shape).astype(np.float32) for _ in range(count)]

    return Case(name, ours, theirs, inputs(SMALL), inputs(LARGE))


CASES = [
    case("divide", gt.divide, torch.divide, 1, 2, count=2),
    case("x ** 1.5", lambda x: x**1.5, lambda x: x**1.5, 0.1),
    case("x ** y", gt.power, torch.pow, 0.1, count=2),
    case("exp", gt.exp, torch.exp),
    case("log1p", gt.log1p, torch.log1p, 0),
    case("tanh", gt.tanh, torch.tanh),
    case("sin", gt.sin, torch.sin),
    case("arctan2", gt.arctan2, torch.atan2, count=2),
    case("logaddexp", gt.logaddexp, torch.logaddexp, count=2),
    case("clip", lambda x: gt.clip(x, -1, 1), lambda x: torch.clip(x, -1, 1)),
]
