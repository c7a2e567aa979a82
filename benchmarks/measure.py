"""Time one contender on one workload, in this process, and print the figures as JSON."""

import importlib
import json
import resource
import statistics
import sys
import time

import numpy as np

from benchmarks.workloads import WORKLOADS

CONTENDERS = {"gradtape": "gradtape", "torch": "torch", "jax_jit": "jax"}
"""The name of each workload method, and the library that it needs."""

COLD_STEPS = 100
WARM_UP_STEPS = 200


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(workload, contender):
    importlib.import_module(CONTENDERS[contender])
    rng = np.random.default_rng(0)
    weights, batches = workload.initial(rng), workload.batches(rng)
    memory = peak_megabytes()
    step = getattr(workload, contender)(weights)
    times, losses = [], []
    for _ in range(WARM_UP_STEPS + workload.steps):
        batch = next(batches)
        start = time.perf_counter()
        losses.append(step(*batch).item())
        times.append(time.perf_counter() - start)
    return {
        "step_ms": 1000 * statistics.median(times[WARM_UP_STEPS:]),
        "cold_s": sum(times[:COLD_STEPS]),
        "longest_s": max(times),
        "memory_mb": peak_megabytes() - memory,
        "loss": statistics.fmean(losses[COLD_STEPS // 2 : COLD_STEPS]),
    }


if __name__ == "__main__":
    print(json.dumps(measure(WORKLOADS[sys.argv[1]], sys.argv[2])))
