"""Time one contender on one workload, in this process, and print the figures as JSON."""

import argparse
import importlib
import json
import statistics
import time

import numpy as np

from benchmarks.contenders import CONTENDERS, PEERS
from benchmarks.process import watch_memory
from benchmarks.workloads import WORKLOADS

COMPARED_STEPS = 6
"""Every contender takes these first steps, and their losses must agree."""
COLD_STEPS = 100
FEWEST_TIMED_STEPS = 3
MOST_STEPS = 3000
MOST_WARM_UP_ROUNDS = 8


class Training:
    """Takes steps, and keeps their times and losses."""

    def __init__(self, step, batches):
        self.step, self.batches = step, batches
        self.times, self.losses = [], []

    def run(self, fewest, most=0, seconds=0.0):
        """Take `fewest` steps, and up to `most` while `seconds` last. Return their times."""
        times, deadline = [], time.perf_counter() + seconds
        while len(times) < fewest or (len(times) < most and time.perf_counter() < deadline):
            batch = next(self.batches)
            start = time.perf_counter()
            loss = float(self.step(*batch))
            times.append(time.perf_counter() - start)
            self.losses.append(loss)
        self.times += times
        return times


def warm_up(training, contender, steps, seconds):
    """Run for a while. gradtape goes on while it compiles, or still runs op by op."""
    if contender in PEERS:
        training.run(0, steps, seconds)
        return
    from gradtape import stats

    for _ in range(MOST_WARM_UP_ROUNDS):
        before = stats()
        training.run(1, steps, seconds)
        after = stats()
        if (before.cold_runs, before.compilations) == (after.cold_runs, after.compilations):
            return


def warm_milliseconds(step, batches, contender, seconds):
    """Return the median time of any step that returns a number, once it is warm."""
    training = Training(step, batches)
    training.run(FEWEST_TIMED_STEPS)
    warm_up(training, contender, MOST_STEPS, seconds / 2)
    return 1000 * statistics.median(training.run(FEWEST_TIMED_STEPS, MOST_STEPS, seconds))


def measure(workload, name, seconds):
    """With no `seconds` to spend, this takes only the steps that show whether the loss is right."""
    contender = CONTENDERS[name]
    importlib.import_module(contender.module)
    rng = np.random.default_rng(0)
    weights, batches = workload.initial(rng), workload.batches(rng)
    memory_growth = watch_memory()
    start = time.perf_counter()
    forms = getattr(workload, contender.method)(weights)
    training = Training(forms.compile() if contender.compiled else forms.eager, batches)
    setup = time.perf_counter() - start
    timed = training.run(COMPARED_STEPS)[-FEWEST_TIMED_STEPS:]
    figures = {"losses": training.losses.copy()}
    if seconds:
        if name in ("gradtape", "gt_function", "torch"):
            training.run(COLD_STEPS - COMPARED_STEPS)
            figures["cold_s"] = setup + sum(training.times)
        warm_up(training, name, workload.steps, seconds / 3)
        timed = training.run(FEWEST_TIMED_STEPS, workload.steps, seconds)
    if not np.isfinite(training.losses).all():
        raise ArithmeticError(f"{name}'s loss is not finite; lower the workload's `lr`")
    return figures | {
        "step_ms": 1000 * statistics.median(timed),
        "longest_s": max(training.times),
        "memory_mb": memory_growth(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("contender", choices=CONTENDERS)
    parser.add_argument("seconds", type=float, nargs="?", default=1.0)
    arguments = parser.parse_args()
    print(
        json.dumps(measure(WORKLOADS[arguments.workload], arguments.contender, arguments.seconds))
    )
