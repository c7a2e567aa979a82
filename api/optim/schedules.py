"""Learning-rate schedules: plain functions of the step, for `optimizer.lr = schedule(step)`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from gradtape.ops.bounds import require_within

Schedule: TypeAlias = Callable[[float], float]


def linear_schedule(peak: float, steps: int, warmup: int = 0, final: float = 0.0) -> Schedule:
    """Rise from 0 to `peak` at step `warmup`, fall to `final` at step `steps`, and stay there.

    >>> list(map(gt.optim.linear_schedule(1.0, steps=6, warmup=2), range(8)))
    [0.0, 0.5, 1.0, 0.75, 0.5, 0.25, 0.0, 0.0]
    """
    return _rise_and_fall("linear_schedule", lambda t: 1 - t, peak, steps, warmup, final)


def cosine_schedule(peak: float, steps: int, warmup: int = 0, final: float = 0.0) -> Schedule:
    """Like `linear_schedule`, but fall along half a cosine wave."""
    return _rise_and_fall(
        "cosine_schedule", lambda t: (1 + math.cos(math.pi * t)) / 2, peak, steps, warmup, final
    )


def step_schedule(initial: float, factor: float, every: int = 1) -> Schedule:
    """Start at `initial`, and multiply by `factor` after each `every` steps."""
    require_within("step_schedule", "every", every, 1)
    require_within("step_schedule", "factor", factor, 0)
    return lambda step: initial * math.pow(factor, step // every)


def _rise_and_fall(
    name: str, fall: Schedule, peak: float, steps: int, warmup: int, final: float
) -> Schedule:
    require_within(name, "steps", steps, 1)
    require_within(name, "warmup", warmup, 0, steps)

    def schedule(step: float) -> float:
        if step < warmup:
            return peak * step / warmup
        if step >= steps:
            return final
        return final + (peak - final) * fall((step - warmup) / (steps - warmup))

    return schedule
